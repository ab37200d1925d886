#pragma once

#include <vector>

#include "sluice/target.h"

namespace sluice {

/// Every part once, each after those that make its inputs. Parts that touch the same state tensor stay in
/// the graph's order.
using Order = std::vector<PartId>;

struct LeastPeak {
  Order order;
  Bytes peak = 0;      ///< Of the fast region, with each part run whole.
  bool exact = false;  ///< No order has a lower peak.
};

/// The order that needs the least memory without stripes. Wherever the graph's own order is as good, it is
/// kept. `effort` bounds how often a part is tried, so the result is the same everywhere.
LeastPeak least_peak_order(const Graph& graph, const Target& target, std::int64_t effort = 2'000'000);

/// The orders worth searching: at most three, all different. The graph's own comes first.
std::vector<Order> candidate_orders(const Graph& graph, const Target& target);

}  // namespace sluice
