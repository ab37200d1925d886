// Elementwise operators, matrix products and reductions.

#include "model/operators/operands.h"

namespace sluice {
namespace operators {
namespace {

Propagator broadcast_propagator(const Shape& input, const Shape& output) {
  Propagator propagator;
  int axis = static_cast<int>(output.size() - input.size());
  for (const std::int64_t extent : input) {
    propagator.push_back(extent == output[axis] ? AxisMap{axis} : AxisMap{});
    ++axis;
  }
  return propagator;
}

Shape same_shape(const Operands& in) { return in.shape(0); }

Shape binary_shape(const Operands& in) { return broadcast(in.shape(0), in.shape(1)); }

void describe_each(const Operands& in, Part& part) { describe_elementwise(in.graph, part); }

Shape fully_connected_shape(const Operands& in) {
  const Shape& weights = in.shape(1);
  require(weights.size() == 2 && weights[1] > 0, "its weights must be a matrix of outputs by inputs");
  Shape shape = in.shape(0);
  require(volume(shape) % weights[1] == 0, "its input is not made of rows of ", weights[1], " elements");
  if (shape.empty() || shape.back() != weights[1]) return {volume(shape) / weights[1], weights[0]};
  shape.back() = weights[0];
  return shape;
}

/// Maps the axes that count an input's rows to those of the output, if they differ only in unit axes.
void follow_rows(const Shape& input, int row_axes, const Shape& output, Propagator& propagator) {
  Propagator followed = propagator;
  int axis = 0;
  for (int i = 0; i < row_axes; ++i) {
    if (input[i] == 1) continue;
    while (axis + 1 < output.size() && output[axis] == 1) ++axis;
    if (axis + 1 == output.size() || output[axis] != input[i]) return;
    followed[i] = {axis++};
  }
  propagator = followed;
}

void describe_fully_connected(const Operands& in, Part& part) {
  const Shape& input = in.shape(0);
  const Shape& output = in.output(part).shape;
  const std::int64_t channels = in.shape(1)[0];
  const std::int64_t depth = in.shape(1)[1];
  if (output.empty() || output.back() != channels ||
      volume({output.begin(), output.end() - 1}) != volume(input) / depth) {
    require_output(output, fully_connected_shape(in));
  }
  const int channel_axis = static_cast<int>(output.size()) - 1;
  Propagator rows(input.size());
  Propagator weights{{channel_axis}, {}};

  // A row is the axes from `first` on, unless rows straddle an axis.
  int first = in.rank(0);
  std::int64_t row = 1;
  while (first > 0 && row < depth) row *= input[--first];
  if (row == depth) follow_rows(input, first, output, rows);
  if (row == depth && depth > 1 && depth / input[first] <= max_factor) {
    const std::int64_t terms = depth / input[first];
    part.reduction = {input[first], accumulator_bytes(in.tensor(0))};
    rows[first] = {channel_axis + 1};
    weights[1] = {channel_axis + 1, terms, 1, 0, terms - 1};
  }
  part.propagators = {rows, weights};
  describe_bias(in, channels, channel_axis, part);
}

/// One side of a matrix product.
struct Factor {
  Shape batch;
  int kept_axis;  ///< Its rows on the left, its columns on the right.
  std::int64_t kept;
  std::int64_t summed;
};

Factor factor(const Operands& in, int input) {
  const Shape& shape = in.shape(input);
  const int rank = in.rank(input);
  require(rank >= 2, "a matrix needs at least 2 axes");
  const bool swapped = std::count(in.op.axes.begin(), in.op.axes.end(), input) > 0;
  const int inner = swapped == (input == 0) ? 1 : 0;
  return {
      {shape.begin(), shape.end() - 2}, rank - 2 + inner, shape[rank - 2 + inner], shape[rank - 1 - inner]};
}

Shape matmul_shape(const Operands& in) {
  const Factor left = factor(in, 0);
  const Factor right = factor(in, 1);
  require(left.summed == right.summed, "it multiplies rows of ", left.summed, " by columns of ",
          right.summed);
  Shape shape = broadcast(left.batch, right.batch);
  shape.insert(shape.end(), {left.kept, right.kept});
  return shape;
}

void describe_matmul(const Operands& in, Part& part) {
  const Shape& output = in.output(part).shape;
  const Shape batch(output.begin(), output.end() - 2);
  for (int input = 0; input < 2; ++input) {
    const Factor side = factor(in, input);
    Propagator propagator = broadcast_propagator(side.batch, batch);
    propagator.resize(in.rank(input));
    propagator[side.kept_axis] = {static_cast<int>(batch.size()) + input};
    part.propagators.push_back(propagator);
  }
}

Shape reduced_shape(const Operands& in) {
  in.marked_axes();
  Shape shape = in.shape(0);
  for (const int axis : in.op.axes) shape[axis] = 1;
  return shape;
}

void describe_reduce(const Operands& in, Part& part) {
  const Tensor& input = in.tensor(0);
  const Shape& output = in.output(part).shape;
  const PerAxis<bool> reduced = in.marked_axes();
  const bool kept = output.size() == input.shape.size();
  Propagator propagator(input.shape.size());
  Shape expected;
  for (int axis = 0; axis < in.rank(0); ++axis) {
    if (!reduced[axis]) {
      propagator[axis] = {static_cast<int>(expected.size())};
    } else if (!part.reduction && input.shape[axis] > 1 && in.op.kind != Op::arg_max) {
      part.reduction = {input.shape[axis],
                        in.op.kind == Op::reduce_max ? element_bytes(input.type) : accumulator_bytes(input)};
      propagator[axis] = {static_cast<int>(output.size())};
    }
    if (kept || !reduced[axis]) expected.push_back(reduced[axis] ? 1 : input.shape[axis]);
  }
  require_output(output, expected);
  part.propagators.push_back(propagator);
}

void describe_softmax(const Operands& in, Part& part) {
  require(!in.op.axes.empty(), "it needs an axis");
  in.marked_axes();
  Propagator& propagator = part.propagators.emplace_back(identity_propagator(in.rank(0)));
  for (const int axis : in.op.axes) propagator[axis] = {};
  part.whole_axes = in.op.axes;
}

void describe_normalize(const Operands& in, Part& part) {
  describe_softmax(in, part);
  for (int input = 1; input < in.count(); ++input) {
    require_output(in.shape(0), broadcast(in.shape(input), in.shape(0)));
    part.propagators.push_back(broadcast_propagator(in.shape(input), in.shape(0)));
  }
  // The mean and variance are known before any of their elements is written.
  if (element_bytes(in.tensor(0).type) == element_bytes(in.output(part).type))
    part.sharing = Sharing::in_place;
}

void describe_local_response(const Operands& in, Part& part) {
  const std::int64_t size = in.op.window.kernel[0];
  const std::int64_t before = in.op.window.padding[0];
  require(in.rank(0) > 0 && before >= 0 && before < size && size <= max_factor, "its window is out of range");
  part.propagators.emplace_back(identity_propagator(in.rank(0))).back() =
      AxisMap::window(in.rank(0) - 1, size, 1, 1, before);
}

}  // namespace

const Rule unary_rule{1, 1, same_shape, describe_each};
const Rule binary_rule{2, 2, binary_shape, describe_each};
const Rule fully_connected_rule{2, 3, fully_connected_shape, describe_fully_connected, true};
const Rule matmul_rule{2, 2, matmul_shape, describe_matmul};
const Rule reduce_rule{1, 1, reduced_shape, describe_reduce, true};
const Rule softmax_rule{1, 1, same_shape, describe_softmax};
const Rule normalize_rule{1, 3, same_shape, describe_normalize};
const Rule local_response_rule{1, 1, same_shape, describe_local_response};

}  // namespace operators

Shape broadcast(const Shape& left, const Shape& right) {
  Shape shape = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  for (int i = 0; i < shorter.size(); ++i) {
    std::int64_t& extent = shape[shape.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (shorter[i] != 1 && shorter[i] != extent) {
      throw InputError("the shapes ", to_string(left), " and ", to_string(right), " do not broadcast");
    }
  }
  return shape;
}

void describe_elementwise(const Graph& graph, Part& part) {
  operators::require(part.outputs.size() == 1, "an elementwise part has one output");
  const Tensor& output = graph.tensors[part.outputs[0]];
  bool same_shape = false;
  bool same_width = true;
  part.propagators.clear();
  for (const TensorId id : part.inputs) {
    const Tensor& input = graph.tensors[id];
    operators::require_output(output.shape, broadcast(input.shape, output.shape));
    part.propagators.push_back(operators::broadcast_propagator(input.shape, output.shape));
    if (input.shape != output.shape) continue;
    same_shape = true;
    same_width = same_width && element_bytes(input.type) == element_bytes(output.type);
  }
  part.sharing = same_shape && same_width ? Sharing::in_place : Sharing::none;
}

}  // namespace sluice
