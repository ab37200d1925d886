#include "tools/run/numbers.h"

#include <cmath>
#include <cstring>

#include "sluice/float16.h"
#include "tools/run/kernels/fixed_point.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

template <class T>
T load(const Tensor& tensor, std::int64_t index) {
  T value;
  std::memcpy(&value, tensor.contents.bytes.data() + index * sizeof value, sizeof value);
  return value;
}

template <class T>
void append_as(std::vector<std::byte>& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

void append(std::vector<std::byte>& bytes, DataType type, double stored) {
  if (type == DataType::float32) return append_as(bytes, static_cast<float>(stored));
  if (type == DataType::int32) return append_as(bytes, sl_round(stored));
  if (type == DataType::int16) return append_as(bytes, static_cast<std::int16_t>(sl_round(stored)));
  require(is_small_integer(type), "there is no kernel for ", to_string(type));
  append_as(bytes, static_cast<std::uint8_t>(sl_round(stored)));
}

}  // namespace

Coding::Coding(const Tensor& tensor) : type(tensor.type) {
  if (!is_small_integer(type)) return;
  const int count = 1 << 8 * element_bytes(type);
  lowest = type == DataType::uint8 ? 0 : -count / 2;
  highest = lowest + count - 1;
  const Quantization& quantization = tensor.quantization;
  require(quantization.scales.size() <= 1, "only weights can have a scale for each channel");
  if (!quantization.scales.empty()) scale = quantization.scales[0];
  require(std::isnormal(scale) && scale > 0, "a scale is not a positive number");
  const std::int64_t zero = quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
  require(lowest <= zero && zero <= highest, "a zero point is out of range");
  zero_point = static_cast<std::int32_t>(zero);
}

std::int32_t Coding::quantize(float real) const {
  return std::clamp(sl_round(real / scale) + zero_point, lowest, highest);
}

sl_scale fixed_point(double factor) {
  require(std::isfinite(factor), "its scales are out of range");
  int shift = 0;
  std::int64_t multiplier = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
  if (std::abs(multiplier) > INT32_MAX) multiplier /= 2, ++shift;
  if (shift < -31) return {0, 0};
  return {static_cast<std::int32_t>(multiplier), std::min(shift, 31)};
}

sl_limits limits_of(const Coding& result, const Activation& activation) {
  require(activation.low <= activation.high, "its activation's limits are out of order");
  return {result.quantize(activation.low), result.quantize(activation.high), activation.low, activation.high};
}

double element(const Tensor& tensor, std::int64_t index) {
  switch (tensor.type) {
    case DataType::int8:
      return load<std::int8_t>(tensor, index);
    case DataType::uint8:
      return load<std::uint8_t>(tensor, index);
    case DataType::int16:
      return load<std::int16_t>(tensor, index);
    case DataType::int32:
      return load<std::int32_t>(tensor, index);
    case DataType::int64:
      return static_cast<double>(load<std::int64_t>(tensor, index));
    case DataType::float16:
      return half_to_float(load<std::uint16_t>(tensor, index));
    case DataType::float32:
      return load<float>(tensor, index);
    default:
      throw InputError("there is no kernel for constants of ", to_string(tensor.type));
  }
}

std::vector<float> real_values(const Tensor& tensor) {
  std::vector<float> values(volume(tensor.shape));
  if (tensor.type == DataType::float32) {
    std::ranges::copy(tensor.contents.bytes, reinterpret_cast<std::byte*>(values.data()));
    return values;
  }
  for (std::int64_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(element(tensor, i));
  const auto& [scales, zero_points, axis] = tensor.quantization;
  if (scales.empty() || tensor.type == DataType::float16) return values;
  std::int64_t inner = 1;
  if (scales.size() > 1) {
    require(axis >= 0 && axis < tensor.shape.size() && tensor.shape[axis] == scales.size(),
            "the scales of a constant do not match its shape");
    inner = volume({tensor.shape.begin() + axis + 1, tensor.shape.end()});
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t channel = i / inner % scales.size();
    const std::int64_t zero = zero_points.empty() ? 0 : zero_points[channel % zero_points.size()];
    values[i] = (values[i] - static_cast<float>(zero)) * scales[channel];
  }
  return values;
}

std::vector<std::byte> element_bytes_of(DataType type, double stored) {
  std::vector<std::byte> bytes;
  append(bytes, type, stored);
  return bytes;
}

std::vector<std::byte> tabulate(const Coding& from, const Coding& to, const Activation& activation,
                                const std::function<double(std::int32_t)>& result) {
  require(is_small_integer(from.type), "there is no kernel from ", to_string(from.type), " to ",
          to_string(to.type));
  const sl_limits limits = limits_of(to, activation);
  const double low = is_small_integer(to.type) ? static_cast<double>(limits.low) : limits.real_low;
  const double high = is_small_integer(to.type) ? static_cast<double>(limits.high) : limits.real_high;
  const std::int32_t count = from.highest - from.lowest + 1;
  std::vector<std::byte> table;
  for (std::int32_t bits = 0; bits < count; ++bits) {
    append(table, to.type, std::clamp(result(bits > from.highest ? bits - count : bits), low, high));
  }
  return table;
}

std::vector<std::byte> requantization(const Coding& from, const Coding& to, const Activation& activation) {
  if (!is_small_integer(to.type)) {
    return tabulate(from, to, activation, [&](std::int32_t x) { return from.real(x); });
  }
  const sl_scale scale = fixed_point(static_cast<double>(from.scale) / to.scale);
  return tabulate(from, to, activation, [&](std::int32_t x) {
    return static_cast<double>(sl_rescale(x - from.zero_point, scale)) + to.zero_point;
  });
}

}  // namespace sluice::kernels
