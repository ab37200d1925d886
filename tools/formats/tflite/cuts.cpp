// Translates the operators that cut pieces out of a tensor.

#include <bit>
#include <numeric>

#include "sluice/describe.h"
#include "tools/formats/tflite/call.h"

namespace sluice::tflite {
namespace {

using enum BuiltinOperator;

/// A slice that reads all of the first input, to be narrowed.
Translation whole_slice(const Call& call) {
  return {{.kind = Op::slice, .begin = Shape(call.rank(0), 0), .step = Shape(call.rank(0), 1)},
          {call.id(0)},
          {call.shape(0)}};
}

/// The slice that reads one position of an axis, and drops the axis.
Translation pick(const Call& call, int axis, std::int64_t position) {
  Translation result = whole_slice(call);
  result.op.begin[axis] = position;
  result.op.step[axis] = 0;
  result.shapes[0].erase(result.shapes[0].begin() + axis);
  return result;
}

Translation unpack(const Call& call) {
  const UnpackOptions* options = call.source.options_as_UnpackOptions();
  const int axis = axis_within(options == nullptr ? 0 : options->axis(), call.rank(0));
  Translation result{.inputs = {call.id(0)}};
  for (int i = 0; i < call.outputs.size(); ++i) {
    const Translation piece = pick(call, axis, i);
    result.shapes.push_back(piece.shapes[0]);
    result.slices.push_back(piece.op);
  }
  return result;
}

Translated split(const Call& call) {
  const int count = static_cast<int>(call.outputs.size());
  const int input = call.code == SPLIT ? 1 : 0;
  const std::optional<Integers> named = call.integers(call.code == SPLIT ? 0 : 2, 1);
  if (!named) return std::nullopt;
  const int axis = axis_within((*named)[0], call.rank(input));
  const std::int64_t extent = call.shape(input)[axis];
  std::optional<Integers> sizes =
      call.code == SPLIT ? Integers(count, extent / count) : call.integers(1, count);
  if (!sizes) return std::nullopt;
  if (const auto open = std::ranges::find(*sizes, -1); open != sizes->end()) {
    *open += extent - std::reduce(sizes->begin(), sizes->end());
  }
  Translation result{{.kind = Op::split, .axes = {axis}}, {call.id(input)}};
  for (const std::int64_t size : *sizes) result.shapes.emplace_back(call.shape(input))[axis] = size;
  return result;
}

Translated slice(const Call& call) {
  const std::optional<Integers> begin = call.integers(1, call.rank(0));
  const std::optional<Integers> size = call.integers(2, call.rank(0));
  if (!begin || !size) return std::nullopt;
  Shape shape = to_shape(*size);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == -1) shape[axis] = call.shape(0)[axis] - (*begin)[axis];
  }
  return Translation{
      {.kind = Op::slice, .begin = to_shape(*begin), .step = Shape(shape.size(), 1)}, {call.id(0)}, {shape}};
}

/// What a strided slice asks of one axis.
struct Cut {
  std::optional<std::int64_t> begin;
  std::optional<std::int64_t> end;
  std::int64_t step = 1;
  bool end_is_offset = false;
  bool dropped = false;
};

/// Adds the next axis to a slice. As in Python, negative positions count from the end, and a backward slice
/// may stop before 0.
void append_cut(const Cut& cut, const Shape& input, sluice::Operator& op, Integers& extents) {
  if (op.begin.size() == input.size()) throw InputError("it slices more than its ", input.size(), " axes");
  if (cut.step == 0) throw InputError("its stride on axis ", op.begin.size(), " is 0");
  const std::int64_t extent = input[op.begin.size()];
  const std::int64_t first = cut.step > 0 ? 0 : extent - 1;
  const std::int64_t past = cut.step > 0 ? extent : -1;
  const auto placed = [&](std::int64_t at) {
    return std::clamp(at < 0 ? at + extent : at, std::min(first, past), std::max(first, past));
  };
  const std::int64_t begin = cut.begin ? placed(*cut.begin) : first;
  const std::int64_t end = cut.end ? placed(*cut.end + (cut.end_is_offset ? begin : 0)) : past;
  op.begin.push_back(std::max<std::int64_t>(begin, 0));
  op.step.push_back(cut.dropped ? 0 : cut.step);
  if (!cut.dropped) extents.push_back(steps_between(begin, end, cut.step));
}

