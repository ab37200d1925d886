#include <fstream>
#include <set>
#include <unordered_map>

#include "sluice/onnx.h"
#include "tools/onnx/call.h"
#include "tools/onnx/declared_shapes.h"
#include "tools/onnx/demand.h"

namespace sluice {
namespace from_onnx {
namespace {

const Rule* rule_for(std::string_view type) {
  static const Rules groups[] = {arithmetic_rules(), constant_rules(),   filter_rules(),
                                 indexing_rules(),   movement_rules(),   product_rules(),
                                 reduction_rules(),  resampling_rules(), whole_rules()};
  static const auto by_type = [] {
    std::unordered_map<std::string_view, const Rule*> rules;
    for (const Rules& group : groups) {
      for (const Rule& rule : group) {
        for (const std::string_view name : rule.types) rules.emplace(name, &rule);
      }
    }
    return rules;
  }();
  const auto found = by_type.find(type);
  return found == by_type.end() ? nullptr : found->second;
}

/// An error that already names its node.
class NodeError : public InputError {
  using InputError::InputError;
};

/// Empty if the file is absent.
Contents read_external(const Literal& literal, const std::filesystem::path& folder) {
  const std::filesystem::path relative = std::filesystem::path(literal.file).lexically_normal();
  require(!relative.has_root_path() && *relative.begin() != "..", "the external data '", literal.file,
          "' is outside the model's folder");
  std::error_code failure;
  const auto size = static_cast<Bytes>(std::filesystem::file_size(folder / relative, failure));
  if (failure) return {};
  const Bytes count = plain_bytes(literal.tensor);
  if (literal.offset > size || count > size - literal.offset) return {};
  const auto bytes = std::make_shared<std::string>(count, '\0');
  std::ifstream file(folder / relative, std::ios::binary);
  if (!file.seekg(literal.offset).read(bytes->data(), count)) return {};
  return {std::as_bytes(std::span(*bytes)), bytes};
}

std::vector<Name> exposed_names(const Document& document, const ReadOptions& options) {
  std::vector<Name> names = document.main.outputs;
  for (const Node& node : document.main.nodes) {
    for (const Name name : node.outputs) {
      if (name != absent && std::ranges::count(options.keep, document.symbols[name].name) > 0)
        names.push_back(name);
    }
  }
  return names;
}

/// One reading of a document, node by node.
class Reading {
 public:
  Reading(const Document& document, const ReadOptions& options)
      : document_(document),
        options_(options),
        exposed_(exposed_names(document, options)),
        demands_(find_demands(document, exposed_)),
        shapes_(document, options),
        network_(options.weights),
        values_(document.symbols.size()) {}

  Model run() && {
    std::vector<TensorId> inputs;
    for (const Name name : document_.main.inputs) inputs.push_back(add_input(name));
    add_nodes(document_.main);
    std::vector<TensorId> outputs;
    for (const Name name : document_.main.outputs) outputs.push_back(expose(name));
    Model model{std::move(network_).finish(std::move(inputs), std::move(outputs)), {}, shapes_.notes()};
    note_storage(model);
    for (const auto& [type, count] : bounded_) {
      model.notes.push_back("the data decides how much " + type +
                            (count > 1 ? " x" + std::to_string(count) : "") +
                            " makes, so the most is planned; --shape on its output sets less");
    }
    for (const std::string& file : missing_files_) {
      model.notes.push_back("the weights in '" + file +
                            "' are missing, so the model can be planned but not run");
    }
    return model;
  }

 private:
  const Symbol& symbol(Name name) const { return document_.symbols[name]; }

  /// An image is taken to arrive with its channels last, as cameras and accelerators have it.
  TensorId add_input(Name name) {
    const Shape shape = shapes_.input(name);
    const int rank = static_cast<int>(shape.size());
    Frame frame = demands_[name].image.value_or(Frame::plain(rank));
    if (frame.axes.empty()) frame = Frame::image(rank).tight();
    if (frame.rank != rank) frame = Frame::plain(rank);
    return values_[name].emplace(network_.declare({symbol(name).name, shape, *symbol(name).type}, frame)).id;
  }

