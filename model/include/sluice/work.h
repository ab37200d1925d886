#pragma once

#include "sluice/target.h"

namespace sluice {

/// Cycle counts stop here instead of overflowing, even when added up over every part.
inline constexpr Cycles max_part_cycles = Cycles{1} << 52;

/// The bytes of one operand that a part's steps touch, and those that are copied for them.
struct OperandWork {
  RegionId home = 0;  ///< Where the operand is. If it is copied, steps find it in the fast region.
  double bytes = 0;   ///< Summed over the boxes of all steps, compressed.
  double copies = 0;  ///< Between the home and the fast region.
  double copied_bytes = 0;
  double largest_copy = 0;  ///< Bytes. It stands for the first, which nothing can hide.
};

/// All that one part does in one plan.
struct Work {
  double steps = 0;
  double elements = 0;  ///< Summed over the steps, each axis rounded up to the quantum.
  boost::container::small_vector<OperandWork, 4> inputs;
  OperandWork output;  ///< All outputs together, at the home of the first.
};

/// first copy + max(compute, traffic, remaining copy), rounded up. Without prefetch, all copies add.
Cycles part_cycles(const Work& work, const Rates& rates, const Target& target);

/// The time to move an overwriting output from its staging buffer to its place.
Cycles write_back_cycles(Bytes bytes, const Target& target);

}  // namespace sluice
