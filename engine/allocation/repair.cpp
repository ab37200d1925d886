#include "engine/allocation/repair.h"

#include <algorithm>
#include <numeric>

namespace sluice::allocation {
namespace {

/// Per section: how many items live on into it from the one before.
std::vector<int> count_crossings(const Problem& problem) {
  std::vector<int> crossings(problem.sections() + 1);
  for (const Item& item : problem.items) {
    ++crossings[item.begin + 1];
    --crossings[item.end];
  }
  std::partial_sum(crossings.begin(), crossings.end(), crossings.begin());
  return crossings;
}

/// Places afresh the items that lie wholly inside the window.
Verdict replace_window(const Problem& problem, Placement& placement, Range window, Bytes capacity,
                       std::int64_t patience, Effort& effort) {
  std::vector<int> members;
  std::vector<AllocationRequest> requests;
  for (int index = 0; index < problem.items.size(); ++index) {
    const Item& item = problem.items[index];
    if (item.end <= window.begin || item.begin >= window.end) continue;
    AllocationRequest request{.alignment = item.alignment, .address = item.pin};
    if (item.begin < window.begin || item.end > window.end) request.address = placement.addresses[index];
    for (const Bar& bar : problem.bars_of(item)) {
      const Range inside{std::max<int>(bar.begin, window.begin), std::min<int>(bar.end, window.end)};
      if (!inside.empty()) request.pieces.push_back({inside, bar.size, bar.offset});
    }
    if (request.pieces.empty()) continue;
    members.push_back(index);
    requests.push_back(std::move(request));
  }
  if (!effort.spend(std::ssize(members) / 4 + std::ssize(problem.items) / 1024)) return Verdict::unknown;
  const Attempt attempt = place_exactly(Problem(requests), capacity, patience, effort);
  for (int i = 0; i < attempt.addresses.size(); ++i) placement.addresses[members[i]] = attempt.addresses[i];
  return attempt.verdict;
}

}  // namespace

Verdict repair(const Problem& problem, Placement& placement, Bytes capacity, std::int64_t patience,
               Effort& effort) {
  const std::vector<int> crossings = count_crossings(problem);
  const auto top = [&](int index) { return placement.addresses[index] + problem.items[index].height; };
  Verdict verdict = Verdict::fits;
  for (int index = 0; index < problem.items.size() && verdict == Verdict::fits; ++index) {
    Range window{problem.items[index].begin, problem.items[index].end};
    for (std::int64_t reach = 2; top(index) > capacity; reach *= 4) {
      for (int i = 0; i < reach && crossings[window.begin] > 0; ++i) --window.begin;
      for (int i = 0; i < reach && crossings[window.end] > 0; ++i) ++window.end;
      verdict = replace_window(problem, placement, window, capacity, patience, effort);
      // With nothing held at the edges, the verdict holds for the whole problem.
      if (crossings[window.begin] == 0 && crossings[window.end] == 0) break;
      if (verdict == Verdict::impossible) verdict = Verdict::unknown;
      if (effort.left() == 0) break;
    }
  }
  placement.arena = 0;
  for (int index = 0; index < problem.items.size(); ++index)
    placement.arena = std::max(placement.arena, top(index));
  return verdict;
}

}  // namespace sluice::allocation