  const Value& value(Name name) {
    if (values_[name]) return *values_[name];
    const Literal* literal = symbol(name).literal.get();
    require(literal != nullptr, "'", symbol(name).name, "' is not a tensor of numbers");
    Tensor tensor = literal->tensor;
    tensor.name = symbol(name).name;
    // Shapes, scales and zero points are vectors.
    if (!literal->file.empty() && (options_.weights || tensor.shape.size() <= 1)) {
      tensor.contents = read_external(*literal, document_.folder);
      if (options_.weights && !has_contents(tensor)) missing_files_.insert(literal->file);
    }
    const Frame frame = Frame::plain(static_cast<int>(tensor.shape.size()));
    return values_[name].emplace(network_.declare(std::move(tensor), frame));
  }

  TensorId expose(Name name) {
    if (const auto known = exposed_tensors_.find(name); known != exposed_tensors_.end()) return known->second;
    const Node node{symbol(name).name, "Identity"};
    network_.begin_node(node, false);
    return exposed_tensors_[name] = network_.expose(value(name), symbol(name).name);
  }

  bool needed(Name name) const { return name != absent && demands_[name].needed; }

  void add_nodes(const Body& body) {
    for (const Node& node : body.nodes) {
      if (std::ranges::none_of(node.outputs, [&](Name name) { return needed(name); })) continue;
      try {
        bind(node, results_of(node));
      } catch (const NodeError&) {
        throw;
      } catch (const InputError& error) {
        throw NodeError("node '", node.name, "' (", node.type, operand_shapes(node), "): ", error.what());
      }
    }
  }

  std::string operand_shapes(const Node& node) const {
    constexpr int most_shown = 3;
    std::string text;
    for (int i = 0; i < most_shown; ++i) {
      const Name name = node.input(i);
      if (name != absent && values_[name])
        text += (text.empty() ? " of " : ", ") + to_string(values_[name]->shape);
    }
    return text;
  }

  Values results_of(const Node& node) {
    Call call{network_, node, document_.opset};
    for (const Name name : node.inputs)
      call.inputs.push_back(name == absent ? std::nullopt : std::optional(value(name)));
    network_.begin_node(node, node.outputs[0] != absent && demands_[node.outputs[0]].scale != absent);
    if (node.type == "If") return choose(call);
    try {
      const Rule* rule = rule_for(node.type);
      if (rule == nullptr) throw Unresolved("Sluice does not know this operator");
      Values results = rule->apply(call);
      for (std::size_t i = results.size(); i < node.outputs.size(); ++i) {
        if (needed(node.outputs[i])) throw Unresolved("Sluice does not know its output ", i);
      }
      return results;
    } catch (const Unresolved& reason) {
      return as_declared(call, reason);
    }
  }

  /// One part that runs whole, and makes what --shape or the file says it does, or else the most that it can.
  Values as_declared(Call& call, const Unresolved& reason) {
    Node node = call.node;
    const auto largest = largest_result(call);
    std::vector<std::pair<Shape, DataType>> results;
    bool assumed = false;
    for (Name& name : node.outputs) {
      auto& [shape, type] = results.emplace_back();
      if (name == absent) continue;
      const Symbol& made = symbol(name);
      const std::optional<Shape> declared = shapes_.find(made);
      type = made.type.value_or(largest       ? largest->second
                                : call.has(0) ? call.input().type
                                              : DataType::float32);
      if (const auto given = options_.shapes.find(made.name); given != options_.shapes.end()) {
        shape = given->second;
        assumed = true;
      } else if (declared && made.type) {
        shape = *declared;
      } else if (largest) {
        shape = largest->first;
        assumed = true;
        ++bounded_[node.type];
      } else {
        require(!needed(name), reason.what(), ", and the file does not give the shape and type of '",
                made.name, "' for these inputs: pass --shape '", made.name,
                "=SHAPE', with the largest that it can have");
        name = absent;
      }
    }
    for (const Name name : node.captured) call.inputs.emplace_back(value(name));
    Values made = Call{network_, node, call.opset, std::move(call.inputs)}.whole(results);
    // Otherwise a model that uses only such a shape would run, and take the assumption for the truth.
    for (const Value& result : made) {
      if (assumed && result.id >= 0) network_.retain(result);
    }
    return made;
  }

