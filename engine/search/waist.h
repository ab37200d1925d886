#pragma once

#include <array>

#include "engine/search/sequence.h"

namespace sluice::detail {

/// Whether a cut inside a plan is a waist: a plan that starts there needs no more than one that starts
/// earlier. A plan runs through a waist only while it holds less than the one tensor that crosses it.
class Waist {
 public:
  Waist() = default;
  /// For plans that end at `end` and start no earlier than `first`. They wait only for `tensor` at the cut.
  Waist(const Sequence& sequence, int first, int cut, int end, TensorId tensor);

  /// The most that a plan may hold after the cut if it is to grow. `width` is the share of the output that
  /// one of its bands covers. `overwrites` says that its loops let the output replace an input.
  Bytes most_to_grow(double width, bool overwrites) const {
    return std::max(width, least_width) >= widths_[overwrites ? 1 : 0] ? bytes_ - 1 : unlimited;
  }

 private:
  /// Narrower bands are mostly overlap, and hold about as much as this.
  static constexpr double least_width = 1.0 / 16;

  Bytes bytes_ = unlimited;
  std::array<double, 2> widths_{};  ///< The narrowest bands for which it is a waist.
};

}  // namespace sluice::detail
