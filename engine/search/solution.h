#pragma once

#include "engine/search/cover.h"

namespace sluice::detail {

/// A stretch has at least this many parts, so that it is worth a cover of its own.
inline constexpr int shortest_stretch = 24;

/// Cuts a sequence where no plan crosses. `depths` has the most parts that a plan can have, for each end.
std::vector<Range> stretches(std::span<const int> depths);

/// The best schedules of a sequence, from the covers of its stretches. They share only the amount of memory.
class Solution {
 public:
  /// The covers must be complete and in order.
  explicit Solution(std::vector<Cover> covers) : covers_(std::move(covers)) {}

  const Sequence& sequence() const { return covers_[0].sequence(); }
  const EndPlans& plans(int end) const;
  bool exact() const { return std::ranges::all_of(covers_, &Cover::exact); }

  std::vector<Label> frontier() const;
  /// Fills in the plans and the spilled tensors for the best label of `frontier()` within `memory`.
  void spell(Bytes memory, Schedule& schedule) const;

 private:
  std::vector<Cover> covers_;
};

}  // namespace sluice::detail