  Values branch(const Node& node, std::string_view name) {
    const Attribute* attribute = node.attribute(name);
    require(attribute && attribute->body && attribute->body->outputs.size() == node.outputs.size(),
            "it needs a '", name, "' with as many outputs as it has");
    add_nodes(*attribute->body);
    Values results;
    for (const Name output : attribute->body->outputs) results.push_back(value(output));
    network_.begin_node(node, false);
    return results;
  }

  /// If the data decides, both branches are planned, and then a part that picks from them.
  Values choose(Call& call) {
    if (network_.numbers(call.input()))
      return branch(call.node, call.scalar(0) != 0 ? "then_branch" : "else_branch");
    const Values taken = branch(call.node, "then_branch");
    const Values other = branch(call.node, "else_branch");
    std::vector<std::pair<Shape, DataType>> results;
    for (int i = 0; i < taken.size(); ++i) {
      require(taken[i].shape == other[i].shape, "the data decides between results of ",
              to_string(taken[i].shape), " and ", to_string(other[i].shape));
      results.emplace_back(taken[i].shape, taken[i].type);
      call.inputs.insert(call.inputs.end(), {taken[i], other[i]});
    }
    return call.whole(results);
  }

  void bind(const Node& node, Values results) {
    const std::size_t count = std::min(results.size(), node.outputs.size());
    for (std::size_t i = 0; i < count; ++i) {
      const Name name = node.outputs[i];
      if (name == absent || results[i].id < 0) continue;
      network_.name(results[i], symbol(name).name);
      shapes_.learn(symbol(name), results[i].shape);
      results[i].exclusive &= demands_[name].readers == 1;
      values_[name] = std::move(results[i]);
    }
    for (const Name name : node.outputs) {
      if (std::ranges::count(exposed_, name) > 0) expose(name);
    }
  }

  static void note_storage(Model& model) {
    constexpr int most_named = 4;
    std::string list;
    int count = 0;
    for (const Tensor& tensor : model.graph.tensors) {
      if (tensor.source_axes.empty() || ++count > most_named) continue;
      list += (count == 1 ? "'" : ", '") + tensor.name + "' as " + to_string(tensor.shape);
    }
    if (count > most_named) list += " and " + std::to_string(count - most_named) + " more";
    if (count > 0) model.notes.push_back("stored with their axes in another order than ONNX's: " + list);
  }

  const Document& document_;
  const ReadOptions& options_;
  std::vector<Name> exposed_;
  std::vector<Demand> demands_;
  DeclaredShapes shapes_;
  Network network_;
  std::vector<std::optional<Value>> values_;
  std::map<Name, TensorId> exposed_tensors_;
  std::set<std::string> missing_files_;
  std::map<std::string, int>
      bounded_;  ///< How many nodes of each type are taken to make their largest result.
};

}  // namespace
}  // namespace from_onnx

OnnxFile::OnnxFile(const std::string& bytes, std::filesystem::path folder) {
  from_onnx::Document document = from_onnx::parse_document(bytes);
  document.folder = std::move(folder);
  document_ = std::make_shared<const from_onnx::Document>(std::move(document));
}

std::vector<std::filesystem::path> OnnxFile::weight_files() const {
  std::set<std::filesystem::path> files;
  for (const from_onnx::Symbol& symbol : document_->symbols) {
    if (symbol.literal && !symbol.literal->file.empty())
      files.insert(document_->folder / symbol.literal->file);
  }
  return {files.begin(), files.end()};
}

Model OnnxFile::read(const ReadOptions& options) const {
  return from_onnx::Reading(*document_, options).run();
}

}  // namespace sluice
