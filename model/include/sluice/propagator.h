#pragma once

#include "sluice/shape.h"

namespace sluice {

/// What a part reads along one axis of an input. Position `o` on the part's `axis` reads the positions
///
///     floor((o * scale + first) / divisor)  to  floor((o * scale + last) / divisor),  inclusive.
///
/// Those outside the tensor are padding. A 3-tap window with stride 2 and one row of padding is
/// `{axis, 2, 1, -1, 1}`, and a 2x nearest upsample is `{axis, 1, 2, 0, 0}`.
struct AxisMap {
  static constexpr int whole = -1;

  int axis = whole;          ///< An axis of the part's space, or `whole` if every step reads all of this one.
  std::int64_t scale = 1;    ///< Positive.
  std::int64_t divisor = 1;  ///< Positive.
  std::int64_t first = 0;
  std::int64_t last = 0;

  /// A sliding window of `kernel` taps, with `padding` positions before the tensor's first.
  static AxisMap window(int axis, std::int64_t kernel, std::int64_t stride = 1, std::int64_t dilation = 1,
                        std::int64_t padding = 0) {
    return {axis, stride, 1, -padding, (kernel - 1) * dilation - padding};
  }

  /// The positions, padding included, that a range on `axis` reads.
  Range operator()(Range made) const {
    return {floor_div(made.begin * scale + first, divisor),
            floor_div((made.end - 1) * scale + last, divisor) + 1};
  }
  bool operator==(const AxisMap&) const = default;
};

/// The map from a box of a part's space to the box that it needs of one input: an AxisMap for each
/// axis of the input. Where two of them follow the same axis, a cascade holds both whole.
using Propagator = PerAxis<AxisMap>;

/// Reads the same positions as are written.
Propagator identity_propagator(int rank);

/// The box, padding included, that `made` needs of an input of this shape.
Box propagate(const Propagator& propagator, const Box& made, const Shape& input);

}  // namespace sluice
