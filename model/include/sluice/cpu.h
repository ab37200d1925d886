#pragma once

#include "sluice/pointwise_tiles.h"
#include "sluice/target.h"

namespace sluice {

/// One core of an application processor, running the kernels of `sluice run`. A part with a tuned kernel has
/// its tile as its block: {1, height, width, output channels}. No other part has a block.
class CpuModel : public CostModel {
 public:
  /// Throws InputError unless it has 4, 8 or 16 lanes, and 16 or 32 registers.
  explicit CpuModel(const Simd& simd);

  std::unique_ptr<PartCost> cost(const Graph& graph, const Part& part, const Target& target) const override;

  const Simd& simd() const { return simd_; }

 private:
  Simd simd_;
};

/// How the part's tuned kernel multiplies, if it has one: if it is a 1x1 convolution of floats or 8-bit
/// integers, with one group and constant weights.
std::optional<Product> tuned_product(const Graph& graph, const Part& part, const Simd& simd);

/// A core whose cache is the fast region. Constants are in main memory.
Target cpu(const Simd& simd);

}  // namespace sluice
