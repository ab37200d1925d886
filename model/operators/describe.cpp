#include <numeric>

#include "model/operators/operands.h"

namespace sluice {
namespace operators {

PerAxis<bool> Operands::marked_axes() const {
  PerAxis<bool> marked(rank(0), false);
  for (const int axis : op.axes) {
    require(axis >= 0 && axis < rank(0), "there is no axis ", axis, " in ", rank(0), " axes");
    require(!marked[axis], "axis ", axis, " is named twice");
    marked[axis] = true;
  }
  return marked;
}

int Operands::only_axis() const {
  require(op.axes.size() == 1, "it needs exactly one axis");
  marked_axes();
  return op.axes[0];
}

AxisMap lowest_terms(AxisMap map) {
  const std::int64_t factor = std::gcd(map.scale, map.divisor);
  if (map.scale < 1 || map.divisor < 1 || std::max(map.scale, map.divisor) / factor > max_factor) return {};
  return {map.axis, map.scale / factor, map.divisor / factor, floor_div(map.first, factor),
          floor_div(map.last, factor)};
}

void describe_bias(const Operands& in, std::int64_t channels, int channel_axis, Part& part) {
  if (in.count() < 3) return;
  const Shape& bias = in.shape(2);
  const bool packed = bias.size() == 2 && bias[0] == channels;  // A record per channel, as NPUs keep it.
  require(packed || volume(bias) == channels, "the bias has ", volume(bias), " elements for ", channels,
          " channels");
  Propagator& propagator = part.propagators.emplace_back(bias.size());
  const auto axis = std::find(bias.begin(), bias.end(), channels);
  if (axis != bias.end()) propagator[axis - bias.begin()] = {channel_axis};
}

int accumulator_bytes(const Tensor& input) {
  return input.type == DataType::int16 ? 8 : std::max(element_bytes(input.type), 4);
}

void require_output(const Shape& actual, const Shape& expected) {
  if (actual == expected) return;
  throw InputError("its output is ", to_string(actual), ", but its inputs give ", to_string(expected));
}

namespace {

const Rule& rule_of(Op kind) {
  switch (kind) {
    case Op::conv2d:
      return convolution_rule;
    case Op::depthwise_conv2d:
      return depthwise_rule;
    case Op::transposed_conv2d:
      return transposed_rule;
    case Op::fully_connected:
      return fully_connected_rule;
    case Op::batch_matmul:
      return matmul_rule;
    case Op::average_pool:
    case Op::max_pool:
      return pool_rule;
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div:
    case Op::minimum:
    case Op::maximum:
    case Op::squared_difference:
    case Op::prelu:
      return binary_rule;
    case Op::mean:
    case Op::sum:
    case Op::reduce_max:
    case Op::arg_max:
      return reduce_rule;
    case Op::softmax:
      return softmax_rule;
    case Op::normalize:
      return normalize_rule;
    case Op::local_response:
      return local_response_rule;
    case Op::resize_nearest:
    case Op::resize_bilinear:
      return resize_rule;
    case Op::pad:
      return pad_rule;
    case Op::concat:
      return concat_rule;
    case Op::split:
      return split_rule;
    case Op::slice:
      return slice_rule;
    case Op::reshape:
      return reshape_rule;
    case Op::transpose:
      return transpose_rule;
    case Op::gather:
      return gather_rule;
    default:
      return unary_rule;
  }
}

/// Keeps the arithmetic of the rules from overflowing.
void check_tensors(const Graph& graph, std::span<const TensorId> ids) {
  for (const TensorId id : ids) {
    require(id >= 0 && id < graph.tensors.size(), "there is no tensor ", id);
    check_shape(graph.tensors[id].shape, graph.tensors[id].name);
  }
}

}  // namespace
}  // namespace operators

void check_shape(const Shape& shape, std::string_view name) {
  operators::require(shape.size() <= max_rank, "'", name, "' has more than ", max_rank, " axes");
  double elements = 1;
  for (const std::int64_t extent : shape) {
    elements *= static_cast<double>(std::max<std::int64_t>(extent, 1));
    if (extent >= 0 && extent <= max_extent && elements <= static_cast<double>(max_tensor_bytes)) continue;
    throw InputError("the shape ", to_string(shape), " of '", name, "' ",
                     extent < 0 ? "has a negative extent" : "overflows the limit of 16 TiB");
  }
}

Shape to_shape(std::span<const std::int64_t> extents) {
  operators::require(extents.size() <= max_rank, "its output has more than ", max_rank, " axes");
  return {extents.begin(), extents.end()};
}

int axis_within(std::int64_t axis, int rank) {
  operators::require(axis >= -rank && axis < rank, "there is no axis ", axis, " in ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::optional<Shape> infer_shape(const Graph& graph, const Operator& op, std::span<const TensorId> inputs) {
  operators::check_tensors(graph, inputs);
  if (op.kind == Op::opaque) return std::nullopt;
  const operators::Rule& rule = operators::rule_of(op.kind);
  operators::require(inputs.size() >= rule.least_inputs && inputs.size() <= rule.most_inputs,
                     to_string(op.kind), " cannot take ", inputs.size(), " inputs");
  if (rule.shape == nullptr) return std::nullopt;
  return rule.shape({graph, op, inputs});
}

void describe(const Graph& graph, Part& part) try {
  const std::optional<Shape> shape = infer_shape(graph, part.op, part.inputs);
  operators::check_tensors(graph, part.outputs);
  if (part.op.kind == Op::opaque) return;
  operators::require(part.outputs.size() == 1 || (part.op.kind == Op::split && !part.outputs.empty()),
                     to_string(part.op.kind), " cannot have ", part.outputs.size(), " outputs");
  const operators::Rule& rule = operators::rule_of(part.op.kind);
  if (shape && !rule.loose) operators::require_output(graph.tensors[part.outputs[0]].shape, *shape);
  part.propagators.clear();
  part.whole_axes.clear();
  part.reduction.reset();
  part.sharing = Sharing::none;
  part.view_offset = 0;
  rule.describe({graph, part.op, part.inputs}, part);
} catch (const InputError& error) {
  throw InputError("part '", part.name, "': ", error.what());
}

}  // namespace sluice
