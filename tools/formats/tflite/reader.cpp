#include <fmt/format.h>

#include <unordered_set>

#include "sluice/describe.h"
#include "tools/formats/readers.h"
#include "tools/formats/tflite/call.h"
#include "tools/formats/tflite/callees.h"

namespace sluice {
namespace tflite {
namespace {

template <class Stored>
Contents contents_of(const Integers& values) {
  const auto stored = std::make_shared<std::vector<Stored>>(values.begin(), values.end());
  return {std::as_bytes(std::span(*stored)), stored};
}

/// Converters leave out the shapes of the detector's boxes, classes, scores and count.
std::optional<Translation> translate_detector(const Call& call) {
  const std::optional<int> detections = custom_option(call.source, "max_detections");
  if (!detections || call.outputs.size() != 4) return std::nullopt;
  const std::int64_t count = volume({*detections, *custom_option(call.source, "max_classes_per_detection")});
  return Translation{.inputs = {call.id(0), call.id(1), call.id(2)},
                     .shapes = {{1, count, 4}, {1, count}, {1, count}, {1}}};
}

/// Reads the first subgraph. Tensors keep the file's indices.
class Reader {
 public:
  Reader(std::shared_ptr<const std::string> bytes, const ReadOptions& options)
      : file_(std::move(bytes)), subgraph_(file_.subgraph(0)), callees_(file_), options_(options) {}

  sluice::Model read() && {
    if (size_of(subgraph_.operators()) > max_parts) {
      throw InputError("the model has more than ", max_parts, " operators");
    }
    read_tensors();
    read_inputs();
    for (int index = 0; index < size_of(subgraph_.operators()); ++index) read_operator(index);
    for (sluice::Tensor& tensor : graph_.tensors) {
      if (tensor.role == Role::activation) tensor.contents = {};
    }
    if (calls_) notes_.push_back("the subgraphs that the model calls count as their callers' scratch");
    if (compiled_) {
      notes_.push_back(
          "Vela has already compiled this model: its ethos-u operators run whole, with Vela's arena as "
          "scratch "
          "beside their inputs and outputs; plan the original model instead");
    }
    return {.graph = std::move(graph_), .notes = std::move(notes_)};
  }

 private:
  const Tensor& stored(TensorId id) const { return *subgraph_.tensors()->Get(id); }

  void read_tensors() {
    const int count = size_of(subgraph_.tensors());
    std::unordered_set<std::string> names;
    for (TensorId id = 0; id < count; ++id) {
      sluice::Tensor& tensor = graph_.tensors.emplace_back(file_.tensor(subgraph_, id));
      while (!names.insert(tensor.name).second) tensor.name += "#" + std::to_string(id);
      variable_of_.push_back(id);
    }
    resized_.resize(count);
    has_value_.resize(count);
    try {
      graph_.inputs = file_.tensor_ids(subgraph_, subgraph_.inputs());
      graph_.outputs = file_.tensor_ids(subgraph_, subgraph_.outputs());
    } catch (const InputError& error) {
      throw InputError("the model's inputs or outputs: ", error.what());
    }
    wanted_.resize(count);
    for (const TensorId id : graph_.outputs) wanted_[id] = true;
  }

  void read_inputs() {
    formats::check_shape_names(graph_, options_);
    for (const TensorId id : graph_.inputs) {
      sluice::Tensor& tensor = graph_.tensors[id];
      if (has_value_[id]) continue;
      has_value_[id] = true;
      if (tensor.role == Role::constant) tensor.role = Role::activation;
      tensor.contents = {};
      const PerAxis<int> unknown = unknown_axes(stored(id));
      if (const auto given = options_.shapes.find(tensor.name); given != options_.shapes.end()) {
        if (given->second.size() != tensor.shape.size()) {
          throw InputError("--shape gives '", tensor.name, "' ", given->second.size(), " axes, but it has ",
                           tensor.shape.size());
        }
        resize(id, given->second);
      } else if (!unknown.empty() && unknown.back() > 0) {
        std::vector<std::string> extents;
        for (const std::int64_t extent : tensor.shape) extents.push_back(std::to_string(extent));
        for (const int axis : unknown) {
          if (axis > 0 && axis < extents.size()) extents[axis] = "?";
        }
        throw InputError("input '", tensor.name, "': the size of axis ", unknown[unknown[0] == 0 ? 1 : 0],
                         " is not in the file; give it with --shape ", tensor.name, "=",
                         fmt::to_string(fmt::join(extents, "x")));
      } else if (!unknown.empty() && !tensor.shape.empty()) {
        notes_.push_back(fmt::format("the batch of '{}' is unknown and taken as 1", tensor.name));
        Shape single = tensor.shape;
        single[0] = 1;
        resize(id, single);
      }
      any_unknown_ = any_unknown_ || !unknown.empty();
    }
  }

