#pragma once

#include "engine/cascade/stage_work.h"

namespace sluice::detail {

/// Whether stripes together read all that running whole does. They do not if a stride skips positions.
bool gapless(const Part& part, int input);

/// Lower bounds on the cycles of one part, from PartCost::least_rates.
class LeastCycles {
 public:
  /// What is known of the loops around the part.
  struct Loops {
    double steps = 1;
    double elements = 1;  ///< Relative to running whole.
    double slices = 1;    ///< The most that the weights can be cut into.
    double reads = 1;     ///< How often steps go over the weights.
    double copies = 1;    ///< How often slices of them do.
  };

  /// `regions` holds the quickest region that each input can be in. Unless it `spills`, the outputs and the
  /// inputs for which that is the fast region can be nowhere else.
  LeastCycles(const PartModel& model, const PerOperand<RegionId>& regions, bool spills = true);

  /// Under any loops.
  Cycles operator()() const { return below(anywhere_); }

  /// Adds a band, or the roll.
  Loops with(Loops loops, const LoopSteps& loop, bool rolls) const {
    loops.steps *= loop.steps;
    loops.elements *= loop.growth;
    if (cuts_weights(loop.axis)) {
      loops.slices *= loop.steps;
    } else {
      loops.reads *= loop.steps;
      loops.copies *= rolls ? 1 : loop.steps;
    }
    return loops;
  }

  /// Adds a roll of which no more is known than its axis, and that it takes at least so many steps.
  Loops with(Loops loops, int axis, double steps) const {
    loops.steps *= steps;
    if (cuts_weights(axis)) {
      loops.slices = std::numeric_limits<double>::infinity();
    } else {
      loops.reads *= steps;
    }
    return loops;
  }

  /// The weights are read in place, or the first step waits for a copy: of a slice, or of them all.
  Cycles operator()(const Loops& loops) const {
    const double compute = compute_ * loops.elements + loops.steps * cycles_per_step_;
    const double busy = std::max(compute, moving_);
    const double in_place = std::max(busy, loops.reads * weight_reading_);
    const double sliced = std::max(weight_copying_ / loops.slices + busy, loops.copies * weight_copying_);
    return below(std::min({in_place, sliced, weight_copying_ + busy}));
  }

 private:
  bool cuts_weights(int axis) const { return axis != Tiling::unmoved && (weight_axes_ >> axis & 1) != 0; }

  /// Stays below the true cycles, which stop at a limit and are summed in another order.
  static Cycles below(double least) {
    return static_cast<Cycles>(std::min(least, static_cast<double>(max_part_cycles)) * (1 - 0x1p-40) +
                               0x1p-10);
  }

  double compute_ = 0;
  double cycles_per_step_ = 0;
  double anywhere_ = 0;
  // The weights are whichever input outside the fast region takes longest to fetch.
  unsigned weight_axes_ = ~0U;
  double weight_reading_ = 0;
  double weight_copying_ = 0;
  double moving_ = 0;
};

}  // namespace sluice::detail
