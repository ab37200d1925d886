// Translates the operators that only move elements.

#include <cstring>

#include "sluice/describe.h"
#include "tools/formats/tflite/call.h"

namespace sluice::tflite {
namespace {

using enum BuiltinOperator;

constexpr std::int64_t max_block = 1024;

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
  if (const auto open = std::ranges::find(*extents, -1); open != extents->end()) {
    *open = 1;
    *open = volume(call.shape(0)) / std::max<std::int64_t>(volume(to_shape(*extents)), 1);
  }
  return reshape_to(call, to_shape(*extents));
}

Translation squeeze(const Call& call) {
  const SqueezeOptions* options = call.source.options_as_SqueezeOptions();
  const int named = options == nullptr ? 0 : std::min(size_of(options->squeeze_dims()), max_rank);
  PerAxis<bool> dropped(call.rank(0), named == 0);
  for (int i = 0; i < named; ++i) dropped[axis_within(options->squeeze_dims()->Get(i), call.rank(0))] = true;
  Shape shape;
  for (int axis = 0; axis < call.rank(0); ++axis) {
    if (!dropped[axis] || call.shape(0)[axis] != 1) shape.push_back(call.shape(0)[axis]);
  }
  return reshape_to(call, shape);
}

Translated expand_dims(const Call& call) {
  const std::optional<Integers> axis = call.integers(1, 1);
  if (!axis) return std::nullopt;
  return reshape_to(call, with_axis(call.shape(0), axis_within((*axis)[0], call.rank(0) + 1), 1));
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
  const int axis = axis_within(options == nullptr ? 0 : options->axis(), call.rank(0));
  if (options != nullptr && options->activation() != Activation::NONE) return std::nullopt;
  Translation result{{.kind = Op::concat, .axes = {axis}}};
  for (int i = 0; i < call.inputs.size(); ++i) result.inputs.push_back(call.id(i));
  return result;
}

/// Reads an input of this rank for an output that has one more axis.
Propagator around_new_axis(int rank, int axis) {
  Propagator propagator;
  for (int i = 0; i < rank; ++i) propagator.push_back({i < axis ? i : i + 1});
  return propagator;
}

Translation pack(const Call& call) {
  const PackOptions* options = call.source.options_as_PackOptions();
  const int axis = axis_within(options == nullptr ? 0 : options->axis(), call.rank(0) + 1);
  const Shape shape = with_axis(call.shape(0), axis, std::ssize(call.inputs));
  if (call.inputs.size() == 1) return reshape_to(call, shape);
  Translation result{.shapes = {shape}};
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (call.shape(i) != call.shape(0)) throw InputError("its inputs differ in shape");
    result.inputs.push_back(call.id(i));
    result.propagators.push_back(around_new_axis(call.rank(0), axis));
  }
  return result;
}

Translated transpose(const Call& call) {
  const std::optional<Integers> order = call.integers(1, call.rank(0));
  if (!order) return std::nullopt;
  Translation result{{.kind = Op::transpose}, {call.id(0)}};
  for (const std::int64_t axis : *order) result.op.axes.push_back(axis_within(axis, call.rank(0)));
  return result;
}

template <class Table>
Translated move_blocks(const Call& call, const Table* options) {
  const std::int64_t block = options == nullptr ? 0 : options->block_size();
  const Shape& image = call.shape(0);
  if (block < 1 || block > max_block || image.size() != 4) return std::nullopt;
  const bool spread = call.code == DEPTH_TO_SPACE;
  const auto along = [&](int axis) {
    return spread ? AxisMap{axis, 1, block} : AxisMap::window(axis, block, block);
  };
  const Shape shape = spread ? Shape{image[0], image[1] * block, image[2] * block, image[3] / (block * block)}
                             : Shape{image[0], image[1] / block, image[2] / block, image[3] * block * block};
  return Translation{
      .inputs = {call.id(0)}, .shapes = {shape}, .propagators = {{{0}, along(1), along(2), {}}}};
}

