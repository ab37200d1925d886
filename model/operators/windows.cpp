// Operators that move a window over the height and width of an image.

#include <bit>
#include <cmath>

#include "model/operators/operands.h"

namespace sluice {
namespace operators {
namespace {

constexpr int channel_axis = 3;
constexpr int reduction_axis = 4;

std::int64_t span_of(const Window& window, int i) { return (window.kernel[i] - 1) * window.dilation[i] + 1; }

void check_window(const Window& window, const Shape& image) {
  require(image.size() == 4, "its input has ", image.size(), " axes, but an NHWC image has 4");
  for (const auto& values : {window.kernel, window.stride, window.dilation}) {
    for (const std::int64_t value : values) {
      require(value >= 1 && value <= max_factor, "kernel, stride and dilation must be from 1 to ", max_factor,
              ", not ", value);
    }
  }
  for (const std::int64_t padding : window.padding) {
    require(padding >= -max_factor && padding <= max_factor, "the padding ", padding, " is out of range");
  }
}

/// Gives the weights' shape.
const Shape& check_weights(const Operands& in) {
  check_window(in.op.window, in.shape(0));
  const Shape& weights = in.shape(1);
  const auto [height, width] = in.op.window.kernel;
  require(weights.size() == 4 && weights[1] == height && weights[2] == width,
          "its weights are not those of a ", height, "x", width, " kernel");
  return weights;
}

Shape slid_shape(const Operands& in, std::int64_t channels) {
  const Window& window = in.op.window;
  Shape shape = in.shape(0);
  for (int i = 0; i < 2; ++i) {
    require(window.padding[i] >= 0 && window.padding[i + 2] >= 0, "its padding is negative");
    const std::int64_t padded = shape[i + 1] + window.padding[i] + window.padding[i + 2];
    require(padded >= span_of(window, i), "its window of ", span_of(window, i), " is larger than the ",
            padded, " positions on axis ", i + 1);
    shape[i + 1] = (padded - span_of(window, i)) / window.stride[i] + 1;
  }
  shape[channel_axis] = channels;
  return shape;
}

Propagator slide(const Window& window, const AxisMap& channels) {
  const auto along = [&](int i) {
    return AxisMap::window(i + 1, window.kernel[i], window.stride[i], window.dilation[i], window.padding[i]);
  };
  return {{0}, along(0), along(1), channels};
}

/// Weights and bias follow the output's channels.
void describe_weights(const Operands& in, int weight_axis, Part& part) {
  part.propagators.emplace_back(4)[weight_axis] = {channel_axis};
  describe_bias(in, in.shape(1)[weight_axis], channel_axis, part);
}

/// The input channels of a group, where a map can say which they are.
AxisMap group_channels(std::int64_t inputs_per_group, std::int64_t outputs_per_group) {
  if (inputs_per_group > 1 && outputs_per_group > 1) return {};
  return lowest_terms({channel_axis, inputs_per_group, outputs_per_group, 0, inputs_per_group - 1});
}

Shape convolution_shape(const Operands& in) {
  const Shape& weights = check_weights(in);
  const std::int64_t groups = in.op.groups;
  const std::int64_t channels = in.shape(0)[channel_axis];
  require(groups >= 1 && weights[0] % groups == 0 && channels % groups == 0, groups,
          " groups do not divide its channels");
  require(weights[3] == channels / groups, "its weights read ", weights[3], " channels, but its input has ",
          channels / groups, groups > 1 ? " in each group" : "");
  return slid_shape(in, weights[0]);
}

void describe_convolution(const Operands& in, Part& part) {
  const Shape& weights = in.shape(1);
  const std::int64_t groups = in.op.groups;
  const AxisMap channels = groups == 1 ? AxisMap{} : group_channels(weights[3], weights[0] / groups);
  part.propagators.push_back(slide(in.op.window, channels));
  describe_weights(in, 0, part);
  // A pointwise convolution can take its input a few channels at a time, as a fully connected layer can.
  if (groups == 1 && weights[1] * weights[2] == 1 && weights[3] > 1) {
    part.reduction = {weights[3], accumulator_bytes(in.tensor(0))};
    part.propagators[0][channel_axis] = part.propagators[1][3] = {reduction_axis};
  }
}

Shape depthwise_shape(const Operands& in) {
  const Shape& weights = check_weights(in);
  const std::int64_t channels = in.shape(0)[channel_axis];
  require(weights[0] == 1 && channels > 0 && weights[3] % channels == 0,
          "its weights do not suit an input of ", channels, " channels");
  return slid_shape(in, weights[3]);
}

void describe_depthwise(const Operands& in, Part& part) {
  const std::int64_t multiplier = in.shape(1)[3] / in.shape(0)[channel_axis];
  part.propagators.push_back(slide(in.op.window, group_channels(1, multiplier)));
  describe_weights(in, 3, part);
  // With one tap, it scales and shifts each element.
  if (in.op.window == Window{} && multiplier == 1 && in.tensor(0).type == in.output(part).type) {
    part.sharing = Sharing::in_place;
  }
}

Shape transposed_shape(const Operands& in) {
  const Shape& weights = check_weights(in);
  const Window& window = in.op.window;
  Shape shape = in.shape(0);
  require(in.op.groups == 1, "a transposed convolution cannot have groups");
  require(weights[3] == shape[channel_axis], "its weights read ", weights[3], " channels, but its input has ",
          shape[channel_axis]);
  for (int i = 0; i < 2; ++i) {
    const std::int64_t full = (shape[i + 1] - 1) * window.stride[i] + span_of(window, i);
    shape[i + 1] = full - window.padding[i] - window.padding[i + 2];
    require(shape[i + 1] >= 1, "its padding leaves nothing of axis ", i + 1);
  }
  shape[channel_axis] = weights[0];
  return shape;
}

void describe_transposed(const Operands& in, Part& part) {
  const Window& window = in.op.window;
  // Input position p reaches the outputs from p * stride - padding on. Where the kernel is shorter than the
  // stride, an output that nothing reaches is given the position before it, so that no stripe is empty.
  const auto along = [&](int i) {
    const std::int64_t overlap = std::max<std::int64_t>(span_of(window, i) - window.stride[i], 0);
    return AxisMap{i + 1, 1, window.stride[i], window.padding[i] - overlap, window.padding[i]};
  };
  part.propagators.push_back({{0}, along(0), along(1), {}});
  describe_weights(in, 0, part);
}

Shape pool_shape(const Operands& in) {
  check_window(in.op.window, in.shape(0));
  return slid_shape(in, in.shape(0)[channel_axis]);
}

void describe_pool(const Operands& in, Part& part) {
  const Window& window = in.op.window;
  const Shape& image = in.shape(0);
  const bool global = window.kernel == std::array{image[1], image[2]} && window.padding == Window{}.padding;
  if (!global || image[1] * image[2] == 1) {
    part.propagators.push_back(slide(window, {channel_axis}));
    return;
  }
  const int streamed = image[1] > 1 ? 1 : 2;
  const Tensor& input = in.tensor(0);
  part.reduction = {image[streamed],
                    in.op.kind == Op::max_pool ? element_bytes(input.type) : accumulator_bytes(input)};
  part.propagators.push_back({{0}, {}, {}, {channel_axis}});
  part.propagators[0][streamed] = {reduction_axis};
}

/// One axis of a resize.
struct Resampling {
  std::int64_t from;
  std::int64_t to;
  Sampling sampling;
  bool bilinear;

