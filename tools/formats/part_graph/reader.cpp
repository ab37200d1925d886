#include <boost/algorithm/string/case_conv.hpp>
#include <unordered_map>

#include "sluice/layout.h"
#include "sluice/names.h"
#include "tools/formats/part_graph/pieces.h"
#include "tools/formats/readers.h"

namespace sluice {
namespace part_graph {
namespace {

DataType read_type(const JsonValue& tensor) {
  if (const auto name = tensor.find("type")) {
    return name->parsed([](const std::string& text) {
      return data_type_named(boost::to_lower_copy(text, std::locale::classic()));
    });
  }
  const auto width = tensor.find("element_bytes");
  if (!width) return DataType::int8;
  for (const DataType type :
       {DataType::int8, DataType::int16, DataType::int32, DataType::int64, DataType::complex128}) {
    if (element_bytes(type) == width->integer()) return type;
  }
  width->reject("expected 1, 2, 4, 8 or 16");
}

Tensor read_tensor(const JsonValue& source) {
  source.allow_keys(
      {"name", "shape", "type", "element_bytes", "constant", "state", "compression", "homes", "layout"});
  Tensor tensor{
      .name = source["name"].text(), .shape = read_shape(source["shape"]), .type = read_type(source)};
  if (const auto value = source.find("state"); value && value->boolean()) tensor.role = Role::state;
  if (const auto value = source.find("constant"); value && value->boolean()) tensor.role = Role::constant;
  if (const auto value = source.find("compression")) tensor.compression = value->number();
  if (const auto homes = source.find("homes")) {
    for (const JsonValue& home : homes->items()) tensor.homes.push_back(home.text());
  }
  if (const auto name = source.find("layout")) tensor.layout = name->parsed(layout_named);
  return tensor;
}

/// One name, or a list of them.
std::vector<JsonValue> names_in(const JsonValue& value) {
  return value.is_text() ? std::vector{value} : value.items();
}

/// The names of what a part makes: by default its own.
std::vector<JsonValue> output_names(const JsonValue& part) {
  for (const char* key : {"outputs", "output", "name"}) {
    if (const auto value = part.find(key)) return names_in(*value);
  }
  return {};
}

class Reader {
 public:
  Reader(const JsonValue& root, const ReadOptions& options)
      : root_(root), options_(options), net_(root.find("name") ? root["name"].text() : "") {}

  Model read() && {
    if (!root_.is_object() || !root_.find("parts")) root_.reject("not a part graph: it has no \"parts\"");
    root_.allow_keys({"name", "about", "regions", "cascade_region", "step_cycles", "alignment",
                      "capabilities", "tensors", "parts", "inputs", "outputs"});
    Model model;
    if (root_.find("regions")) {
      model.target = read_target(root_);
    } else {
      for (const char* key : {"cascade_region", "step_cycles", "alignment", "capabilities"}) {
        if (root_.find(key)) root_[key].reject("it needs \"regions\"");
      }
    }
    const std::vector<JsonValue> parts = root_["parts"].items();
    if (parts.size() > max_parts) root_["parts"].reject("there are more than ", max_parts);
    read_tensors(parts, model.target);
    read_inputs();
    for (const JsonValue& part : parts) read_part(part);
    model.graph = net_.finish(read_outputs());
    return model;
  }

 private:
  /// What is known of a name. A declared tensor joins the graph when it gets its value.
  struct Entry {
    std::optional<Tensor> declared;
    TensorId id = -1;
    bool made = false;  ///< Some part's output.
  };

  void read_tensors(const std::vector<JsonValue>& parts, const std::optional<Target>& target) {
    for (const JsonValue& source : root_["tensors"].items()) {
      Tensor tensor = read_tensor(source);
      tensor.host_id = std::ssize(declared_);
      if (target) source.within([&] { homes(tensor, *target); });
      Entry& entry = entries_[tensor.name];
      if (entry.declared) source.reject("there is already a tensor '", tensor.name, "'");
      entry.declared = std::move(tensor);
      declared_.push_back(&entry);
      if (entry.declared->role != Role::activation) entry.id = net_.declare(*entry.declared);
    }
    for (const JsonValue& part : parts) {
      for (const JsonValue& name : output_names(part)) entries_[name.text()].made = true;
    }
  }

  void read_inputs() {
    std::vector<Entry*> inputs;
    if (const auto names = root_.find("inputs")) {
      for (const JsonValue& name : names_in(*names)) {
        Entry& entry = entries_[name.text()];
        if (!entry.declared) name.reject("there is no tensor '", name.text(), "'");
        inputs.push_back(&entry);
      }
    } else {
      std::copy_if(declared_.begin(), declared_.end(), std::back_inserter(inputs),
                   [](const Entry* entry) { return !entry->made; });
    }
    for (Entry* entry : inputs) {
      if (entry->id >= 0) continue;
      Tensor& tensor = *entry->declared;
      const auto given = options_.shapes.find(tensor.name);
      if (given != options_.shapes.end()) {
        resized_ = resized_ || given->second != tensor.shape;
        tensor.shape = given->second;
      }
      entry->id = net_.input(tensor.name, tensor.shape);
      net_.tensor(entry->id) = tensor;
      if (latest_ < 0) latest_ = entry->id;
    }
    formats::check_shape_names(net_.graph(), options_);
  }

  TensorId value_of(const JsonValue& name) {
    const Entry& entry = entries_[name.text()];
    if (entry.id >= 0) return entry.id;
    if (entry.made) {
      name.reject("'", name.text(), "' is read before it is made: the graph has a cycle or is out of order");
    }
    if (entry.declared) name.reject("nothing makes '", name.text(), "', and it is not among the inputs");
    name.reject("there is no tensor '", name.text(), "'");
  }