/// Converters wrap a dilated convolution in these two, which deal positions out to batches and back.
Translated move_batches(const Call& call) {
  const std::optional<Integers> blocks = call.integers(1);
  if (!blocks || blocks->size() >= call.rank(0)) return std::nullopt;
  const std::optional<Integers> edges = call.integers(2, 2 * static_cast<int>(blocks->size()));
  if (!edges) return std::nullopt;
  Shape shape = call.shape(0);
  Propagator propagator = identity_propagator(call.rank(0));
  propagator[0] = {};
  for (int axis = 1; axis <= blocks->size(); ++axis) {
    const std::int64_t block = (*blocks)[axis - 1];
    const std::int64_t before = (*edges)[2 * axis - 2];
    const std::int64_t after = (*edges)[2 * axis - 1];
    if (block < 1 || block > max_block || std::min(before, after) < 0) return std::nullopt;
    const bool deals = call.code == SPACE_TO_BATCH_ND;
    shape[0] = deals ? volume({shape[0], block}) : shape[0] / block;
    shape[axis] = deals ? (shape[axis] + before + after) / block : shape[axis] * block - before - after;
    propagator[axis] =
        deals ? AxisMap::window(axis, block, block, 1, before) : AxisMap{axis, 1, block, before, before};
  }
  return Translation{.inputs = {call.id(0)}, .shapes = {shape}, .propagators = {propagator}};
}

Translated one_hot(const Call& call) {
  const std::optional<Integers> depth = call.integers(1, 1);
  if (!depth) return std::nullopt;
  const OneHotOptions* options = call.source.options_as_OneHotOptions();
  const int axis = axis_within(options == nullptr ? 0 : options->axis(), call.rank(0) + 1);
  return Translation{.inputs = {call.id(0), call.id(2), call.id(3)},
                     .shapes = {with_axis(call.shape(0), axis, (*depth)[0])},
                     .propagators = {around_new_axis(call.rank(0), axis), Propagator(call.rank(2)),
                                     Propagator(call.rank(3))}};
}

/// How a cache of keys and values takes a new token. Where the update lands is known only as it runs.
Translation update_slice(const Call& call) {
  return {
      .inputs = {call.id(0), call.id(1), call.id(2)},
      .shapes = {call.shape(0)},
      .propagators = {identity_propagator(call.rank(0)), Propagator(call.rank(1)), Propagator(call.rank(2))},
      .in_place = call.shape(2) != call.shape(0)};
}

Translation listing(const Call& call, const Shape& values) {
  return {.inputs = call.given_inputs(),
          .shapes = {Shape{std::ssize(values)}},
          .values = Integers(values.begin(), values.end())};
}

Translated broadcast_arguments(const Call& call) {
  const std::optional<Integers> left = call.integers(0);
  const std::optional<Integers> right = call.integers(1);
  return left && right ? Translated(listing(call, broadcast(to_shape(*left), to_shape(*right))))
                       : std::nullopt;
}

Translated range(const Call& call) {
  const std::optional<Integers> start = call.integers(0, 1);
  const std::optional<Integers> limit = call.integers(1, 1);
  const std::optional<Integers> delta = call.integers(2, 1);
  if (!start || !limit || !delta || (*delta)[0] == 0) return std::nullopt;
  const std::int64_t count = steps_between((*start)[0], (*limit)[0], (*delta)[0]);
  Translation result{.inputs = call.given_inputs(), .shapes = {Shape{count}}};
  if (count > most_integers) return result;
  result.values.emplace();
  for (std::int64_t i = 0; i < count; ++i) result.values->push_back((*start)[0] + i * (*delta)[0]);
  return result;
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

Translated translate_movement(const Call& call) {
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
    case TRANSPOSE:
      return transpose(call);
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
      return listing(call, call.shape(0));
    case RANK:
      return Translation{
          .inputs = {call.id(0)}, .shapes = std::vector<Shape>(1), .values = Integers{call.rank(0)}};
    case BROADCAST_ARGS:
      return broadcast_arguments(call);
    case RANGE:
      return range(call);
    case SPACE_TO_BATCH_ND:
    case BATCH_TO_SPACE_ND:
      return move_batches(call);
    case ONE_HOT:
      return one_hot(call);
    case DYNAMIC_UPDATE_SLICE:
      return update_slice(call);
    default:
      return translate_cut(call);
  }
}

}  // namespace sluice::tflite
