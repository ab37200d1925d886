#pragma once

#include <chrono>

#include "sluice/allocate.h"

namespace sluice::allocation {

/// What is left of the options' effort and time.
class Effort {
 public:
  explicit Effort(const AllocationOptions& options) : options_(options), left_(options.effort) {}

  std::int64_t left() const { return left_; }

  /// Returns whether the work may go on.
  bool spend(std::int64_t steps) {
    const bool late = options_.time_limit && Clock::now() - start_ > *options_.time_limit;
    left_ = late || options_.stop.stop_requested() || steps > left_ ? 0 : left_ - steps;
    return left_ > 0;
  }

  /// Gives back steps that were spent, unless the work has had to stop.
  void earn(std::int64_t steps) { left_ += left_ > 0 ? steps : 0; }

 private:
  using Clock = std::chrono::steady_clock;

  const AllocationOptions& options_;
  std::int64_t left_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace sluice::allocation
