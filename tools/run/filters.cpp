// Convolutions, fully connected layers and matrix products.

#include <cmath>

#include "tools/run/numbers.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

/// [O][K] weights as [O / SL_PANEL][K][SL_PANEL]; see family_float.c.
std::vector<float> panels(const Tensor& weights) {
  const std::vector<float> rows = real_values(weights);
  const std::int64_t count = weights.shape[0];
  const std::int64_t length = count > 0 ? std::ssize(rows) / count : 0;
  const std::int64_t width = std::clamp<std::int64_t>(count, 1, SL_PANEL);
  std::vector<float> packed(round_up(count, width) * length + SL_PANEL);
  for (std::int64_t first = 0; first < count; first += width) {
    for (std::int64_t k = 0; k < length; ++k) {
      for (std::int64_t lane = 0; lane < std::min(width, count - first); ++lane) {
        packed[first * length + k * width + lane] = rows[(first + lane) * length + k];
      }
    }
  }
  return packed;
}

void set_integer_weights(Kernel& kernel, sl_filter_params& filter, const Tensor& weights) {
  require(weights.type == DataType::int8 || weights.type == DataType::uint8,
          "there is no kernel for weights of ", to_string(weights.type));
  const auto& zero_points = weights.quantization.zero_points;
  require(
      std::adjacent_find(zero_points.begin(), zero_points.end(), std::not_equal_to{}) == zero_points.end(),
      "its weights' zero points differ");
  const std::int64_t zero = zero_points.empty() ? 0 : zero_points[0];
  const int middle = weights.type == DataType::uint8 ? 128 : 0;
  require(zero >= middle + INT8_MIN && zero <= middle + INT8_MAX, "a zero point is out of range");
  filter.weight_zero_point = static_cast<std::int32_t>(zero - middle);
  if (weights.type == DataType::int8) {
    kernel.tables.push_back({"weights", DataType::int8, weights.contents});
    filter.weights = weights.contents.bytes.data();
    return;
  }
  std::vector<std::int8_t> values(weights.contents.bytes.size());
  std::ranges::transform(weights.contents.bytes, values.begin(), [](std::byte stored) {
    return static_cast<std::int8_t>(std::to_integer<int>(stored) - 128);
  });
  filter.weights = kernel.keep("weights", DataType::int8, std::move(values));
}

template <class Sum>
const void* integer_bias(Kernel& kernel, const Tensor& bias, DataType type) {
  require(bias.type == DataType::int32 || bias.type == type, "there is no kernel for a bias of ",
          to_string(bias.type));
  constexpr double largest = 0x1p47;
  std::vector<Sum> values(volume(bias.shape));
  for (std::int64_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<Sum>(std::clamp(element(bias, i), -largest, largest));
  }
  return kernel.keep("bias", type, std::move(values));
}

void set_factors(Kernel& kernel, sl_filter_params& filter, const Operation& operation, int channel_axis) {
  const Coding input(operation.input());
  const Coding output(operation.output());
  const Tensor& weights = operation.input(1);
  std::vector<float> scales = weights.quantization.scales;
  if (scales.empty()) scales = {1};
  filter.per_channel = scales.size() > 1;
  require(!filter.per_channel ||
              (weights.quantization.axis == channel_axis && scales.size() == weights.shape[channel_axis]),
          "its weights' scales do not follow the output's channels");
  const bool dense = operation.op.kind == Op::fully_connected;
  std::vector<double> factors;
  std::vector<std::int32_t> multipliers;
  std::vector<std::int8_t> shifts;
  for (const float scale : scales) {
    factors.push_back(static_cast<double>(input.scale) * scale / output.scale);
    const sl_scale fixed = fixed_point(factors.back());
    multipliers.push_back(fixed.multiplier);
    shifts.push_back(static_cast<std::int8_t>(fixed.shift));
  }
  if (dense) {
    filter.factors = kernel.keep("factors", DataType::float64, std::move(factors));
  } else {
    filter.raises = std::ranges::max(shifts) > 0;
    filter.multipliers = kernel.keep("multipliers", DataType::int32, std::move(multipliers));
    filter.shifts = kernel.keep("shifts", DataType::int8, std::move(shifts));
  }
}

}  // namespace

Kernel prepare_filter(const Operation& operation) {
  const Operator& op = operation.op;
  const DataType type = operation.input().type;
  const bool dense = op.kind == Op::fully_connected;
  const bool depthwise = op.kind == Op::depthwise_conv2d;
  require_alike(type, operation.output().type);
  for (int i = 1; i < operation.inputs(); ++i) require_values(operation.input(i));
  const Tensor& weights = operation.input(1);
  const Tensor* bias = operation.inputs() > 2 ? &operation.input(2) : nullptr;

  Kernel kernel = find_kernel(dense ? "fully_connected" : depthwise ? "depthwise" : "conv", type);
  const Window window = dense ? Window{} : op.window;
  sl_filter_params filter{.rows = window_of(window, 0),
                          .columns = window_of(window, 1),
                          .groups = op.kind == Op::conv2d ? static_cast<std::int32_t>(op.groups) : 1,
                          .depth = depthwise ? 1 : static_cast<std::int32_t>(weights.shape.back()),
                          .transposed = op.kind == Op::transposed_conv2d,
                          .limits = limits_of(Coding(operation.output()), op.activation)};
  require(!filter.transposed || window.dilation == Window{}.dilation, "it is both transposed and dilated");
  if (type == DataType::float32) {
    filter.weights = kernel.keep("weights", type, depthwise ? real_values(weights) : panels(weights));
    if (bias != nullptr) filter.bias = kernel.keep("bias", type, real_values(*bias));
  } else {
    set_integer_weights(kernel, filter, weights);
    set_factors(kernel, filter, operation, depthwise ? 3 : 0);
    filter.wide = type == DataType::int16 && (bias == nullptr || bias->type == DataType::int64);
    if (bias != nullptr) {
      filter.bias = type == DataType::int16 ? integer_bias<std::int64_t>(kernel, *bias, DataType::int64)
                                            : integer_bias<std::int32_t>(kernel, *bias, DataType::int32);
    }
  }
  kernel.params = filter;
  return kernel;
}

Kernel prepare_matmul(const Operation& operation) {
  Kernel kernel = find_two_input_kernel("matmul", operation);
  const double product =
      static_cast<double>(Coding(operation.input(0)).scale) * Coding(operation.input(1)).scale;
  const Coding output(operation.output());
  sl_matmul_params matmul{.scale = fixed_point(product / output.scale),
                          .limits = limits_of(output, operation.op.activation)};
  for (const int input : operation.op.axes) matmul.swapped[input] = 1;
  kernel.params = matmul;
  return kernel;
}

}  // namespace sluice::kernels
