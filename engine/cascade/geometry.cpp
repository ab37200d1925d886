#include "engine/cascade/geometry.h"

#include <cmath>
#include <numeric>

namespace sluice::detail {
namespace {

/// Past these, arithmetic could overflow or a period take long to walk, so the loop goes no further.
constexpr double max_term = 0x1p44;
constexpr std::int64_t max_divisor = 1 << 12;

Tiling composed(const Tiling& made, const AxisMap& map, int axis) {
  Tiling asked{axis,
               made.advance * map.scale,
               made.divisor * map.divisor,
               made.first * map.scale + map.first * made.divisor,
               made.last * map.scale + map.last * made.divisor,
               made.ticks};
  if (asked.divisor == 1) return asked;
  if (map.scale > 1) asked.first -= (made.divisor - 1) * map.scale;
  const std::int64_t common = std::gcd(asked.advance, asked.divisor);
  asked.advance /= common;
  asked.divisor /= common;
  asked.first = floor_div(asked.first, common);
  asked.last = floor_div(asked.last, common);
  return asked;
}

Production in_step(const Tiling& asked, std::int64_t extent) {
  Tiling made = asked;
  made.first = asked.last - asked.advance + asked.divisor;
  made.ticks = {ceil_div(-asked.last, asked.advance),
                ceil_div((extent - 1) * asked.divisor - asked.last, asked.advance) + 1};
  Tiling live = made;
  live.first = std::min(asked.first, made.first);
  return {made, longest(live, extent)};
}

Production on_own_clock(const Tiling& asked, std::int64_t extent, std::int64_t rows) {
  const std::int64_t common = std::gcd(rows, asked.advance);
  // Cutting the first stripe short makes stripes end where windows do, as often as they can.
  const std::int64_t cut = asked.divisor == 1 ? floor_mod(-(asked.last + 1), common) : 0;
  const Tiling made{asked.axis, rows, 1, -cut, rows - 1 - cut, {0, ceil_div(extent + cut, rows)}};
  std::int64_t ring = rows;
  if (asked.divisor == 1) {
    ring += std::max(asked.last - asked.first + 1, asked.advance) - common;
  } else {
    const std::int64_t period = std::min(asked.divisor * (rows / common), asked.ticks.size());
    for (std::int64_t tick = asked.ticks.begin; tick < asked.ticks.begin + period; ++tick) {
      const Range window = asked.at(tick);
      ring = std::max(ring, round_up(window.end, rows) - window.begin);
    }
  }
  return {made, std::min(ring, extent)};
}

}  // namespace

Tilings loops_of(const Shape& space, const Shape& stripe, const PerAxis<int>& looped) {
  Tilings loops;
  for (int axis = 0; axis < space.size(); ++axis) {
    if (stripe[axis] >= space[axis] && std::ranges::count(looped, axis) == 0) continue;
    if (loops.roll.moves()) loops.bands.push_back(loops.roll);
    loops.roll = Tiling::stripes(axis, space[axis], stripe[axis]);
  }
  return loops;
}

int follower(const Propagator& propagator, int axis) {
  int found = Tiling::unmoved;
  if (axis == Tiling::unmoved) return found;
  for (int i = 0; i < propagator.size(); ++i) {
    if (propagator[i].axis != axis) continue;
    if (found != Tiling::unmoved) return Tiling::unmoved;
    found = i;
  }
  return found;
}

Tiling through(const Tiling& made, const Propagator& propagator) {
  const int axis = follower(propagator, made.axis);
  if (axis == Tiling::unmoved) return unmoved(made);
  const AxisMap& map = propagator[axis];
  const auto reach = static_cast<double>(made.advance + std::abs(made.first) + std::abs(made.last));
  if (reach * static_cast<double>(map.scale) > max_term || made.divisor * map.divisor > max_divisor) {
    return unmoved(made);
  }
  return composed(made, map, axis);
}

Tiling hull(const Tiling& a, const Tiling& b) {
  const Range ticks{std::min(a.ticks.begin, b.ticks.begin), std::max(a.ticks.end, b.ticks.end)};
  if (a.axis != b.axis || a.advance != b.advance || a.divisor != b.divisor) return {.ticks = ticks};
  return {a.axis, a.advance, a.divisor, std::min(a.first, b.first), std::max(a.last, b.last), ticks};
}

Tiling covering(Tiling tiling, std::int64_t extent) {
  if (!tiling.moves()) return tiling;
  tiling.first = std::min(tiling.first, tiling.divisor - 1 - tiling.ticks.begin * tiling.advance);
  tiling.last = std::max({tiling.last, tiling.first + tiling.advance - tiling.divisor,
                          (extent - 1) * tiling.divisor - (tiling.ticks.end - 1) * tiling.advance});
  return tiling;
}

std::int64_t longest(const Tiling& tiling, std::int64_t extent) {
  std::int64_t most = 0;
  visit_ticks(
      tiling.ticks, tiling.divisor, [&](std::int64_t tick) { return inside(tiling.at(tick), extent); },
      [&](std::int64_t tick, std::int64_t) {
        most = std::max(most, tiling.at(tick).clipped(extent).size());
      });
  return most;
}

Production produce(const Tiling& asked, std::int64_t extent, Making making, std::int64_t rows) {
  if (making == Making::rolling)
    return rows == 0 ? in_step(asked, extent) : on_own_clock(asked, extent, rows);
  const Tiling made = covering(asked, extent);
  return {made, longest(made, extent)};
}

Tiling feed(const Tiling& asked, const Tiling& made) {
  return composed(asked, {asked.axis, 1, made.advance, -made.first, -made.first}, asked.axis);
}

}  // namespace sluice::detail
