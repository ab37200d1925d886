#pragma once

#include <cstdint>

#include "sluice/graph.h"

namespace sluice::testing {

struct RandomGraphOptions {
  int parts = 5;                  ///< Exactly this many.
  std::int64_t max_extent = 10;   ///< Of any height or width. At least 2.
  std::int64_t max_channels = 6;  ///< At least 1.
  bool branches = true;           ///< Forks, joins and splits. Without them the graph is a chain.
};

/// A small int8 network of NHWC images, with one input, weights and quantization, so that it can be run.
/// It draws on windows of every kind, resizing, data movement and reductions. Some tensors are neither
/// read nor outputs, and some outputs are also read. A seed gives the same graph on every platform.
Graph random_graph(std::uint64_t seed, const RandomGraphOptions& options = {});

}  // namespace sluice::testing
