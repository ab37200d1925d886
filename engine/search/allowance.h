#pragma once

#include "engine/search/bounds.h"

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
  };

  /// `least` has an entry for each of the first levels, and must outlive the climbs.
  void build(const Bounds& bounds, bool spilled, std::span<const Least> least);

  /// No plan with more levels than this is of use.
  int depth() const { return depth_; }
  Bytes most_to_grow(int level) const { return least_[level].most_to_grow; }
  /// For plans that start at `level`, to be closed there or grown.
  Climb climb(int level) const {
    return Climb(std::span(stairs_).subspan(spans_[level].begin, spans_[level].size()),
                 {least_[level].memory, least_[level].cycles});
  }

 private:
  std::span<const Least> least_;
  Staircase stairs_;  ///< One staircase after another.
  std::vector<Range> spans_;
  int depth_ = 0;
};

}  // namespace sluice::detail
