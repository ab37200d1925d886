#pragma once

#include "engine/search/bounds.h"
#include "engine/search/trades.h"

namespace sluice::detail {

/// Whether a partial plan can still grow into one that is of use. It compares the plan's excess over a lower
/// bound with the room that those bounds leave at the levels to come.
class Allowance {
 public:
  /// Lower bounds for a plan that starts at one level.
  struct Least {
    Bytes memory = 0;  ///< While it is open.
    Cycles cycles = 0;
    Bytes closing = 0;               ///< What closing it there adds to its memory.
    Bytes most_to_grow = unlimited;  ///< See Waist.
    /// If they are known: the level's own part cannot have both its least memory and its least cycles.
    const Trades* trades = nullptr;
  };

  /// `least` has an entry for each of the first levels, and must outlive the climbs. Those before `from` are
  /// not asked about again.
  void build(const Bounds& bounds, bool spilled, std::span<const Least> least, int from = 0);

  /// No plan with more levels than this is of use.
  int depth() const { return depth_; }
  Bytes most_to_grow(int level) const { return least_[level].most_to_grow; }
  /// For plans that start at `level`, to be closed there or grown.
  Climb climb(int level) const {
    return Climb(stairs(spans_[level]), {least_[level].memory, least_[level].cycles});
  }
  /// The stairs that the last build went through for trades.
  std::int64_t effort() const { return effort_; }

 private:
  std::span<const Stair> stairs(Range range) const {
    return std::span(stairs_).subspan(range.begin, range.size());
  }
  Range before_paying(int level, Range after);

  std::span<const Least> least_;
  Staircase stairs_;  ///< One staircase after another.
  std::vector<Range> spans_;
  int depth_ = 0;
  std::int64_t effort_ = 0;
  Staircase coarse_;
  Staircase united_;
  Staircase scratch_;
};

}  // namespace sluice::detail
