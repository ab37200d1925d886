#pragma once

#include "sluice/target.h"

namespace sluice {

/// The cycles of a part, and of a schedule, stop at these instead of overflowing.
inline constexpr Cycles max_part_cycles = Cycles{1} << 52;
inline constexpr Cycles max_cycles = Cycles{1} << 61;

constexpr Cycles add_cycles(Cycles a, Cycles b) { return std::min(a + b, max_cycles); }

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

/// The cycles for which operands keep the memories busy.
struct Load {
  double fast_traffic = 0;
  double slow_traffic = 0;
  double first_copy = 0;
  double all_copies = 0;

  Load operator+(const Load& other) const {
    return {fast_traffic + other.fast_traffic, slow_traffic + other.slow_traffic,
            first_copy + other.first_copy, all_copies + other.all_copies};
  }
};

Load input_load(const OperandWork& operand, const Rates& rates, int input, const Target& target);
Load output_load(const OperandWork& operand, const Rates& rates, const Target& target);

inline double compute_cycles(double steps, double elements, const Rates& rates) {
  return elements * rates.cycles_per_element + steps * rates.cycles_per_step;
}

/// first copy + max(compute, traffic, remaining copy), rounded up. Without prefetch, all copies add.
Cycles part_cycles(double compute, const Load& load, const Target& target);
Cycles part_cycles(const Work& work, const Rates& rates, const Target& target);

/// The time to move an overwriting output from its staging buffer to its place.
Cycles write_back_cycles(Bytes bytes, const Target& target);

}  // namespace sluice
