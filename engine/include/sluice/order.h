#pragma once

#include <vector>

#include "sluice/target.h"

namespace sluice {

/// Every part once, each after those that make its inputs.
using Order = std::vector<PartId>;

/// The orders worth searching, all different. The graph's own comes first.
std::vector<Order> candidate_orders(const Graph& graph, const Target& target);

}  // namespace sluice
