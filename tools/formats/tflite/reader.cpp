#include <fmt/format.h>

#include <unordered_set>

#include "sluice/describe.h"
#include "tools/formats/readers.h"
#include "tools/formats/tflite/call.h"
#include "tools/formats/tflite/callees.h"
#include "tools/formats/tflite/variables.h"

namespace sluice {
namespace tflite {
namespace {

template <class Stored>
Contents contents_of(const Integers& values) {
  const auto stored = std::make_shared<std::vector<Stored>>(values.begin(), values.end());
  return {std::as_bytes(std::span(*stored)), stored};
}

/// A subgraph whose operators join the graph.
struct Scope {
  const SubGraph& subgraph;
  std::vector<TensorId> ids;  ///< In the graph, of each of its tensors.
  int caller = -1;  ///< The operator of the first subgraph that it stands for, unless it is that one.
};

/// Reads the first subgraph. Its tensors keep the file's indices.
class Reader {
 public:
  Reader(std::shared_ptr<const std::string> bytes, const ReadOptions& options)
      : file_(std::move(bytes)), callees_(file_), variables_(file_, graph_), options_(options) {}

  sluice::Model read() && {
    Scope scope{file_.subgraph(0)};
    if (size_of(scope.subgraph.operators()) > max_parts) {
      throw InputError("the model has more than ", max_parts, " operators");
    }
    graph_.tensors.reserve(size_of(scope.subgraph.tensors()));
    graph_.parts.reserve(size_of(scope.subgraph.operators()));
    for (TensorId id = 0; id < size_of(scope.subgraph.tensors()); ++id)
      scope.ids.push_back(add_tensor(scope, id));
    read_edges(scope.subgraph);
    read_inputs();
    read_operators(scope);
    settle_variables();
    for (sluice::Tensor& tensor : graph_.tensors) {
      if (tensor.role == Role::activation) tensor.contents = {};
    }
    if (!callers_.empty())
      notes_.emplace_back("the subgraphs that the model calls count as their callers' scratch");
    if (compiled_) {
      notes_.emplace_back(
          "Vela has already compiled this model: its ethos-u operators run whole, with Vela's arena as "
          "scratch beside their inputs and outputs; plan the original model instead");
    }
    return {.graph = std::move(graph_), .notes = std::move(notes_)};
  }

 private:
  struct Facts {
    const Tensor* stored;
    bool resized = false;  ///< Its shape is no longer the file's.
    bool has_value = false;
    bool wanted = false;
  };

  /// A part that calls a subgraph.
  struct Caller {
    PartId part;
    const Operator* source;
  };

  const Tensor& stored(TensorId id) const { return *facts_[id].stored; }

  TensorId add_tensor(const Scope& scope, TensorId index) {
    const auto id = static_cast<TensorId>(graph_.tensors.size());
    sluice::Tensor& tensor = graph_.tensors.emplace_back(file_.tensor(scope.subgraph, index));
    if (scope.caller >= 0) tensor.host_id = -1;
    while (!names_.insert(tensor.name).second) tensor.name += "#" + std::to_string(id);
    facts_.push_back({scope.subgraph.tensors()->Get(index)});
    return id;
  }

  void read_edges(const SubGraph& subgraph) try {
    graph_.inputs = file_.tensor_ids(subgraph, subgraph.inputs());
    graph_.outputs = file_.tensor_ids(subgraph, subgraph.outputs());
    for (const TensorId id : graph_.outputs) facts_[id].wanted = true;
  } catch (const InputError& error) {
    throw InputError("the model's inputs or outputs: ", error.what());
  }

