#pragma once

#include "engine/cascade/geometry.h"
#include "engine/cascade/part_model.h"
#include "sluice/loop_nest.h"
#include "sluice/work.h"

namespace sluice::detail {

/// Whether an input can be copied in from this region. The caller's memory can be reached in no other way.
inline bool copyable(RegionId region, const Target& target) {
  return region == external_region || (region != target.fast_region && target.capabilities.copies);
}

/// One loop's factors in the steps of a part.
struct LoopSteps {
  LoopSteps(const PartModel& model, const Tiling& tiling);

  int axis = Tiling::unmoved;
  double steps = 0;
  double padded = 0;   ///< The sum of the steps' lengths, each rounded up to the quantum.
  double repeats = 0;  ///< How many times over it covers its axis.
  double growth = 1;   ///< `padded`, relative to running whole.
  std::int64_t longest = 0;
};

/// And in what those steps read.
struct LoopWork : LoopSteps {
  /// Counts are in elements of the input's axes that follow the loop.
  struct Reads {
    double boxes = 0;  ///< That are not all padding.
    double sum = 0;
    double most = 0;
    std::int64_t slot = -1;  ///< The largest box, rounded to the layout. Negative if no axis follows.
  };

  LoopWork(const PartModel& model, const Tiling& tiling);

  boost::container::small_vector<Reads, 3> inputs;
};

/// The loops around a part. The roll is the last, even if it does not move.
using LoopWorks = boost::container::static_vector<const LoopWork*, max_striped_axes>;

/// The extents of a slot of an input's copy.
Shape copy_shape(const PartModel& model, const Tilings& tilings, int input, Access access);

/// The work on one operand, and the fast buffer that it takes, if any.
struct Handling {
  OperandWork work;
  OperandNest::Transfer transfer = OperandNest::Transfer::never;
  int slots = 1;
  Bytes bytes = 0;
};

/// What a part does when it moves by given tilings. Boxes are products of ranges, so each sum over all
/// steps is a product of sums over single loops, and no step is enumerated.
class StageWork {
 public:
  StageWork(const PartModel& model, const LoopWorks& loops);
  static StageWork of(const PartModel& model, const Tilings& tilings);

  /// The largest box of a step.
  const Shape& stripe() const { return stripe_; }
  double steps() const { return steps_; }
  /// Summed over the steps, each axis rounded up to the quantum.
  double elements() const { return elements_; }
  /// How many times over it makes its output.
  double repeats() const { return repeats_; }

  /// Whether any loop moves along the input. If none does, its slice is all that is read of it.
  bool sliced(int input) const { return inputs_[input].transfer != OperandNest::Transfer::once; }
  Handling input(int input, RegionId home, Access access) const;

  /// All outputs, each written to its own entry of `homes` and staged if that is the caller's memory.
  Handling outputs(std::span<const RegionId> homes) const;
  Shape staging_shape(int output) const;
  Bytes staging_bytes(int output) const;
  int staging_slots() const;

  /// 0 unless the reduction is streamed.
  Bytes accumulator_bytes() const;
  /// The stripe without the reduction's axis.
  Shape output_stripe() const { return {stripe_.begin(), stripe_.begin() + model_.output_rank}; }

 private:
  /// Counts are in elements.
  struct Reads {
    double read = 1;
    double slices = 1;
    double sliced = 1;
    double largest = 1;
    std::int64_t slot = 1;
    OperandNest::Transfer transfer = OperandNest::Transfer::once;
  };

  Reads reads(int input, const LoopWorks& loops, unsigned moved) const;

  const PartModel& model_;
  Shape stripe_;
  double steps_ = 1;
  double elements_ = 1;
  double repeats_ = 1;
  double partial_steps_ = 1;  ///< That make one box of output.
  PerOperand<Reads> inputs_;
};

}  // namespace sluice::detail
