#pragma once

#include <array>

#include "model/ethos_u/operation.h"

namespace sluice::npu {

/// How a stripe is cut into blocks.
struct Blocking {
  Extents block;
  double positions = 1;     ///< Blocks across the height and width. Each reads all the weights.
  double input_passes = 1;  ///< Elements fetched per element of the stripe's input.
};

/// Chooses blocks whose input and accumulators, both double-buffered, fit the shared RAM.
class Blocks {
 public:
  /// `input_depth` is the channels that a convolution takes in at a time.
  Blocks(const Operation& operation, const Accelerator& accelerator, int input_depth);

  /// The blocks, in multiples of `micro`, that fetch the fewest input elements and weights.
  Blocking choose(const Extents& stripe, const Extents& micro) const;

  /// The input that a block holds at once.
  Extents input_of(const Extents& block) const;

 private:
  /// One way to share the banks out.
  struct Split {
    int input_bytes;
    int accumulators;
  };

  /// The window along the height or the width.
  struct Axis {
    int stride;
    int held;       ///< The span of one subkernel.
    int multiple;   ///< Input blocks are rounded up to it.
    double span;    ///< Of the whole kernel.
    double extent;  ///< Of the input.

    int input(int outputs) const { return ((outputs - 1) * stride + held + multiple - 1) & -multiple; }
    int outputs(int inputs) const;
  };

  class Search;

  Engine engine_;
  bool image_;
  int element_bytes_;
  int input_depth_;
  double groups_;
  double taps_;  ///< Weights per pair of channels.
  double subkernels_ = 1;
  std::array<Axis, 2> axes_{};
  boost::container::static_vector<Split, 4> splits_;
};

/// The block of an elementwise operation, whose two inputs share the banks.
Extents elementwise_block(const Extents& stripe, const Accelerator& accelerator, int element_bytes);

}  // namespace sluice::npu
