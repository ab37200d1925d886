#pragma once

#include <cstdint>

#include "sluice/run.h"

namespace sluice::testing {

/// A random graph in this type. Some have external tensors.
Graph random_case(int seed, DataType type);

/// One of a few targets, which differ in alignment, prefetch, spilling and kernels.
Target random_target(int seed);

Array random_array(DataType type, const Shape& shape, std::uint64_t seed);
std::vector<Array> random_inputs(const Graph& graph, std::uint64_t seed = 0);

/// Gives random values to the constants that the builder declared without any.
Graph with_weights(Graph graph);

Schedule plain_schedule(Graph graph, Target target = random_target(0));

template <class T>
Array array_of(DataType type, const Shape& shape, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {type, shape, {bytes.begin(), bytes.end()}};
}

}  // namespace sluice::testing
