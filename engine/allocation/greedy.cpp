#include "engine/allocation/greedy.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/allocation/occupancy.h"

namespace sluice::allocation {
namespace {

/// Items with greater keys are placed first.
using Key = std::array<std::int64_t, 2>;

struct Strategy {
  Key (*key)(const Item&);
  /// Pushing items against both ends of the arena leaves one gap between them, which is all that a chain
  /// of operators needs.
  bool both_ends;
};

bool brief(const Item& item) { return item.end - item.begin == 1; }

constexpr Strategy strategies[] = {
    {[](const Item& item) {
       return brief(item) ? Key{0, item.height} : Key{INT32_MAX - item.begin, item.end};
     },
     true},
    {[](const Item& item) {
       return brief(item) ? Key{0, item.height} : Key{item.end, -item.begin};
     },
     true},
    {[](const Item& item) {
       return Key{item.end - item.begin, item.height};
     },
     true},
    {[](const Item& item) {
       return Key{item.height, item.end - item.begin};
     },
     false},
};

Placement place_in_order(const Problem& problem, Occupancy& occupancy, std::span<const int> order,
                         bool both_ends, Bytes goal) {
  Placement placement{std::vector<Bytes>(order.size())};
  occupancy.clear();
  for (const int index : order) {
    const Item& item = problem.items[index];
    occupancy.consider(item);
    Bytes address = occupancy.lowest(item.pin.value_or(0));
    if (item.pin && address != *item.pin) throw AddressTaken(item.request, *item.pin);
    if (both_ends && address > 0 && !item.pin) {
      const std::optional<Bytes> high = occupancy.highest(goal);
      if (high && goal - (*high + item.height) < address) address = *high;
    }
    occupancy.insert(item, address);
    placement.addresses[index] = address;
    placement.arena = std::max(placement.arena, address + item.height);
  }
  return placement;
}

}  // namespace

Placement place_greedily(const Problem& problem, Bytes goal) {
  Occupancy occupancy(problem);
  std::vector<Key> keys(problem.items.size());
  std::vector<int> order(problem.items.size());
  std::iota(order.begin(), order.end(), 0);
  std::optional<Placement> best;
  for (const Strategy& strategy : strategies) {
    std::ranges::transform(problem.items, keys.begin(),
                           [&](const Item& item) { return item.pin ? Key{INT64_MAX} : strategy.key(item); });
    std::ranges::stable_sort(order, [&](int a, int b) { return keys[a] > keys[b]; });
    Placement placement = place_in_order(problem, occupancy, order, strategy.both_ends, problem.peak);
    if (!best || placement.arena < best->arena) best = std::move(placement);
    if (best->arena <= goal) break;
  }
  return std::move(*best);
}

}  // namespace sluice::allocation
