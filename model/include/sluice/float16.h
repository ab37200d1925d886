#pragma once

#include <bit>
#include <cstdint>

namespace sluice {

inline float half_to_float(std::uint16_t bits) {
  // Moved to a float's fields, the value is 2^112 too small, subnormal or not.
  const std::uint32_t fields = (bits & 0x7fffU) << 13;
  const float magnitude = (bits & 0x7c00U) == 0x7c00U ? std::bit_cast<float>(fields | 0x7f800000U)
                                                      : std::bit_cast<float>(fields) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

}  // namespace sluice