  /// The positions that exact arithmetic reads.
  AxisMap exact(int axis) const {
    AxisMap map{axis, 2 * from, 2 * to};
    if (sampling == Sampling::align_corners && to > 1) map = {axis, 2 * (from - 1), 2 * (to - 1)};
    if (sampling == Sampling::half_pixel) map.first = bilinear ? from - to : from;
    if (sampling == Sampling::align_corners && !bilinear) map.first = map.divisor / 2;
    map.last = bilinear ? map.first + map.divisor - 1 : map.first;
    return map;
  }

  /// The positions that a kernel in single precision reads.
  Range in_floats(const AxisMap& map, std::int64_t position) const {
    const float half = sampling == Sampling::half_pixel ? 0.5F : 0;
    const float scale = static_cast<float>(map.scale) / static_cast<float>(map.divisor);
    const float at = (static_cast<float>(position) + half) * scale;
    if (bilinear) return {std::llround(std::floor(at - half)), std::llround(std::ceil(at - half)) + 1};
    const std::int64_t nearest = std::llround(sampling == Sampling::align_corners ? at : std::floor(at));
    return {nearest, nearest + 1};
  }

  /// The positions that TensorFlow Lite's integer bilinear kernel reads. Its scale has ten fraction bits.
  Range in_fixed_point(const AxisMap& map, std::int64_t position) const {
    const std::int64_t scale = (1024 * (map.scale / 2) + map.divisor / 4) / (map.divisor / 2);
    const std::int64_t at = position * scale + (sampling == Sampling::half_pixel ? scale / 2 - 512 : 0);
    return {floor_div(at, 1024), ceil_div(at, 1024) + 1};
  }

