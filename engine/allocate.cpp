#include "sluice/allocate.h"

#include "engine/allocation/greedy.h"

namespace sluice {

Allocation allocate(std::span<const AllocationRequest> requests, const AllocationOptions& options) {
  const allocation::Problem problem(requests);
  const allocation::Placement best =
      allocation::place_greedily(problem, std::max(problem.peak, options.capacity.value_or(0)));
  Allocation result{std::vector<Bytes>(requests.size()), best.arena, problem.peak, problem.peak};
  for (int i = 0; i < problem.items.size(); ++i)
    result.addresses[problem.items[i].request] = best.addresses[i];
  return result;
}

}  // namespace sluice
