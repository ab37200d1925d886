#include "sluice/order.h"

#include <numeric>

namespace sluice {

std::vector<Order> candidate_orders(const Graph& graph, const Target& /*target*/) {
  Order own(graph.parts.size());
  std::iota(own.begin(), own.end(), 0);
  return {own};
}

}  // namespace sluice
