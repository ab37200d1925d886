// Translates the operators that only move elements.

#include <cstring>
#include <numeric>

#include "sluice/describe.h"
#include "tools/formats/tflite/call.h"

namespace sluice::tflite {
namespace {

using enum BuiltinOperator;
using Translated = std::optional<Translation>;

Translation reshape_to(const Call& call, const Shape& shape) {
  return {{.kind = Op::reshape}, {call.id(0)}, std::vector<Shape>{shape}};
}

Shape with_axis(const Shape& shape, int axis, std::int64_t extent) {
  Integers extents(shape.begin(), shape.end());
  extents.insert(extents.begin() + axis, extent);
  return to_shape(extents);
}

/// Replaces a -1 among the sizes by what `rest` makes of the others.
template <class Rest>
void fill_in(Integers& sizes, Rest rest) {
  const auto open = std::find(sizes.begin(), sizes.end(), -1);
  if (open == sizes.end()) return;
  Integers others(sizes.begin(), open);
  others.insert(others.end(), open + 1, sizes.end());
  *open = rest(others);
}

Translation reshape(const Call& call) {
  const ReshapeOptions* options = call.source.options_as_ReshapeOptions();
  std::optional<Integers> extents;
  if (call.has(1) && call.rank(1) == 1) {
    extents = call.integers(1);
  } else if (options != nullptr && size_of(options->new_shape()) > 0 &&
             size_of(options->new_shape()) <= max_rank) {
    extents.emplace(options->new_shape()->begin(), options->new_shape()->end());
    if (*extents == Integers{0}) extents->clear();  // How old converters wrote a scalar.
  }
  if (!extents) return reshape_to(call, call.graph.tensors[call.outputs[0]].shape);
  fill_in(*extents, [&](const Integers& others) {
    return volume(call.shape(0)) / std::max<std::int64_t>(volume(to_shape(others)), 1);
  });
  return reshape_to(call, to_shape(*extents));
}

Translation squeeze(const Call& call) {
  const SqueezeOptions* options = call.source.options_as_SqueezeOptions();
  const int named = options == nullptr ? 0 : std::min(size_of(options->squeeze_dims()), max_rank);
  PerAxis<bool> dropped(call.rank(0), named == 0);
  for (int i = 0; i < named; ++i) dropped[checked_axis(options->squeeze_dims()->Get(i), call.rank(0))] = true;
  Shape shape;
  for (int axis = 0; axis < call.rank(0); ++axis) {
    if (!dropped[axis] || call.shape(0)[axis] != 1) shape.push_back(call.shape(0)[axis]);
  }
  return reshape_to(call, shape);
}

Translated expand_dims(const Call& call) {
  const std::optional<Integers> axis = call.integers(1, 1);
  if (!axis) return std::nullopt;
  return reshape_to(call, with_axis(call.shape(0), checked_axis((*axis)[0], call.rank(0) + 1), 1));
}

/// The real value of a constant with one element.
std::optional<float> real_value(const sluice::Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.contents.bytes;
  if (bytes.empty() || tensor.role != Role::constant) return std::nullopt;
  if (tensor.type == DataType::float32) {
    float value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  const sluice::Quantization& quantization = tensor.quantization;
  if (element_bytes(tensor.type) != 1 || quantization.scales.size() != 1) return std::nullopt;
  const int stored =
      tensor.type == DataType::int8 ? std::to_integer<std::int8_t>(bytes[0]) : std::to_integer<int>(bytes[0]);
  return quantization.scales[0] *
         (static_cast<float>(stored) - static_cast<float>(quantization.zero_points[0]));
}

Translated pad(const Call& call) {
  const std::optional<Integers> amounts = call.integers(1, 2 * call.rank(0));
  if (!amounts) return std::nullopt;
  Translation result{{.kind = Op::pad}, {call.id(0)}, {call.shape(0)}};
  Propagator mirrored;
  for (int axis = 0; axis < call.rank(0); ++axis) {
    const std::int64_t before = (*amounts)[2 * axis];
    const std::int64_t after = (*amounts)[2 * axis + 1];
    if (before < 0 || after < 0) throw InputError("the padding of axis ", axis, " is negative");
    result.op.begin.push_back(before);
    result.shapes[0][axis] += before + after;
    // A position in the padding reads one as far inside the edge.
    mirrored.push_back({axis, 1, 1, -before - 2 * after, before});
  }
  if (call.code == MIRROR_PAD)
    return Translation{.inputs = result.inputs, .shapes = result.shapes, .propagators = {mirrored}};
  if (!call.has(2)) return result;
  const std::optional<float> value = real_value(call.tensor(2));
  if (!value) return Translation{.inputs = {call.id(0), call.id(2)}, .shapes = result.shapes};
  result.op.alpha = *value;
  return result;
}

Translated concat(const Call& call) {
  const ConcatenationOptions* options = call.source.options_as_ConcatenationOptions();
  const int axis = checked_axis(options == nullptr ? 0 : options->axis(), call.rank(0));
  if (options != nullptr && options->activation() != Activation::NONE) return std::nullopt;
  Translation result{{.kind = Op::concat, .axes = {axis}}};
  for (int i = 0; i < call.inputs.size(); ++i) result.inputs.push_back(call.id(i));
  return result;
}

Translation pack(const Call& call) {
  const PackOptions* options = call.source.options_as_PackOptions();
  const int axis = checked_axis(options == nullptr ? 0 : options->axis(), call.rank(0) + 1);
  const Shape shape = with_axis(call.shape(0), axis, std::ssize(call.inputs));
  if (call.inputs.size() == 1) return reshape_to(call, shape);
  Propagator propagator;
  for (int i = 0; i < call.rank(0); ++i) propagator.push_back({i < axis ? i : i + 1});
  Translation result{.shapes = {shape}};
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (call.shape(i) != call.shape(0)) throw InputError("its inputs differ in shape");
    result.inputs.push_back(call.id(i));
    result.propagators.push_back(propagator);
  }
  return result;
}

Translation unpack(const Call& call) {
  const UnpackOptions* options = call.source.options_as_UnpackOptions();
  Shape shape = call.shape(0);
  shape.erase(shape.begin() + checked_axis(options == nullptr ? 0 : options->axis(), call.rank(0)));
  if (call.outputs.size() == 1) return reshape_to(call, shape);
  return {.inputs = {call.id(0)}, .shapes = std::vector(call.outputs.size(), shape)};
}

Translated split(const Call& call) {
  const int count = static_cast<int>(call.outputs.size());
  const int input = call.code == SPLIT ? 1 : 0;
  const std::optional<Integers> named = call.integers(call.code == SPLIT ? 0 : 2, 1);
  if (!named) return std::nullopt;
  const int axis = checked_axis((*named)[0], call.rank(input));
  const std::int64_t extent = call.shape(input)[axis];
  std::optional<Integers> sizes =
      call.code == SPLIT ? Integers(count, extent / count) : call.integers(1, count);
  if (!sizes) return std::nullopt;
  fill_in(*sizes, [&](const Integers& others) { return extent - std::reduce(others.begin(), others.end()); });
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

Translated strided_slice(const Call& call) {
  const StridedSliceOptions* options = call.source.options_as_StridedSliceOptions();
  const int given = static_cast<int>(std::min<std::int64_t>(volume(call.shape(1)), call.rank(0)));
  if (options == nullptr || options->ellipsis_mask() != 0 || options->new_axis_mask() != 0)
    return std::nullopt;
  const std::optional<Integers> begins = call.integers(1, given);
  const std::optional<Integers> ends = call.integers(2, given);
  const std::optional<Integers> steps = call.integers(3, given);
  if (!begins || !ends || !steps) return std::nullopt;
  sluice::Operator op{.kind = Op::slice};
  Shape shape;
  for (int axis = 0; axis < call.rank(0); ++axis) {
    const auto masked = [&](int mask) { return (mask >> axis & 1) != 0; };
    const std::int64_t extent = call.shape(0)[axis];
    const std::int64_t step = axis < given ? (*steps)[axis] : 1;
    if (step == 0) throw InputError("its stride on axis ", axis, " is 0");
    // As in Python: negative positions count from the end, and a backward slice may stop before 0.
    const std::int64_t first = step > 0 ? 0 : extent - 1;
    const std::int64_t past = step > 0 ? extent : -1;
    const auto placed = [&](std::int64_t at) {
      return std::clamp(at < 0 ? at + extent : at, std::min(first, past), std::max(first, past));
    };
    const std::int64_t begin =
        axis >= given || masked(options->begin_mask()) ? first : placed((*begins)[axis]);
    const std::int64_t end = axis >= given || masked(options->end_mask())
                                 ? past
                                 : placed((*ends)[axis] + (options->offset() ? begin : 0));
    const bool dropped = masked(options->shrink_axis_mask());
    op.begin.push_back(std::max<std::int64_t>(begin, 0));
    op.step.push_back(dropped ? 0 : step);
    if (!dropped)
      shape.push_back(
          std::max<std::int64_t>(ceil_div(step > 0 ? end - begin : begin - end, std::abs(step)), 0));
  }
  return Translation{op, {call.id(0)}, {shape}};
}

Translated transpose(const Call& call) {
  const std::optional<Integers> order = call.integers(1, call.rank(0));
  if (!order) return std::nullopt;
  Translation result{{.kind = Op::transpose}, {call.id(0)}};
  for (const std::int64_t axis : *order) result.op.axes.push_back(checked_axis(axis, call.rank(0)));
  return result;
}

Translated gather(const Call& call) {
  const GatherOptions* options = call.source.options_as_GatherOptions();
  if (options != nullptr && options->batch_dims() != 0) return std::nullopt;
  const int axis = checked_axis(options == nullptr ? 0 : options->axis(), call.rank(0));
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

template <class Table>
Translated move_blocks(const Call& call, const Table* options) {
  const std::int64_t block = options == nullptr ? 0 : options->block_size();
  const Shape& image = call.shape(0);
  if (block < 1 || block > 1024 || image.size() != 4) return std::nullopt;
  const bool spread = call.code == DEPTH_TO_SPACE;
  const auto along = [&](int axis) {
    return spread ? AxisMap{axis, 1, block} : AxisMap::window(axis, block, block);
  };
  const Shape shape = spread ? Shape{image[0], image[1] * block, image[2] * block, image[3] / (block * block)}
                             : Shape{image[0], image[1] / block, image[2] / block, image[3] * block * block};
  return Translation{
      .inputs = {call.id(0)}, .shapes = {shape}, .propagators = {{{0}, along(1), along(2), {}}}};
}

Translated tile(const Call& call) {
  const std::optional<Integers> repeats = call.integers(1, call.rank(0));
  if (!repeats) return std::nullopt;
  Translation result{.inputs = {call.id(0)}, .shapes = {call.shape(0)}};
  Propagator& propagator = result.propagators.emplace_back(identity_propagator(call.rank(0)));
  for (int axis = 0; axis < call.rank(0); ++axis) {
    result.shapes[0][axis] = volume({call.shape(0)[axis], (*repeats)[axis]});
    if ((*repeats)[axis] != 1) propagator[axis] = {};
  }
  return result;
}

/// Spreads one input over the shape that another gives.
Translated spread(const Call& call, int input, int size) {
  const std::optional<Integers> extents = call.integers(size);
  if (!extents) return std::nullopt;
  return Translation{.inputs = {call.id(input)}, .shapes = {to_shape(*extents)}, .elementwise = true};
}

}  // namespace

std::optional<Translation> translate_movement(const Call& call) {
  switch (call.code) {
    case RESHAPE:
      return reshape(call);
    case SQUEEZE:
      return squeeze(call);
    case EXPAND_DIMS:
      return expand_dims(call);
    case PAD:
    case PADV2:
    case MIRROR_PAD:
      return pad(call);
    case CONCATENATION:
      return concat(call);
    case PACK:
      return pack(call);
    case UNPACK:
      return unpack(call);
    case SPLIT:
    case SPLIT_V:
      return split(call);
    case SLICE:
      return slice(call);
    case STRIDED_SLICE:
      return strided_slice(call);
    case TRANSPOSE:
      return transpose(call);
    case GATHER:
      return gather(call);
    case GATHER_ND:
      return gather_nd(call);
    case EMBEDDING_LOOKUP:
      return Translation{{.kind = Op::gather, .axes = {0}}, {call.id(1), call.id(0)}};
    case DEPTH_TO_SPACE:
      return move_blocks(call, call.source.options_as_DepthToSpaceOptions());
    case SPACE_TO_DEPTH:
      return move_blocks(call, call.source.options_as_SpaceToDepthOptions());
    case TILE:
      return tile(call);
    case BROADCAST_TO:
      return spread(call, 0, 1);
    case FILL:
      return spread(call, 1, 0);
    case SHAPE:
      return Translation{.inputs = {call.id(0)}, .shapes = {Shape{call.rank(0)}}};
    default:
      return std::nullopt;
  }
}

}  // namespace sluice::tflite
