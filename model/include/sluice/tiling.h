#pragma once

#include "sluice/propagator.h"

namespace sluice {

/// How one loop moves along a tensor. At each tick k of `ticks`, it covers the positions
///
///     floor((k * advance + first) / divisor)  to  floor((k * advance + last) / divisor),  inclusive,
///
/// clipped to the tensor. Ticks below 0 fill the buffers of a cascade before its last part starts.
struct Tiling {
  static constexpr int unmoved = -1;

  int axis = unmoved;  ///< `unmoved` if every tick covers the same positions.
  std::int64_t advance = 1;
  std::int64_t divisor = 1;
  std::int64_t first = 0;
  std::int64_t last = 0;
  Range ticks{0, 1};

  /// Cuts an axis into stripes of `size`; only the last may be short.
  static Tiling stripes(int axis, std::int64_t extent, std::int64_t size) {
    return {axis, size, 1, 0, size - 1, {0, ceil_div(extent, size)}};
  }

  bool moves() const { return axis != unmoved; }

  /// Before clipping.
  Range at(std::int64_t tick) const {
    return {floor_div(tick * advance + first, divisor), floor_div(tick * advance + last, divisor) + 1};
  }
  bool operator==(const Tiling&) const = default;
};

}  // namespace sluice
