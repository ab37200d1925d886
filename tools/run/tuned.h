#pragma once

#include "sluice/pointwise.h"
#include "sluice/target.h"
#include "tools/run/kernel.h"

namespace sluice::kernels {

/// A 1x1 convolution in this processor's vector instructions, which stands in for the portable kernel.
class TunedKernel {
 public:
  /// Integers get one on any target, since their results are the same. Floats round differently, so they get
  /// one only on a CPU target, which gives it every step.
  static std::optional<TunedKernel> find(const Graph& graph, const Part& part, const Kernel& portable,
                                         const Target& target);

  /// Computes the step, unless it is one that only the portable kernel can. `block` is Step::block.
  bool run(const sl_step& step, const Shape& block);

 private:
  TunedKernel(pointwise::Convolution convolution, const sl_filter_params& filter,
              std::optional<TileSearch> search);

  PointwiseTiles tiles_for(const sl_box& box, const Shape& block);
  void add_row(const sl_step& step, std::int32_t batch, std::int32_t y, std::int32_t channel);

  pointwise::Convolution convolution_;
  sl_window rows_;
  sl_window columns_;
  std::optional<TileSearch> search_;  ///< Unless the schedule's blocks are tiles.
  std::optional<PointwiseTiles> searched_;
  std::vector<pointwise::Run> runs_;
};

}  // namespace sluice::kernels
