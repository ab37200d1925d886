#pragma once

#include "sluice/graph.h"

namespace sluice::detail {

/// Throws InputError unless the graphs differ only in extents and attributes.
void require_same_structure(const Graph& graph, const Graph& largest);

}  // namespace sluice::detail
