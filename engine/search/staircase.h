#pragma once

#include <span>
#include <vector>

#include "sluice/shape.h"

namespace sluice::detail {

inline constexpr Cycles endless = Cycles{1} << 62;

/// Plans that need at most `memory` may take up to `cycles`.
struct Stair {
  Bytes memory = 0;
  Cycles cycles = 0;
};

/// Memory rises and cycles fall. No plan above the last stair passes.
using Staircase = std::vector<Stair>;

/// Adds a stair with no less memory than the others, and drops those that it covers.
inline void raise(Staircase& stairs, Bytes memory, Cycles cycles, std::size_t first = 0) {
  while (stairs.size() > first && stairs.back().cycles <= cycles) stairs.pop_back();
  if (stairs.size() > first && stairs.back().memory == memory) return;
  Stair& added = stairs.emplace_back();
  added.memory = memory;
  added.cycles = cycles;
}

/// Walks along a staircase that has been moved by `origin`, for rising amounts of memory.
class Climb {
 public:
  explicit Climb(std::span<const Stair> stairs, const Stair& origin = {})
      : stair_(stairs.data()), end_(stair_ + stairs.size()), origin_(origin) {}

  bool passes(Bytes memory, Cycles cycles) {
    while (stair_ != end_ && stair_->memory < memory - origin_.memory) ++stair_;
    return stair_ != end_ && cycles - origin_.cycles <= stair_->cycles;
  }

  /// The same, but quicker for a long way.
  bool leaps(Bytes memory, Cycles cycles) {
    for (auto count = end_ - stair_; count > 2; count -= count / 2) {
      stair_ += stair_[count / 2].memory < memory - origin_.memory ? count / 2 : 0;
    }
    return passes(memory, cycles);
  }

 private:
  const Stair* stair_;
  const Stair* end_;
  Stair origin_;
};

}  // namespace sluice::detail
