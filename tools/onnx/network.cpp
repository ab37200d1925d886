#include "tools/onnx/network.h"

#include "sluice/describe.h"
#include "sluice/strided.h"

namespace sluice::from_onnx {
namespace {

constexpr std::int64_t most_shape_elements = 4096;
/// Bound the memory and the time that a small file can ask for.
constexpr std::int64_t most_constant_elements = std::int64_t{1} << 27;
constexpr std::int64_t most_folded_elements = std::int64_t{1} << 30;

bool only_picks(Op kind) {
  return kind == Op::reshape || kind == Op::transpose || kind == Op::slice || kind == Op::gather ||
         kind == Op::pad || kind == Op::concat || kind == Op::max_pool || kind == Op::resize_nearest;
}

/// `describe` names the part, and the reader names the node.
void describe_unnamed(const Graph& graph, Part& part) try {
  describe(graph, part);
} catch (const InputError& error) {
  throw InputError(std::string_view(error.what()).substr(("part '" + part.name + "': ").size()));
}

}  // namespace

void Network::begin_node(const Node& node, bool quantized) {
  node_ = &node;
  quantized_ = quantized;
  node_parts_ = 0;
  node_tensors_.clear();
}

void Network::name(const Value& value, const std::string& name) {
  if (facts_[value.id].exposed || std::ranges::count(node_tensors_, value.id) == 0) return;
  graph_.tensors[value.id].name = name;
}

TensorId Network::add_tensor(Tensor tensor) {
  check_shape(tensor.shape, tensor.name);
  graph_.tensors.push_back(std::move(tensor));
  facts_.emplace_back();
  return static_cast<TensorId>(facts_.size()) - 1;
}

Value Network::declare(Tensor tensor, const Frame& frame) {
  Value value{.shape = tensor.shape, .frame = frame, .type = tensor.type};
  tensor.shape = frame.place(tensor.shape);
  if (frame != Frame::plain(frame.rank)) tensor.source_axes = frame.axes;
  const bool input = tensor.role == Role::activation;
  value.id = add_tensor(std::move(tensor));
  facts_[value.id].exposed = input;
  return value;
}

Value Network::constant(const Numbers& numbers, const Shape& shape, DataType type) {
  Tensor tensor{node_->name + "/constant" + std::to_string(node_tensors_.size()), shape, type,
                Role::constant};
  tensor.contents = encode(numbers, type);
  return stored(node_tensors_.emplace_back(add_tensor(std::move(tensor))));
}

bool Network::affords(const Shape& shape) {
  const std::int64_t elements = volume(shape);
  if (elements <= most_shape_elements) return true;
  return weights_ && elements <= most_constant_elements &&
         (folded_elements_ += elements) <= most_folded_elements;
}

std::optional<Quantization> Network::passed_on(const Operator& op, const Values& inputs,
                                               const Shape& shape) const {
  if (!only_picks(op.kind)) return std::nullopt;
  const Tensor& first = tensor(inputs[0]);
  const auto alike = [&](const Value& other) {
    return tensor(other).type == first.type && tensor(other).quantization == first.quantization;
  };
  if (op.kind == Op::concat && !std::ranges::all_of(inputs, alike)) return std::nullopt;
  Quantization result = first.quantization;
  if (result.scales.size() <= 1) return result;
  if (op.kind == Op::transpose) {
    result.axis = inverse(op.axes)[result.axis];
    return result;
  }
  if (op.kind != Op::reshape) return std::nullopt;
  const std::int64_t run = row_major_strides(first.shape)[result.axis];
  for (result.axis = 0; result.axis < shape.size(); ++result.axis) {
    if (shape[result.axis] == result.scales.size() && row_major_strides(shape)[result.axis] == run)
      return result;
  }
  return std::nullopt;
}

Value Network::emit(Operator op, Values inputs, const Outcome& outcome) {
  return emit_many(std::move(op), std::move(inputs), {&outcome, 1})[0];
}

Values Network::emit_many(Operator op, Values inputs, std::span<const Outcome> outcomes) {
  const Outcome& main = outcomes[0];
  if (main.shape) check_shape(*main.shape, node_->name);
  const std::optional<Quantization> passed =
      main.stand_in ? std::nullopt
                    : passed_on(op, inputs, main.shape ? main.frame.place(*main.shape) : Shape{});
  const bool integers =
      !passed && std::ranges::any_of(inputs, [&](const Value& v) { return stays_quantized(v); });
  Part part{.op = std::move(op)};
  bool stand_in = main.stand_in;
  for (Value& input : inputs) {
    // Arithmetic on the raw integers of a quantized tensor is not what a kernel would do with it.
    stand_in |= !passed && !dequantized(input) && !tensor(input).quantization.scales.empty();
    if (!passed && !integers) input = real(input);
    part.inputs.push_back(input.id);
  }
  const std::optional<Shape> inferred = infer_shape(graph_, part.op, part.inputs);
  Values results;
  for (const Outcome& outcome : outcomes) {
    Value& result = results.emplace_back(Value{.frame = outcome.frame, .exclusive = true});
    result.shape = outcome.shape ? *outcome.shape : permuted(*inferred, outcome.frame.axes);
    result.type = outcome.type ? *outcome.type : inputs[0].type;
    Tensor made{node_->name + "/" + std::to_string(node_tensors_.size()), outcome.frame.place(result.shape),
                passed ? tensor(inputs[0]).type : result.type};
    if (passed) made.quantization = *passed;
    if (passed) made.compression = tensor(inputs[0]).compression;
    result.id = part.outputs.emplace_back(node_tensors_.emplace_back(add_tensor(std::move(made))));
    facts_[result.id].awaits_encoding =
        integers || (part.op.kind == Op::clamp && facts_[part.inputs[0]].awaits_encoding && quantized_);
  }
  add_part(std::move(part), stand_in);
  return results;
}

void Network::add_part(Part part, bool stand_in) {
  if (part.op.name.empty()) part.op.name = node_->type;
  describe_unnamed(graph_, part);
  if (stand_in) part.op.kind = Op::opaque;
  const auto constant = [&](TensorId id) { return graph_.tensors[id].role == Role::constant; };
  const bool folds = !part.inputs.empty() && std::ranges::all_of(part.inputs, constant);
  for (const TensorId id : part.outputs) {
    if (folds) {
      graph_.tensors[id].role = Role::constant;
    } else {
      graph_.tensors[id].compression = 1;
      facts_[id].producer = static_cast<PartId>(graph_.parts.size());
    }
  }
  Tensor& output = graph_.tensors[part.outputs[0]];
  if (!folds) {
    part.name = node_parts_++ == 0 ? node_->name : node_->name + "/" + std::to_string(node_parts_);
    for (const TensorId id : part.inputs) facts_[id].read = true;
  } else if (part.outputs.size() == 1 && (part.op.kind == Op::reshape || affords(output.shape))) {
    output.contents = evaluate(graph_, part);
  }
  graph_.parts.push_back(std::move(part));
}

void Network::describe_last_as_elementwise() {
  Part& part = last_part();
  describe_elementwise(graph_, part);
  Tensor& output = graph_.tensors[part.outputs[0]];
  if (output.role == Role::constant && affords(output.shape)) output.contents = evaluate(graph_, part);
}

Value Network::ordered(const Value& value, const Frame& frame) {
  const Frame wanted = frame.tight();
  if (value.frame.tight() == wanted) return value;
  // The axes trade places, and the spare ones stay.
  const PerAxis<int> places = value.frame.place_axes(Frame::plain(value.rank()).axes);
  const Frame moved{permuted(places, wanted.axes), value.frame.rank};
  PerAxis<int> order = Frame::plain(moved.rank).axes;
  for (int axis = 0; axis < value.rank(); ++axis) order[moved.axes[axis]] = value.frame.axes[axis];
  Value result{.shape = value.shape, .frame = moved, .type = value.type};
  const auto [known, added] = transposed_.try_emplace({value.id, order});
  if (added || graph_.tensors[known->second].quantization.scales != tensor(value).quantization.scales) {
    known->second = emit({.kind = Op::transpose, .name = "Transpose", .axes = order}, {value}, {moved}).id;
  }
  result.id = known->second;
  return result;
}

Value Network::arranged(const Value& value, const Frame& frame) {
  const Value sorted = ordered(value, frame);
  return sorted.frame == frame ? sorted : emit({Op::reshape, "Reshape"}, {sorted}, {frame, value.shape});
}

Value Network::recode(const Value& value, Op kind, DataType type, const Quantization& quantization) {
  Tensor made{node_->name + "/" + std::to_string(node_tensors_.size()), tensor(value).shape, type};
  made.quantization = quantization;
  if (kind == Op::reshape) made.compression = tensor(value).compression;
  const TensorId id = node_tensors_.emplace_back(add_tensor(std::move(made)));
  add_part({.op = {kind, quantization.scales.empty() ? "DequantizeLinear" : ""},
            .inputs = {value.id},
            .outputs = {id}},
           false);
  return {id, value.shape, value.frame, type, true};
}

void Network::set_encoding(TensorId id, DataType type, const Quantization& quantization) {
  facts_[id].awaits_encoding = false;
  graph_.tensors[id].type = type;
  graph_.tensors[id].quantization = quantization;
  Part& part = graph_.parts[facts_[id].producer];
  // A clamp commutes with quantizing, and `simplify` fuses it once both sides are stored alike.
  if (part.op.kind == Op::clamp && facts_[part.inputs[0]].awaits_encoding) {
    set_encoding(part.inputs[0], type, quantization);
  }
  if (part.op.kind != Op::opaque) describe_unnamed(graph_, part);
  if (part.op.kind == Op::opaque && part.sharing == Sharing::in_place && part.whole_axes.empty())
    describe_elementwise(graph_, part);
}

Value Network::quantize(const Value& value, DataType type, const Quantization& quantization) {
  if (facts_[value.id].awaits_encoding)
    set_encoding(node_tensors_.emplace_back(value.id), type, quantization);
  if (tensor(value).type != type || tensor(value).quantization != quantization) {
    return recode(value, Op::convert, type, quantization);
  }
  Value result = value;
  result.type = type;
  return result;
}

Value Network::dequantize(const Value& value, DataType type, const Quantization& quantization) {
  Value result = value;
  const Part* part = producer(value);
  const bool blank = tensor(value).quantization.scales.empty() && !facts_[value.id].read;
  if (blank && (part == nullptr || part->op.kind == Op::opaque)) {
    graph_.tensors[value.id].quantization = quantization;
  } else if (tensor(value).quantization != quantization) {
    result = recode(value, Op::reshape, value.type, quantization);
    last_part().sharing = Sharing::view;
  }
  result.type = type;
  return result;
}

Value Network::real(const Value& value) {
  if (!dequantized(value)) return value;
  const TensorId known = facts_[value.id].real;
  if (known < 0 || graph_.tensors[known].type != value.type) {
    const TensorId twin = recode(value, Op::convert, value.type, {}).id;
    facts_[value.id].real = twin;
  }
  return {facts_[value.id].real, value.shape, value.frame, value.type};
}

Part* Network::producer(const Value& value) {
  const PartId id = facts_[value.id].producer;
  return id == Uses::none ? nullptr : &graph_.parts[id];
}

void Network::rewire(const Value& value, std::vector<TensorId> inputs) {
  Part& part = *producer(value);
  part.inputs = std::move(inputs);
  describe_unnamed(graph_, part);
  node_tensors_.push_back(value.id);
}

Value Network::stored(TensorId id) const {
  const Tensor& whole = graph_.tensors[id];
  return {id, whole.shape, Frame::plain(static_cast<int>(whole.shape.size())), whole.type};
}

std::optional<Numbers> Network::numbers(const Value& value) {
  if (!has_contents(tensor(value))) return std::nullopt;
  return decode(tensor(ordered(real(value), Frame::plain(value.rank()))));
}

TensorId Network::expose(const Value& value, const std::string& name) {
  if (facts_[value.id].exposed && tensor(value).name == name) return value.id;
  const Frame frame = is_constant(value) ? Frame::plain(value.rank()) : value.frame.tight();
  Value result = arranged(real(value), frame);
  if (facts_[result.id].exposed) result = emit({.kind = Op::reshape}, {result}, {frame, value.shape});
  facts_[result.id].exposed = true;
  graph_.tensors[result.id].name = name;
  if (frame != Frame::plain(frame.rank)) graph_.tensors[result.id].source_axes = frame.axes;
  return result.id;
}

Graph Network::finish(std::vector<TensorId> inputs, std::vector<TensorId> outputs) && {
  std::vector<bool> needed(facts_.size());
  for (TensorId id = 0; id < needed.size(); ++id) needed[id] = facts_[id].exposed || facts_[id].retained;
  Graph result{.inputs = std::move(inputs), .outputs = std::move(outputs)};
  for (auto part = graph_.parts.rbegin(); part != graph_.parts.rend(); ++part) {
    const auto wanted = [&](TensorId id) { return needed[id] && facts_[id].producer != Uses::none; };
    if (std::ranges::none_of(part->outputs, wanted)) continue;
    for (const TensorId id : part->inputs) needed[id] = true;
    for (const TensorId id : part->outputs) needed[id] = true;
    result.parts.push_back(std::move(*part));
  }
  std::ranges::reverse(result.parts);
  std::vector<TensorId> new_id(needed.size());
  for (TensorId id = 0; id < needed.size(); ++id) {
    new_id[id] = static_cast<TensorId>(result.tensors.size());
    if (needed[id]) result.tensors.push_back(std::move(graph_.tensors[id]));
  }
  const auto renumber = [&](auto& owner) {
    for (TensorId& id : owner.inputs) id = new_id[id];
    for (TensorId& id : owner.outputs) id = new_id[id];
  };
  renumber(result);
  std::ranges::for_each(result.parts, renumber);
  return result;
}

}  // namespace sluice::from_onnx