  void read_part(const JsonValue& source) {
    source.allow_keys({"name", "kind", "op", "attrs", "inputs", "output", "outputs", "propagators", "quantum",
                       "subkernels", "weight_input", "blocks", "scratch"});
    std::vector<TensorId> inputs;
    if (const auto names = source.find("inputs")) {
      for (const JsonValue& name : names_in(*names)) inputs.push_back(value_of(name));
    } else if (latest_ >= 0) {
      inputs.push_back(latest_);
    }
    const std::vector<JsonValue> names = output_names(source);
    std::vector<std::optional<Shape>> shapes(std::max<std::size_t>(names.size(), 1));
    for (int i = 0; i < names.size(); ++i) {
      const std::optional<Tensor>& declared = entries_[names[i].text()].declared;
      if (declared) shapes[i] = declared->shape;
    }
    try {
      if (const auto name = source.find("name")) net_.named(name->text());
      const Operator op = read_operator(source);
      const bool spelled_out = source.find("propagators") || op.kind == Op::opaque;
      if (spelled_out) {
        add_spelled_out(source, op.name, std::move(inputs), shapes);
      } else {
        add_operator(source, op, std::move(inputs), shapes, net_);
      }
      name_outputs(names);
      Part& part = net_.last_part();
      part.host_id = std::ssize(net_.graph().parts) - 1;
      if (const auto scratch = source.find("scratch")) part.scratch = scratch->bytes();
      if (!spelled_out) describe(net_.graph(), part);
      read_geometry(source, net_.graph(), part);
      if (source.find("propagators")) label(op, part);
    } catch (const InputError& error) {
      if (std::string_view(error.what()).starts_with(root_.place() + ": ")) throw;
      source.reject(error.what());
    }
  }

  void add_spelled_out(const JsonValue& source, const std::string& name, std::vector<TensorId> inputs,
                       const std::vector<std::optional<Shape>>& shapes) {
    if (resized_) source.reject("--shape cannot resize a part that is not given by its operator");
    std::vector<Shape> outputs;
    for (const std::optional<Shape>& shape : shapes) {
      if (!shape) {
        source.reject(source.find("propagators") ? "" : "the operator '" + name + "' is not known, so ",
                      "its output must be among the tensors");
      }
      outputs.push_back(*shape);
    }
    net_.opaque(name, std::move(inputs), outputs);
  }

  /// Gives the last part's outputs their names, and all else that the file declares of them.
  void name_outputs(const std::vector<JsonValue>& names) {
    Part& part = net_.last_part();
    if (!names.empty() && names.size() != part.outputs.size()) {
      throw InputError("it has ", part.outputs.size(), " outputs, but names ", names.size());
    }
    for (int i = 0; i < names.size(); ++i) {
      Entry& entry = entries_[names[i].text()];
      if (entry.id >= 0) names[i].reject("'", names[i].text(), "' already has a value");
      entry.id = part.outputs[i];
      if (entry.declared) net_.tensor(entry.id) = *entry.declared;
      net_.tensor(entry.id).name = names[i].text();
    }
    if (!part.outputs.empty()) latest_ = part.outputs[0];
  }

  /// Where the operator suits the tensors of a part that is spelled out, lets cost models know it.
  void label(const Operator& op, Part& part) {
    Graph alone;
    Part trial{.op = op};
    for (const auto& [ids, copies] :
         {std::pair(&part.inputs, &trial.inputs), {&part.outputs, &trial.outputs}}) {
      for (const TensorId id : *ids) {
        copies->push_back(static_cast<TensorId>(alone.tensors.size()));
        alone.tensors.push_back({.shape = net_.shape(id), .type = net_.tensor(id).type});
      }
    }
    if (op.kind == Op::depthwise_conv2d && part.inputs.size() > 1) {
      alone.tensors[1].shape = depthwise_weights(alone.tensors[1].shape);
    }
    try {
      describe(alone, trial);
    } catch (const InputError&) {
      return;  // The matrices define the part, which stays opaque.
    }
    part.op = op;
    if (trial.sharing == Sharing::view || trial.propagators == part.propagators) part.sharing = trial.sharing;
  }

  std::vector<TensorId> read_outputs() {
    std::vector<TensorId> outputs;
    if (const auto names = root_.find("outputs")) {
      for (const JsonValue& name : names_in(*names)) outputs.push_back(value_of(name));
      return outputs;
    }
    const Uses uses(net_.graph());
    for (TensorId id = 0; id < uses.producer.size(); ++id) {
      if (uses.producer[id] != Uses::none && uses.consumers[id].empty()) outputs.push_back(id);
    }
    return outputs;
  }

  const JsonValue& root_;
  const ReadOptions& options_;
  Builder net_;
  std::unordered_map<std::string, Entry> entries_;
  std::vector<Entry*> declared_;  ///< In the file's order.
  TensorId latest_ = -1;          ///< What a part reads if it names no input.
  bool resized_ = false;
};

}  // namespace

Shape read_shape(const JsonValue& list, std::int64_t least) {
  const std::vector<JsonValue> items = list.items();
  if (items.size() > max_rank) list.reject("there are more than ", max_rank, " axes");
  Shape shape;
  for (const JsonValue& item : items) {
    if (item.integer(least) > max_extent) item.reject(item.integer(), " overflows the limit of ", max_extent);
    shape.push_back(item.integer());
  }
  return shape;
}

}  // namespace part_graph

Model formats::read_part_graph(const JsonValue& root, const ReadOptions& options) {
  return part_graph::Reader(root, options).read();
}

}  // namespace sluice
