#include "sluice/allocate.h"

#include <numeric>

#include "engine/allocation/greedy.h"
#include "engine/allocation/repair.h"

namespace sluice {
namespace {

using allocation::Placement;
using allocation::Problem;
using allocation::Verdict;

/// A number that the least arena is a multiple of.
Bytes granule_of(const Problem& problem) {
  Bytes granule = 0;
  for (const auto& bar : problem.bars) granule = std::gcd(granule, std::gcd(bar.size, bar.offset));
  for (const auto& item : problem.items) granule = std::gcd(granule, item.pin.value_or(0));
  if (std::ranges::any_of(problem.items, [&](const auto& item) { return granule % item.alignment != 0; })) {
    for (const auto& item : problem.items) granule = std::gcd(granule, item.alignment);
  }
  return granule;
}

/// Shrinks the arena and raises the bound until they meet, the capacity is settled or the effort is spent.
void close_gap(const Problem& problem, Placement& best, Bytes& lower_bound,
               const AllocationOptions& options) {
  const Bytes granule = granule_of(problem);
  allocation::Effort effort(options);
  const auto settled = [&] {
    return options.capacity ? best.arena <= *options.capacity || lower_bound > *options.capacity
                            : best.arena == lower_bound;
  };
  // Each round is more patient. It aims at the bound first, and then bisects towards the best arena so far.
  constexpr std::int64_t max_patience = std::int64_t{1} << 30;
  for (std::int64_t patience = 4; !settled() && effort.left() > 0 && patience < max_patience; patience *= 4) {
    Bytes least = options.capacity ? floor_div(*options.capacity, granule) * granule : lower_bound;
    for (Bytes goal = least; goal < best.arena && !settled() && effort.left() > 0;) {
      const Verdict verdict = repair(problem, best, goal, patience, effort);
      if (verdict == Verdict::impossible) lower_bound = goal + granule;
      if (verdict != Verdict::fits) least = goal + granule;
      if (options.capacity) break;
      goal = least + (best.arena - least) / (2 * granule) * granule;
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
