#pragma once

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <string>

namespace sluice {

using Bytes = std::int64_t;
using Cycles = std::int64_t;

/// The most axes that a tensor may have.
inline constexpr int max_rank = 7;

/// One value per axis, outermost first. The spare slot is for a part's reduction axis.
template <class T>
using PerAxis = boost::container::static_vector<T, max_rank + 1>;

using Shape = PerAxis<std::int64_t>;

/// The positions from `begin` up to, but without, `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return std::max<std::int64_t>(end - begin, 0); }
  bool empty() const { return end <= begin; }
  /// The share of this range that lies on an axis of `extent` positions.
  Range clipped(std::int64_t extent) const {
    return {std::clamp<std::int64_t>(begin, 0, extent), std::clamp<std::int64_t>(end, 0, extent)};
  }
  bool operator==(const Range&) const = default;
};

using Box = PerAxis<Range>;

// Division by a positive number, rounding the same way on both sides of zero.
constexpr std::int64_t floor_div(std::int64_t x, std::int64_t d) { return d == 1 ? x : x / d - (x % d < 0); }
constexpr std::int64_t ceil_div(std::int64_t x, std::int64_t d) { return -floor_div(-x, d); }
constexpr std::int64_t floor_mod(std::int64_t x, std::int64_t d) { return x - floor_div(x, d) * d; }
constexpr std::int64_t round_up(std::int64_t x, std::int64_t d) {
  return (d & (d - 1)) == 0 ? (x + d - 1) & -d : ceil_div(x, d) * d;
}

/// The number of elements, which is 1 at rank 0. Throws InputError if it overflows.
std::int64_t volume(const Shape& shape);

Shape shape_of(const Box& box);
Box whole_box(const Shape& shape);

/// "1x224x224x3", or "scalar".
std::string to_string(const Shape& shape);

namespace literals {
constexpr Bytes operator""_KiB(unsigned long long n) { return static_cast<Bytes>(n) << 10; }
constexpr Bytes operator""_MiB(unsigned long long n) { return static_cast<Bytes>(n) << 20; }
}  // namespace literals

}  // namespace sluice
