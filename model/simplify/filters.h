#pragma once

#include "sluice/graph.h"

namespace sluice::filters {

/// Where only slices read a filter's result, perhaps through a bias, an activation and reshapes, and each
/// takes some of its channels, gives each slice a filter of its own. The whole result, such as an attention
/// layer's queries, keys and values together, then never exists beside its pieces.
///
/// Only `plain` parts change, and `pinned` tensors stay. New weights get their values if `contents` is set.
void split(Graph& graph, const std::vector<bool>& plain, const std::vector<bool>& pinned, bool contents);

}  // namespace sluice::filters
