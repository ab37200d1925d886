#pragma once

#include "sluice/schedule.h"
#include "sluice/search_options.h"
#include "sluice/tiling.h"

// How loops pass from a plan's last part to its producers. A running example: a 3-tap window with one row
// of padding makes 2 rows at a tick, and its producer rolls in step with it.
//
//     tick        -1     0       1
//     consumer           0 1     2 3       Tiling::stripes(axis, extent, 2)
//     asked           -1 0 1 2   1 2 3 4   through(consumer, propagator)
//     made        0      1 2     3 4       produce(asked, extent, rolling, 0), into a ring of 4

namespace sluice::detail {

using Bands = boost::container::static_vector<Tiling, max_striped_axes - 1>;

/// How all the loops of a plan move along one tensor, or along one part's space.
struct Tilings {
  Bands bands;
  Tiling roll;
};

/// The loops of a plan whose last part makes `stripe`. At most `max_striped_axes` may be striped.
Tilings loops_of(const Shape& space, const Shape& stripe, const PerAxis<int>& looped = {});

/// The same ticks, covering everything at each.
inline Tiling unmoved(const Tiling& tiling) { return {.ticks = tiling.ticks}; }

/// The one input axis that follows `axis`, or Tiling::unmoved if there are none or several.
int follower(const Propagator& propagator, int axis);

/// What a part that moves by `made` asks of an input. Exact, except that a stride after a fractional
/// advance may ask for a little more.
Tiling through(const Tiling& made, const Propagator& propagator);

/// What two consumers ask for together. Unmoved unless they move alike.
Tiling hull(const Tiling& a, const Tiling& b);

/// Widens a tiling until it misses no position.
Tiling covering(Tiling tiling, std::int64_t extent);

/// The most positions that a tick covers, after clipping.
std::int64_t longest(const Tiling& tiling, std::int64_t extent);

/// How a producer answers what is asked of it along the roll.
struct Production {
  Tiling made;
  std::int64_t rows = 0;  ///< That its buffer must hold.
};

/// With `rows` of 0, `made` counts the ticks of `asked`. Otherwise it has a clock of its own.
Production produce(const Tiling& asked, std::int64_t extent, Making making, std::int64_t rows);

/// The ticks of a producer's own clock that each tick of `asked` waits for.
Tiling feed(const Tiling& asked, const Tiling& made);

/// Calls `visit(tick, count)` so that each tick is counted once. Ticks for which `regular` holds must be
/// consecutive, and look alike every `period`: one visit stands for all of those.
template <class Regular, class Visit>
void visit_ticks(Range ticks, std::int64_t period, Regular regular, Visit visit) {
  while (!ticks.empty() && !regular(ticks.begin)) visit(ticks.begin++, 1);
  while (!ticks.empty() && !regular(ticks.end - 1)) visit(--ticks.end, 1);
  const std::int64_t count = ticks.size();
  for (std::int64_t i = 0; i < std::min(period, count); ++i)
    visit(ticks.begin + i, ceil_div(count - i, period));
}

inline bool inside(Range range, std::int64_t extent) { return range.begin >= 0 && range.end <= extent; }

}  // namespace sluice::detail
