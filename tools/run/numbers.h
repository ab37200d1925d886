#pragma once

#include <functional>

#include "tools/run/kernel.h"

// From a model's quantization to a kernel's numbers. Callers work factors out in the precision that LiteRT
// does, which is nearly always double, since the last bit of a multiplier can move a result.

namespace sluice::kernels {

inline bool is_small_integer(DataType type) {
  return type == DataType::int8 || type == DataType::uint8 || type == DataType::int16;
}

/// How a tensor with one scale stores real numbers. Without any, they stand for themselves.
struct Coding {
  /// Throws InputError unless there is at most one scale, and it and the zero point make sense.
  explicit Coding(const Tensor& tensor);

  /// The nearest value that can be stored.
  std::int32_t quantize(float real) const;
  float real(std::int32_t stored) const { return scale * static_cast<float>(stored - zero_point); }
  bool operator==(const Coding&) const = default;

  DataType type;
  float scale = 1;
  std::int32_t zero_point = 0;
  std::int32_t lowest = 0;  ///< Of a small integer type.
  std::int32_t highest = 0;
};

/// The nearest 31-bit multiplier. Throws InputError unless the factor is finite.
sl_scale fixed_point(double factor);

sl_limits limits_of(const Coding& result, const Activation& activation);

/// The stored value of one of a constant's elements. Throws InputError for types that are not numbers.
double element(const Tensor& tensor, std::int64_t index);

/// The real values of all of them.
std::vector<float> real_values(const Tensor& tensor);

/// The bytes of one element that holds this stored value.
std::vector<std::byte> element_bytes_of(DataType type, double stored);

/// For kernels::move: the stored result for each bit pattern of a small integer, held within the limits.
std::vector<std::byte> tabulate(const Coding& from, const Coding& to, const Activation& activation,
                                const std::function<double(std::int32_t)>& result);

/// The table that takes values from one scale to another.
std::vector<std::byte> requantization(const Coding& from, const Coding& to,
                                      const Activation& activation = {});

}  // namespace sluice::kernels
