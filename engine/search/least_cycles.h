#pragma once

#include "engine/cascade/stage_work.h"

namespace sluice::detail {

/// Lower bounds on the cycles of one part, from PartCost::least_rates.
class LeastCycles {
 public:
  /// What is known of the loops around the part.
  struct Loops {
    unsigned moved = 0;   ///< A bit for each axis of the space that one of them may cut.
    double steps = 1;     ///< At least.
    double elements = 1;  ///< At least this many times those of running whole.

    Loops with(const LoopWork& loop) const {
      return {moved | (loop.axis == Tiling::unmoved ? 0 : 1U << loop.axis), steps * loop.steps,
              elements * loop.growth};
    }
  };

  /// `regions` holds the quickest region that each input can be in.
  LeastCycles(const PartModel& model, const PerOperand<RegionId>& regions);

  /// Under any loops.
  Cycles operator()() const { return below(anywhere_); }

  Cycles operator()(const Loops& loops) const {
    const double compute = compute_ * loops.elements + loops.steps * cycles_per_step_;
    const double busy = std::max(compute, moving_);
    if ((loops.moved & weight_axes_) != 0) return below(busy);
    // Every step needs all the weights. Either it fetches them, or the first waits for a copy.
    return below(std::min(std::max(busy, loops.steps * weight_reading_),
                          weight_copying_ + std::max(compute, moving_after_copy_)));
  }

 private:
  /// Stays below the true cycles, which stop at a limit and are summed in another order.
  static Cycles below(double least) {
    return static_cast<Cycles>(std::min(least, static_cast<double>(max_part_cycles)) * (1 - 0x1p-40) +
                               0x1p-10);
  }

  double compute_ = 0;
  double cycles_per_step_ = 0;
  double moving_ = 0;
  double anywhere_ = 0;
  // The weights are whichever input outside the fast region takes longest to fetch.
  unsigned weight_axes_ = ~0U;
  double weight_reading_ = 0;
  double weight_copying_ = 0;
  double moving_after_copy_ = 0;
};

}  // namespace sluice::detail