  /// The exact map, widened wherever a kernel's rounding reaches further.
  AxisMap map(int axis, bool integers) const {
    constexpr std::int64_t longest_checked = 1 << 16;
    AxisMap map = exact(axis);
    const AxisMap lowest = lowest_terms(map);
    if (lowest.axis == AxisMap::whole || std::max(from, to) > max_factor) return {};
    if (lowest.divisor <= 512 && std::has_single_bit<std::uint64_t>(lowest.divisor)) return lowest;
    if (to > longest_checked) return {};
    for (std::int64_t position = 0; position < to; ++position) {
      const Range read = integers && bilinear ? in_fixed_point(map, position) : in_floats(map, position);
      const std::int64_t low = std::clamp<std::int64_t>(read.begin, 0, from - 1);
      const std::int64_t high = std::clamp<std::int64_t>(read.end - 1, 0, from - 1);
      map.first = std::min(map.first, (low + 1) * map.divisor - 1 - position * map.scale);
      map.last = std::max(map.last, high * map.divisor - position * map.scale);
    }
    return lowest_terms(map);
  }
};

void describe_resize(const Operands& in, Part& part) {
  const Shape& from = in.shape(0);
  const Shape& to = in.output(part).shape;
  require(from.size() == 4 && to.size() == 4 && from[0] == to[0] && from[channel_axis] == to[channel_axis],
          "a resize may change only the height and width of an NHWC image");
  const bool integers = in.tensor(0).type == DataType::int8 || in.tensor(0).type == DataType::int16;
  const auto along = [&](int axis) {
    require(from[axis] > 0 && to[axis] > 0, "it cannot resize an empty image");
    const Resampling resampling{from[axis], to[axis], in.op.sampling, in.op.kind == Op::resize_bilinear};
    return resampling.map(axis, integers);
  };
  part.propagators.push_back({{0}, along(1), along(2), {channel_axis}});
}

}  // namespace

const Rule convolution_rule{2, 3, convolution_shape, describe_convolution};
const Rule depthwise_rule{2, 3, depthwise_shape, describe_depthwise};
const Rule transposed_rule{2, 3, transposed_shape, describe_transposed};
const Rule pool_rule{1, 1, pool_shape, describe_pool};
const Rule resize_rule{1, 1, nullptr, describe_resize};

}  // namespace operators

Window same_padding(Window window, const Shape& image) {
  operators::check_window(window, image);
  for (int i = 0; i < 2; ++i) {
    const std::int64_t last_start = floor_mod(image[i + 1] - 1, window.stride[i]);
    const std::int64_t total = std::max<std::int64_t>(operators::span_of(window, i) - 1 - last_start, 0);
    window.padding[i] = total / 2;
    window.padding[i + 2] = total - total / 2;
  }
  return window;
}

Window same_transposed_padding(const Window& window) {
  // The padding of the convolution that this one undoes. It depends only on size modulo stride.
  const auto [height, width] = window.stride;
  operators::check_window(window, {1, 1, 1, 1});
  return padded_to_fit(same_padding(window, {1, height, width, 1}), {1, 1, 1, 1}, height, width);
}

Window padded_to_fit(Window window, const Shape& image, std::int64_t height, std::int64_t width) {
  operators::check_window(window, image);
  for (int i = 0; i < 2; ++i) {
    const std::int64_t size = i == 0 ? height : width;
    operators::require(std::min(size, image[i + 1]) >= 1 && std::max(size, image[i + 1]) <= max_extent,
                       "the size of axis ", i + 1, " is out of range");
    const std::int64_t full = (image[i + 1] - 1) * window.stride[i] + operators::span_of(window, i);
    window.padding[i + 2] = full - window.padding[i] - size;
  }
  return window;
}

}  // namespace sluice
