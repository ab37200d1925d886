#pragma once

#include "sluice/graph.h"

namespace sluice::partitioner {

/// Whether two graphs differ only in names, host ids, quantization and the contents of constants.
bool alike(const Graph& a, const Graph& b);

/// Equal for graphs that are alike.
std::size_t likeness_hash(const Graph& graph);

}  // namespace sluice::partitioner