  void resize(TensorId id, const Shape& shape) {
    sluice::Tensor& tensor = graph_.tensors[id];
    if (shape == tensor.shape) return;
    tensor.shape = shape;
    resized_[id] = true;
    infer_shape(graph_, {}, {&id, 1});  // Checks it against the limits.
  }

  void read_operator(int index) {
    file_.spend(64);
    const Operator& source = *subgraph_.operators()->Get(index);
    std::string name = "?";
    try {
      name = file_.name(source);
      Call call{graph_, source, builtin_code(file_.code(source)),
                file_.tensor_ids(subgraph_, source.inputs(), true),
                file_.tensor_ids(subgraph_, source.outputs())};
      Part part{.name = name + "_" + std::to_string(index), .outputs = call.outputs, .host_id = index};
      part.scratch = callees_.memory(source);
      calls_ = calls_ || part.scratch > 0;
      if (name == "ethos-u") take_arenas(call, part);
      if (!connect(call)) return;
      std::optional<Translation> translation;
      if (!call.outputs.empty()) {
        translation = name == "TFLite_Detection_PostProcess" ? translate_detector(call) : translate(call);
      }
      if (translation) {
        apply(*translation, part);
        if (fold_arithmetic(call, *translation)) return;
      } else {
        trust_shapes(call);
      }
      if (!translation || !covers(*translation, call)) {
        part = {.name = part.name, .outputs = part.outputs, .scratch = part.scratch, .host_id = index};
        std::copy_if(call.inputs.begin(), call.inputs.end(), std::back_inserter(part.inputs),
                     [](TensorId id) { return id >= 0; });
      }
      part.op.name = name;
      graph_.parts.push_back(std::move(part));
    } catch (const InputError& error) {
      std::string_view cause = error.what();
      if (cause.starts_with("part '")) cause.remove_prefix(cause.find("': ") + 3);
      throw InputError("operator ", index, " (", name, "): ", cause);
    }
  }

  /// Vela's operators take their working memory as inputs that nothing makes. They overlap in one arena.
  void take_arenas(Call& call, Part& part) {
    compiled_ = true;
    for (int i = 2; i < 4 && call.has(i); ++i) {
      const sluice::Tensor& tensor = call.tensor(i);
      if (tensor.role != Role::activation || has_value_[call.id(i)]) continue;
      part.scratch = std::max(part.scratch, volume(tensor.shape) * element_bytes(tensor.type));
      call.inputs[i] = -1;
    }
  }

  /// Settles the roles of the operator's tensors. False if it only names a variable, and so is no part.
  bool connect(Call& call) {
    for (TensorId& id : call.inputs) {
      if (id < 0) continue;
      id = variable_of_[id];
      sluice::Tensor& tensor = graph_.tensors[id];
      if (has_value_[id] || tensor.role != Role::activation) continue;
      if (volume(tensor.shape) > 0) {
        throw InputError("nothing before it makes its input '", tensor.name,
                         "': the tensor is missing, or the graph has a cycle");
      }
      tensor.role = Role::constant;
    }
    for (const TensorId id : call.outputs) {
      const sluice::Tensor& tensor = graph_.tensors[id];
      if (tensor.role == Role::constant || (has_value_[id] && tensor.role != Role::state)) {
        throw InputError("its output '", tensor.name, "' already has a value");
      }
      has_value_[id] = true;
    }
    const bool reads = call.code == BuiltinOperator::READ_VARIABLE && !call.outputs.empty();
    if (reads || call.code == BuiltinOperator::ASSIGN_VARIABLE) {
      // A handle stands for its variable, which is as large as the largest value that it holds.
      const sluice::Tensor& value = graph_.tensors[reads ? call.outputs[0] : call.id(1)];
      sluice::Tensor& variable = graph_.tensors[call.id(0)];
      if (variable.role == Role::state && stored(call.id(0)).type() == TensorType::RESOURCE &&
          volume(value.shape) >= volume(variable.shape)) {
        variable.shape = value.shape;
        variable.type = value.type;
      }
    }
    const VarHandleOptions* handle = call.source.options_as_VarHandleOptions();
    if (handle == nullptr || call.outputs.size() != 1) return true;
    const std::string key = file_.text(handle->container()) + "/" + file_.text(handle->shared_name());
    const TensorId variable = variables_.try_emplace(key, call.outputs[0]).first->second;
    variable_of_[call.outputs[0]] = variable;
    graph_.tensors[variable].role = Role::state;
    return false;
  }