Translated strided_slice(const Call& call) {
  const StridedSliceOptions* options = call.source.options_as_StridedSliceOptions();
  const std::optional<Integers> begins = call.integers(1);
  if (options == nullptr || !begins || begins->size() > 2 * max_rank) return std::nullopt;
  const int given = static_cast<int>(begins->size());
  const std::optional<Integers> ends = call.integers(2, given);
  const std::optional<Integers> steps = call.integers(3, given);
  if (!ends || !steps) return std::nullopt;
  const Shape& input = call.shape(0);
  const unsigned added = options->new_axis_mask() & ~options->ellipsis_mask() & ((1U << given) - 1);
  sluice::Operator op{.kind = Op::slice};
  Integers extents;
  const auto skip_to = [&](int axis) {
    while (std::ssize(op.begin) < axis) append_cut({}, input, op, extents);
  };
  for (int i = 0; i < given; ++i) {
    const auto masked = [&](unsigned mask) { return (mask >> i & 1) != 0; };
    const auto unless = [&](unsigned mask, std::int64_t value) {
      return masked(mask) ? std::nullopt : std::optional(value);
    };
    if (masked(options->ellipsis_mask())) {
      skip_to(call.rank(0) - (given - i - 1 - std::popcount(added >> i)));
    } else if (masked(added)) {
      extents.push_back(1);
    } else {
      append_cut({unless(options->begin_mask(), (*begins)[i]), unless(options->end_mask(), (*ends)[i]),
                  (*steps)[i], options->offset(), masked(options->shrink_axis_mask())},
                 input, op, extents);
    }
  }
  skip_to(call.rank(0));
  const Shape shape = to_shape(extents);
  if (added == 0) return Translation{op, {call.id(0)}, {shape}};
  const bool forwards = std::ranges::none_of(op.step, [](std::int64_t step) { return step < 0; });
  if (forwards && volume(shape) == volume(input)) return reshape_to(call, shape);
  return Translation{.inputs = {call.id(0)}, .shapes = {shape}};
}

Translated reverse(const Call& call) {
  const std::optional<Integers> axes = call.integers(1);
  if (!axes) return std::nullopt;
  Translation result = whole_slice(call);
  for (const std::int64_t named : *axes) {
    const int axis = axis_within(named, call.rank(0));
    result.op.begin[axis] = std::max<std::int64_t>(call.shape(0)[axis] - 1, 0);
    result.op.step[axis] = -1;
  }
  return result;
}

/// A gather of evenly spaced constant positions is a slice, which need not hold its axis whole.
Translated gather_as_slice(const Call& call, int axis) {
  const std::optional<Integers> at = call.rank(1) <= 1 ? call.integers(1) : std::nullopt;
  if (!at || at->empty() || at->front() < 0 || at->back() >= call.shape(0)[axis]) return std::nullopt;
  if (call.rank(1) == 0) return pick(call, axis, at->front());
  const std::int64_t step = at->size() > 1 ? (*at)[1] - (*at)[0] : 1;
  const auto uneven = [&](std::int64_t a, std::int64_t b) { return b - a != step; };
  if (step < 1 || step > most_integers || std::ranges::adjacent_find(*at, uneven) != at->end())
    return std::nullopt;
  Translation result = whole_slice(call);
  result.op.begin[axis] = at->front();
  result.op.step[axis] = step;
  result.shapes[0][axis] = std::ssize(*at);
  return result;
}

Translated gather(const Call& call) {
  const GatherOptions* options = call.source.options_as_GatherOptions();
  if (options != nullptr && options->batch_dims() != 0) return std::nullopt;
  const int axis = axis_within(options == nullptr ? 0 : options->axis(), call.rank(0));
  if (Translated slice = gather_as_slice(call, axis)) return slice;
  return Translation{{.kind = Op::gather, .axes = {axis}}, {call.id(0), call.id(1)}};
}

/// The last axis of the indices picks among the table's first axes.
Translated gather_nd(const Call& call) {
  const Shape& table = call.shape(0);
  const Shape& indices = call.shape(1);
  if (indices.empty() || indices.back() > table.size()) throw InputError("its indices do not suit its table");
  Integers extents(indices.begin(), indices.end() - 1);
  Propagator rows(table.size());
  for (std::int64_t axis = indices.back(); axis < table.size(); ++axis) {
    rows[axis] = {static_cast<int>(extents.size())};
    extents.push_back(table[axis]);
  }
  Propagator picks = identity_propagator(call.rank(1));
  picks.back() = {};
  return Translation{
      .inputs = {call.id(0), call.id(1)}, .shapes = {to_shape(extents)}, .propagators = {rows, picks}};
}

Translated top_k(const Call& call) {
  const std::optional<Integers> count = call.integers(1, 1);
  if (!count) return std::nullopt;
  Shape shape = call.shape(0);
  shape[axis_within(-1, call.rank(0))] = (*count)[0];
  return Translation{.inputs = {call.id(0)}, .shapes = {shape, shape}};
}

}  // namespace

Translated translate_cut(const Call& call) {
  switch (call.code) {
    case UNPACK:
      return unpack(call);
    case SPLIT:
    case SPLIT_V:
      return split(call);
    case SLICE:
      return slice(call);
    case STRIDED_SLICE:
      return strided_slice(call);
    case REVERSE_V2:
      return reverse(call);
    case GATHER:
      return gather(call);
    case GATHER_ND:
      return gather_nd(call);
    case EMBEDDING_LOOKUP:
      return Translation{{.kind = Op::gather, .axes = {0}}, {call.id(1), call.id(0)}};
    case TOPK_V2:
      return top_k(call);
    default:
      return std::nullopt;
  }
}

}  // namespace sluice::tflite
