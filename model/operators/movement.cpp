// Operators that only move elements.

#include <utility>

#include "model/operators/operands.h"

namespace sluice::operators {
namespace {

AxisMap shifted(int axis, std::int64_t offset) { return {axis, 1, 1, offset, offset}; }

std::int64_t volume_between(const Shape& shape, int begin, int end) {
  return volume({shape.begin() + begin, shape.begin() + end});
}

/// Makes the part a view, if every byte means the same in all of its tensors.
void share_bytes(const Operands& in, Part& part) {
  const Tensor& first = in.tensor(0);
  for (const auto* operands : {&part.inputs, &part.outputs}) {
    for (const TensorId id : *operands) {
      const Tensor& tensor = in.graph.tensors[id];
      if (tensor.type != first.type || tensor.quantization.scales != first.quantization.scales ||
          tensor.quantization.zero_points != first.quantization.zero_points) {
        return;
      }
    }
  }
  part.sharing = Sharing::view;
}

/// The shape of the tensors, laid end to end along an axis.
Shape joined(const Graph& graph, std::span<const TensorId> pieces, int axis) {
  Shape whole = graph.tensors[pieces[0]].shape;
  require(axis < whole.size(), "there is no axis ", axis, " in ", whole.size(), " axes");
  for (const TensorId id : pieces.subspan(1)) {
    Shape piece = graph.tensors[id].shape;
    const std::int64_t extent = piece.size() == whole.size() ? std::exchange(piece[axis], whole[axis]) : 0;
    if (piece != whole) {
      throw InputError("the shapes ", to_string(graph.tensors[pieces[0]].shape), " and ",
                       to_string(graph.tensors[id].shape), " may differ only on axis ", axis);
    }
    whole[axis] += extent;
    require(whole[axis] <= max_extent, "axis ", axis, " overflows");
  }
  return whole;
}

void describe_pad(const Operands& in, Part& part) {
  const Shape& output = in.output(part).shape;
  const Shape& before = in.op.begin;
  require(before.size() == in.rank(0) && output.size() == in.rank(0), "it needs padding for each axis");
  Propagator& propagator = part.propagators.emplace_back();
  for (int axis = 0; axis < in.rank(0); ++axis) {
    require(before[axis] >= 0 && before[axis] <= output[axis] - in.shape(0)[axis], "the padding of axis ",
            axis, " is negative");
    propagator.push_back(shifted(axis, -before[axis]));
  }
}

Shape concat_shape(const Operands& in) { return joined(in.graph, in.ids, in.only_axis()); }

void describe_concat(const Operands& in, Part& part) {
  const int axis = in.only_axis();
  std::int64_t start = 0;
  for (int i = 0; i < in.count(); ++i) {
    part.propagators.emplace_back(identity_propagator(in.rank(i)))[axis] = shifted(axis, -start);
    start += in.shape(i)[axis];
  }
  if (in.count() == 1 || volume_between(in.shape(0), 0, axis) == 1) share_bytes(in, part);
}

void describe_split(const Operands& in, Part& part) {
  const int axis = in.only_axis();
  const Shape whole = joined(in.graph, part.outputs, axis);
  if (whole != in.shape(0)) {
    throw InputError("its outputs add up to ", to_string(whole), ", not ", to_string(in.shape(0)));
  }
  if (part.outputs.size() == 1) part.propagators.push_back(identity_propagator(in.rank(0)));
  if (part.outputs.size() == 1 || volume_between(whole, 0, axis) == 1) share_bytes(in, part);
}

void describe_slice(const Operands& in, Part& part) {
  const Shape& input = in.shape(0);
  const Shape& output = in.output(part).shape;
  const Shape& begin = in.op.begin;
  const Shape& step = in.op.step;
  require(begin.size() == input.size() && step.size() == input.size(),
          "it needs a beginning and a step for each axis");
  require(output.size() + std::count(step.begin(), step.end(), 0) == input.size(),
          "its output has the wrong number of axes");
  Propagator& propagator = part.propagators.emplace_back(input.size());
  std::int64_t offset = 0;
  bool contiguous = volume(output) > 0;
  bool several = false;  // Positions on some outer axis.
  for (int axis = 0, made = 0; axis < input.size(); ++axis) {
    const std::int64_t count = step[axis] == 0 ? 1 : output[made++];
    require(begin[axis] >= 0 && begin[axis] <= input[axis] && step[axis] >= -max_factor &&
                step[axis] <= max_factor,
            "its beginning or step on axis ", axis, " is out of range");
    const std::int64_t last = begin[axis] + (count - 1) * step[axis];
    require(count == 0 || (last >= 0 && std::max(begin[axis], last) < input[axis]),
            "it reads past the end of axis ", axis);
    if (step[axis] > 0) propagator[axis] = {made - 1, step[axis], 1, begin[axis], begin[axis]};
    contiguous = contiguous && (count == 1 || step[axis] == 1) && (!several || count == input[axis]);
    several = several || count > 1;
    offset = offset * input[axis] + begin[axis];
  }
  if (contiguous) share_bytes(in, part);
  if (part.sharing == Sharing::view) part.view_offset = offset * element_bytes(in.tensor(0).type);
}

/// Cuts both shapes into the shortest runs of axes with equal volumes. In each pair of runs, the outermost
/// input axis follows the outermost output axis, and the others are whole.
void describe_reshape(const Operands& in, Part& part) {
  const Shape& input = in.shape(0);
  const Shape& output = in.output(part).shape;
  if (volume(input) != volume(output)) {
    throw InputError("it cannot reshape ", to_string(input), " to ", to_string(output));
  }
  share_bytes(in, part);
  if (volume(input) == 0) return;
  Propagator& propagator = part.propagators.emplace_back(input.size());
  for (int i = 0, o = 0;;) {
    while (i < input.size() && input[i] == 1) ++i;
    while (o < output.size() && output[o] == 1) ++o;
    if (i == input.size()) break;
    const int read = i++;
    const int made = o++;
    std::int64_t read_inner = 1;
    std::int64_t made_inner = 1;
    while (input[read] * read_inner != output[made] * made_inner) {
      if (input[read] * read_inner < output[made] * made_inner) {
        read_inner *= input[i++];
      } else {
        if (output[o] > 1) part.whole_axes.push_back(o);
        made_inner *= output[o++];
      }
    }
    propagator[read] = lowest_terms({made, made_inner, read_inner, 0, made_inner - 1});
  }
}

Shape transpose_shape(const Operands& in) {
  in.marked_axes();
  require(in.op.axes.size() == in.rank(0), "its order must name each of ", in.rank(0), " axes");
  Shape shape;
  for (const int axis : in.op.axes) shape.push_back(in.shape(0)[axis]);
  return shape;
}

void describe_transpose(const Operands& in, Part& part) {
  Propagator& propagator = part.propagators.emplace_back(in.rank(0));
  PerAxis<int> long_axes;
  for (int made = 0; made < in.rank(0); ++made) {
    const int read = in.op.axes[made];
    propagator[read] = {made};
    if (in.shape(0)[read] > 1) long_axes.push_back(read);
  }
  if (std::is_sorted(long_axes.begin(), long_axes.end())) share_bytes(in, part);
}

Shape gather_shape(const Operands& in) {
  const int axis = in.only_axis();
  require(in.rank(0) + in.rank(1) - 1 <= max_rank, "its output has more than ", max_rank, " axes");
  Shape shape = in.shape(0);
  shape.insert(shape.erase(shape.begin() + axis), in.shape(1).begin(), in.shape(1).end());
  return shape;
}

void describe_gather(const Operands& in, Part& part) {
  const int axis = in.only_axis();
  Propagator table(in.rank(0));
  for (int i = 0; i < in.rank(0); ++i) {
    if (i != axis) table[i] = {i < axis ? i : i + in.rank(1) - 1};
  }
  Propagator indices;
  for (int i = 0; i < in.rank(1); ++i) indices.push_back({axis + i});
  part.propagators = {table, indices};
}

}  // namespace

const Rule pad_rule{1, 1, nullptr, describe_pad};
const Rule concat_rule{1, max_parts, concat_shape, describe_concat};
const Rule split_rule{1, 1, nullptr, describe_split};
const Rule slice_rule{1, 1, nullptr, describe_slice};
const Rule reshape_rule{1, 1, nullptr, describe_reshape};
const Rule transpose_rule{1, 1, transpose_shape, describe_transpose};
const Rule gather_rule{2, 2, gather_shape, describe_gather};

}  // namespace sluice::operators