  /// Works out the shapes of the outputs, as TensorFlow Lite does before it runs, and describes the part.
  void apply(Translation& translation, Part& part) {
    part.inputs = translation.inputs;
    part.op = translation.op;
    const bool opaque = part.op.kind == Op::opaque;
    if (opaque) part.op.kind = translation.like;
    if (translation.shapes.empty()) translation.shapes.push_back(*infer_shape(graph_, part.op, part.inputs));
    if (translation.shapes.size() != part.outputs.size()) {
      throw InputError("it has ", part.outputs.size(), " outputs, not ", translation.shapes.size());
    }
    const bool follows =
        std::any_of(part.inputs.begin(), part.inputs.end(), [&](TensorId id) { return resized_[id]; });
    for (int i = 0; i < part.outputs.size(); ++i) {
      const TensorId id = part.outputs[i];
      const Shape& said = graph_.tensors[id].shape;
      const Shape& found = translation.shapes[i];
      const bool open = follows || said.empty() || !unknown_axes(stored(id)).empty();
      if (graph_.tensors[id].role == Role::state ? said != found : !open && volume(said) != volume(found)) {
        throw InputError("its output '", graph_.tensors[id].name, "' is ", to_string(said),
                         ", but its inputs give ", to_string(found));
      }
      resize(id, found);
    }
    describe(graph_, part);
    if (!opaque) return;
    part.op = {};
    if (part.reduction) {
      part.reduction.reset();
      part.propagators.clear();
    }
    if (translation.elementwise) describe_elementwise(graph_, part);
    if (!translation.propagators.empty()) part.propagators = translation.propagators;
  }

  /// Notes the values of arithmetic on shapes, for the operators that take them as attributes.
  /// True if the output has become a constant.
  bool fold_arithmetic(const Call& call, const Translation& translation) {
    const std::optional<Integers> values = evaluate(call, translation);
    if (!values) return false;
    file_.spend(std::ssize(*values));
    sluice::Tensor& output = graph_.tensors[call.outputs[0]];
    output.contents = output.type == DataType::int32 ? contents_of<std::int32_t>(*values)
                                                     : contents_of<std::int64_t>(*values);
    const bool kept = std::count(options_.keep.begin(), options_.keep.end(), output.name) > 0;
    if (!options_.simplify || kept || wanted_[call.outputs[0]]) return false;
    output.role = Role::constant;
    return true;
  }

  /// Whether the inputs that became attributes need no memory while the operator runs.
  bool covers(const Translation& translation, const Call& call) const {
    if (translation.inputs.size() >= call.inputs.size()) return true;
    return std::all_of(call.inputs.begin(), call.inputs.end(), [&](TensorId id) {
      return id < 0 || graph_.tensors[id].role == Role::constant ||
             std::count(translation.inputs.begin(), translation.inputs.end(), id) > 0;
    });
  }

  /// Checks that the file's shapes still hold for the outputs of an operator that Sluice does not know.
  void trust_shapes(const Call& call) const {
    const bool sized_by_values = call.code == BuiltinOperator::WHERE || call.code == BuiltinOperator::UNIQUE;
    for (const TensorId output : call.outputs) {
      const PerAxis<int> unknown = unknown_axes(stored(output));
      // One unknown axis, in a model whose inputs have one, is the batch.
      if (unknown.size() > (any_unknown_ && !sized_by_values ? 1 : 0)) {
        throw InputError("the size of axis ", unknown.back(), " of its output '", graph_.tensors[output].name,
                         "' is not known until it runs");
      }
    }
    for (const TensorId input : call.inputs) {
      if (input < 0 || !resized_[input] || call.outputs.empty()) continue;
      const flatbuffers::Vector<int>* said = stored(input).shape();
      const Shape before = said == nullptr ? Shape{} : Shape(said->begin(), said->end());
      if (volume(before) == volume(graph_.tensors[input].shape)) continue;
      throw InputError("Sluice cannot work out its output for an input of ",
                       to_string(graph_.tensors[input].shape), "; convert the model at that size");
    }
  }

  File file_;
  const SubGraph& subgraph_;
  Callees callees_;
  const ReadOptions& options_;
  Graph graph_;
  std::vector<std::string> notes_;
  // By tensor:
  std::vector<bool> resized_;  ///< Its shape is no longer the file's.
  std::vector<bool> has_value_;
  std::vector<bool> wanted_;
  std::vector<TensorId> variable_of_;  ///< Itself, unless it is a second handle to a variable.
  std::map<std::string, TensorId> variables_;
  bool calls_ = false;
  bool compiled_ = false;
  bool any_unknown_ = false;
};

}  // namespace
}  // namespace tflite

Model formats::read_tflite(std::shared_ptr<const std::string> bytes, const ReadOptions& options) {
  return tflite::Reader(std::move(bytes), options).read();
}

}  // namespace sluice
