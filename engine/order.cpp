#include "sluice/order.h"

#include <algorithm>
#include <numeric>

#include "engine/ordering/least_peak.h"
#include "sluice/search_options.h"

namespace sluice {
namespace {

using ordering::Dependencies;

Order own_order(const Graph& graph) {
  Order order(graph.parts.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Most networks are like this, and have only one order.
bool each_part_reads_the_last(const Graph& graph) {
  return std::ranges::adjacent_find(graph.parts, [](const Part& part, const Part& next) {
           return std::ranges::find_first_of(next.inputs, part.outputs) == next.inputs.end();
         }) == graph.parts.end();
}

std::vector<std::int64_t> positions_in(const Order& order) {
  std::vector<std::int64_t> positions(order.size());
  for (int position = 0; position < order.size(); ++position) positions[order[position]] = position;
  return positions;
}

/// Marks each part whose output is at least `large`, and can stay inside a cascade in this order: a run of
/// stripeable parts that all feed the last one holds both the part and its readers. Returns whether any
/// mark is new.
bool mark_enclosed(const Graph& graph, const Dependencies& dependencies, const Order& order, Bytes large,
                   std::vector<bool>& enclosed) {
  const std::vector<std::int64_t> positions = positions_in(order);
  const auto count = std::ssize(order);
  std::vector<Range> readers(count, {count, 0});  // By position: from the first reader to the last.
  for (int position = 0; position < count; ++position) {
    for (const PartId reader : dependencies.nodes[order[position]].after) {
      readers[position] = {std::min(readers[position].begin, positions[reader]),
                           std::max(readers[position].end, positions[reader] + 1)};
    }
  }
  bool gained = false;
  for (int first = 0; first < count; ++first) {
    if (enclosed[order[first]] || dependencies.nodes[order[first]].made < large || readers[first].empty())
      continue;
    const std::int64_t limit = std::min<std::int64_t>(count, first + SearchSpace{}.max_cascade);
    std::int64_t last = readers[first].end - 1;
    for (int at = first; last < limit && graph.parts[order[at]].stripeable(); ++at) {
      if (at == last) {
        enclosed[order[first]] = gained = true;
        break;
      }
      last = std::max(last, readers[at].begin);
    }
  }
  return gained;
}

}  // namespace

LeastPeak least_peak_order(const Graph& graph, const Target& target, std::int64_t effort) {
  const Dependencies dependencies(graph, target);
  if (target.capabilities.reorder) return find_least_peak(dependencies, effort);
  Order own = own_order(graph);
  const Bytes peak = dependencies.resident + ordering::Tally(dependencies).preview(own).rise;
  return {std::move(own), peak, true};
}

std::vector<Order> candidate_orders(const Graph& graph, const Target& target) {
  std::vector<Order> orders{own_order(graph)};
  if (!target.capabilities.reorder || each_part_reads_the_last(graph)) return orders;

  const Dependencies dependencies(graph, target);
  LeastPeak least = find_least_peak(dependencies, 1000 + 16 * std::ssize(graph.parts));
  Order together = dependencies.depth_first(positions_in(least.order));
  if (least.order != orders[0]) {
    const Bytes peak = dependencies.resident + ordering::Tally(dependencies).preview(together).rise;
    orders.push_back(peak <= least.peak ? together : std::move(least.order));
  }
  if (std::ranges::find(orders, together) != orders.end()) return orders;

  // Each order costs a whole search. This one must let a tensor that matters be striped, as no other does.
  const Bytes large = std::max<Bytes>(least.peak / 32, 1);
  std::vector<bool> enclosed(graph.parts.size());
  for (const Order& order : orders) mark_enclosed(graph, dependencies, order, large, enclosed);
  if (mark_enclosed(graph, dependencies, together, large, enclosed)) orders.push_back(std::move(together));
  return orders;
}

}  // namespace sluice
