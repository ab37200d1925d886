#include "sluice/allocate.h"

#include <algorithm>

#include "engine/allocation/greedy.h"
#include "engine/allocation/repair.h"

namespace sluice {
namespace {

using allocation::Placement;
using allocation::Problem;

/// Shrinks the arena and raises the bound until they meet, the capacity is settled or the effort is spent.
void close_gap(const Problem& problem, Placement& best, Bytes& lower_bound,
               const AllocationOptions& options) {
  allocation::Effort effort(options);
  allocation::Repair repair(problem, best, lower_bound, effort);
  const auto settled = [&] {
    return options.capacity ? best.arena <= *options.capacity || lower_bound > *options.capacity
                            : best.arena == lower_bound;
  };
  constexpr std::int64_t max_patience = std::int64_t{1} << 30;
  for (std::int64_t patience = 1; !settled() && effort.left() > 0 && patience < max_patience; patience *= 4) {
    if (options.capacity) {
      repair.fit(*options.capacity, patience);
    } else {
      repair.shrink(patience);
    }
  }
}

}  // namespace

Allocation allocate(std::span<const AllocationRequest> requests, const AllocationOptions& options) {
  const Problem problem(requests);
  Bytes lower_bound = problem.peak;
  for (const auto& item : problem.items)
    lower_bound = std::max(lower_bound, item.pin.value_or(0) + item.height);
  Placement best = place_greedily(problem, std::max(lower_bound, options.capacity.value_or(0)));
  if (best.arena > lower_bound) close_gap(problem, best, lower_bound, options);

  Allocation result{{}, best.arena, problem.peak, lower_bound};
  for (const AllocationRequest& request : requests) result.addresses.push_back(request.address.value_or(0));
  for (int i = 0; i < problem.items.size(); ++i)
    result.addresses[problem.items[i].request] = best.addresses[i];
  return result;
}

}  // namespace sluice