  void read_inputs() {
    formats::check_shape_names(graph_, options_);
    for (const TensorId id : graph_.inputs) {
      sluice::Tensor& tensor = graph_.tensors[id];
      if (facts_[id].has_value) continue;
      facts_[id].has_value = true;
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
    facts_[id].resized = true;
    check_shape(shape, tensor.name);
  }

  void read_operators(Scope& scope) {
    for (int index = 0; index < size_of(scope.subgraph.operators()); ++index) {
      const Operator& source = *scope.subgraph.operators()->Get(index);
      std::string name = "?";
      try {
        file_.spend(64);
        name = file_.name(source);
        Part part{.name = name + "_" + std::to_string(index), .op = {.name = name}, .host_id = index};
        if (scope.caller >= 0) {
          part.name = fmt::format("{}_{}.{}", name, scope.caller, graph_.parts.size());
          part.host_id = scope.caller;
        }
        read_operator(scope, source, std::move(part));
      } catch (const InputError& error) {
        std::string_view cause = error.what();
        if (cause.starts_with("part '")) cause.remove_prefix(cause.find("': ") + 3);
        throw InputError("operator ", index, " (", name, "): ", cause);
      }
    }
  }

  void read_operator(Scope& scope, const Operator& source, Part part) {
    Call call{graph_, source, builtin_code(file_.code(source)),
              file_.tensor_ids(scope.subgraph, source.inputs(), true),
              file_.tensor_ids(scope.subgraph, source.outputs())};
    if (const VarHandleOptions* name = source.options_as_VarHandleOptions();
        name != nullptr && call.outputs.size() == 1) {
      TensorId& handle = scope.ids[call.outputs[0]];
      give_value(handle);
      handle = variables_.named(*name, handle);
      return;
    }
    for (auto* operands : {&call.inputs, &call.outputs}) {
      for (TensorId& id : *operands) id = id < 0 ? id : scope.ids[id];
    }
    part.outputs = call.outputs;
    part.scratch = callees_.memory(source);
    if (options_.simplify && inline_composite(call, static_cast<int>(part.host_id))) return;
    if (part.scratch > 0) callers_.push_back({static_cast<PartId>(graph_.parts.size()), &source});
    if (part.op.name == "ethos-u") take_arenas(call, part);
    connect(call);
    Translated translation = part.scratch > 0 ? std::nullopt : translate(call, part.op.name);
    if (!translation) {
      trust_shapes(call);
      part.inputs = call.given_inputs();
      graph_.parts.push_back(std::move(part));
      return;
    }
    apply(*translation, part);
    if (fold_arithmetic(call, *translation)) return;
    if (!covers(*translation, call)) {
      part = {.name = part.name,
              .op = {.name = part.op.name},
              .inputs = call.given_inputs(),
              .outputs = part.outputs,
              .host_id = part.host_id};
    } else if (options_.simplify && !translation->slices.empty()) {
      return add_slices(part, translation->slices);
    }
    graph_.parts.push_back(std::move(part));
  }

  void add_slices(const Part& whole, const std::vector<sluice::Operator>& slices) {
    for (int i = 0; i < slices.size(); ++i) {
      file_.spend(16);
      Part slice{whole.name + ":" + std::to_string(i), slices[i], whole.inputs, {whole.outputs[i]}};
      slice.op.name = whole.op.name;
      slice.host_id = whole.host_id;
      describe(graph_, slice);
      graph_.parts.push_back(std::move(slice));
    }
  }

  /// Reads the operators that a composite stands for in its place, so that they can be striped.
  bool inline_composite(const Call& call, int caller) {
    const CompositeOptions* options = call.source.more_options_as_CompositeOptions();
    if (options == nullptr) return false;
    const SubGraph& body = file_.subgraph(options->decomposition_subgraph());
    const std::vector<TensorId> inputs = file_.tensor_ids(body, body.inputs());
    const std::vector<TensorId> outputs = file_.tensor_ids(body, body.outputs());
    if (inputs.size() != call.inputs.size() || outputs.size() != call.outputs.size()) return false;
    file_.spend(size_of(body.tensors()));
    Scope scope{body, std::vector<TensorId>(size_of(body.tensors()), -1), caller};
    for (int i = 0; i < inputs.size(); ++i) scope.ids[inputs[i]] = call.id(i);
    for (int i = 0; i < outputs.size(); ++i) {
      // No operator of the body makes an output that is also an input, another output or a constant.
      if (scope.ids[outputs[i]] >= 0 || file_.tensor(body, outputs[i]).role != Role::activation) return false;
      scope.ids[outputs[i]] = call.outputs[i];
    }
    for (TensorId index = 0; index < scope.ids.size(); ++index) {
      if (scope.ids[index] < 0) scope.ids[index] = add_tensor(scope, index);
    }
    read_operators(scope);
    return true;
  }

  /// Sizes the variables, and keeps the parts that may touch them in order.
  void settle_variables() {
    std::erase_if(callers_, [&](const Caller& caller) {
      const CallOnceOptions* once = caller.source->options_as_CallOnceOptions();
      if (once == nullptr || !options_.simplify || !graph_.parts[caller.part].outputs.empty()) return false;
      if (!variables_.take_initialiser(file_.subgraph(once->init_subgraph()))) return false;
      graph_.parts[caller.part] = {};
      return true;
    });
    for (int index = 1; !callers_.empty() && index < size_of(file_.model().subgraphs()); ++index) {
      if (callees_.is_called(index)) variables_.visit_callee(file_.subgraph(index));
    }
    for (const Caller& caller : callers_) {
      file_.spend(std::ssize(variables_.of_callees()));
      std::ranges::copy(variables_.of_callees(), std::back_inserter(graph_.parts[caller.part].inputs));
    }
    if (!options_.simplify) return;
    std::erase_if(graph_.parts, [](const Part& part) { return part.name.empty(); });
    for (Part& part : graph_.parts) variables_.to_copy(part);
  }

  /// Vela's operators take their working memory as inputs that nothing makes. They overlap in one arena.
  void take_arenas(Call& call, Part& part) {
    compiled_ = true;
    for (int i = 2; i < 4 && call.has(i); ++i) {
      const sluice::Tensor& tensor = call.tensor(i);
      if (tensor.role != Role::activation || facts_[call.id(i)].has_value) continue;
      part.scratch = std::max(part.scratch, plain_bytes(tensor));
      call.inputs[i] = -1;
    }
  }

  /// Settles the roles of the operator's tensors.
  void connect(const Call& call) {
    for (const TensorId id : call.inputs) {
      if (id < 0 || facts_[id].has_value || graph_.tensors[id].role != Role::activation) continue;
      if (volume(graph_.tensors[id].shape) > 0) {
        throw InputError("nothing before it makes its input '", graph_.tensors[id].name,
                         "': the tensor is missing, or the graph has a cycle");
      }
      graph_.tensors[id].role = Role::constant;
    }
    for (const TensorId id : call.outputs) give_value(id);
    if (call.code == BuiltinOperator::ASSIGN_VARIABLE) variables_.hold(call.id(0), call.tensor(1));
    if (call.code == BuiltinOperator::READ_VARIABLE && !call.outputs.empty()) {
      variables_.hold(call.id(0), graph_.tensors[call.outputs[0]]);
    }
  }

  void give_value(TensorId id) {
    const sluice::Tensor& tensor = graph_.tensors[id];
    if (tensor.role == Role::constant || (facts_[id].has_value && tensor.role != Role::state)) {
      throw InputError("its output '", tensor.name, "' already has a value");
    }
    facts_[id].has_value = true;
  }

  /// Works out the shapes of the outputs, as TensorFlow Lite does before it runs, and describes the part.
  void apply(Translation& translation, Part& part) {
    part.inputs = translation.inputs;
    translation.op.name = part.op.name;
    part.op = translation.op;
    part.scratch = translation.scratch;
    const bool opaque = part.op.kind == Op::opaque;
    if (opaque) part.op.kind = translation.like;
    if (translation.shapes.empty()) translation.shapes.push_back(*infer_shape(graph_, part.op, part.inputs));
    if (translation.shapes.size() != part.outputs.size()) {
      throw InputError("it has ", part.outputs.size(), " outputs, not ", translation.shapes.size());
    }
    const bool follows =
        std::any_of(part.inputs.begin(), part.inputs.end(), [&](TensorId id) { return facts_[id].resized; });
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
    part.op = {.name = translation.op.name};
    if (part.reduction) {
      part.reduction.reset();
      part.propagators.clear();
    }
    if (translation.elementwise) describe_elementwise(graph_, part);
    if (!translation.propagators.empty()) part.propagators = translation.propagators;
    if (translation.in_place) part.sharing = Sharing::in_place;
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
    if (!options_.simplify || kept || facts_[call.outputs[0]].wanted) return false;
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
      if (input < 0 || !facts_[input].resized || call.outputs.empty()) continue;
      const flatbuffers::Vector<int>* said = stored(input).shape();
      const Shape before = said == nullptr ? Shape{} : Shape(said->begin(), said->end());
      if (volume(before) == volume(graph_.tensors[input].shape)) continue;
      throw InputError("Sluice cannot work out its output for an input of ",
                       to_string(graph_.tensors[input].shape), "; convert the model at that size");
    }
  }

  File file_;
  Graph graph_;
  Callees callees_;
  Variables variables_;
  const ReadOptions& options_;
  std::vector<Facts> facts_;  ///< By tensor.
  std::unordered_set<std::string> names_;
  std::vector<Caller> callers_;
  std::vector<std::string> notes_;
  bool compiled_ = false;
  bool any_unknown_ = false;
};

}  // namespace
}  // namespace tflite

Model formats::read_tflite(std::shared_ptr<const std::string> bytes, const ReadOptions& options) {
  return tflite::Reader(std::move(bytes), options).read();
}

}  // namespace sluice
