#include "engine/partition/prune.h"

#include <numeric>
#include <utility>

#include "engine/partition/names.h"
#include "sluice/error.h"

namespace sluice {
namespace partitioner {
namespace {

/// A proper subset of an isolated candidate, of the same back end.
struct Inner {
  int id = 0;
  int isolated = 0;
};

/// Repeating the maximal, intersecting and difference steps until nothing changes drops exactly these.
std::vector<Inner> inner_candidates(std::span<const Candidate> candidates, std::vector<int> pool) {
  PartId parts = 0;
  for (const int id : pool) parts = std::max(parts, candidates[id].parts.back() + 1);
  std::stable_sort(pool.begin(), pool.end(),
                   [&](int a, int b) { return candidates[a].parts.size() > candidates[b].parts.size(); });
  std::vector<std::vector<int>> maximal_at(parts);
  std::vector<bool> contested(parts);
  std::vector<Inner> inner;
  for (const int id : pool) {
    const Candidate& candidate = candidates[id];
    const PartSet& set = candidate.parts;
    const std::vector<int>& others = maximal_at[set.back()];
    const auto container = std::find_if(others.begin(), others.end(), [&](int other) {
      const PartSet& larger = candidates[other].parts;
      return candidates[other].backend == candidate.backend && larger.size() > set.size() &&
             std::includes(larger.begin(), larger.end(), set.begin(), set.end());
    });
    if (container != others.end()) {
      inner.push_back({id, *container});
      continue;
    }
    for (const PartId part : set) {
      if (!contested[part] && !maximal_at[part].empty())
        contested[part] = candidates[maximal_at[part][0]].parts != set;
      maximal_at[part].push_back(id);
    }
  }
  std::erase_if(inner, [&](const Inner& one) {
    const PartSet& set = candidates[one.isolated].parts;
    return std::any_of(set.begin(), set.end(), [&](PartId part) { return contested[part]; });
  });
  return inner;
}

std::vector<int> without(std::vector<int> pool, std::span<const Inner> dropped) {
  std::vector<int> ids;
  for (const Inner& one : dropped) ids.push_back(one.id);
  std::sort(ids.begin(), ids.end());
  std::erase_if(pool, [&](int id) { return std::binary_search(ids.begin(), ids.end(), id); });
  return pool;
}

std::vector<int> feasible(std::span<const Candidate> candidates) {
  std::vector<int> pool;
  for (int id = 0; id < candidates.size(); ++id) {
    if (candidates[id].cost < infeasible) pool.push_back(id);
  }
  return pool;
}

/// Only survivors decide what goes, so only they need to be estimated.
std::vector<int> prune_fully(std::span<Candidate> candidates, const CoverOptions& options) {
  while (true) {
    const std::vector<int> pool = feasible(candidates);
    const std::vector<Inner> inner = inner_candidates(candidates, pool);
    std::vector<int> survivors = without(pool, inner);
    if (inner.empty() || !estimate_missing(candidates, survivors, options)) return survivors;
  }
}

/// All that touches an isolated candidate lies inside it. So if no cover of its parts can be cheaper, it can
/// stand in for any. With one exit, that makes no new cycle.
std::vector<int> prune_safely(const Dataflow& flow, std::span<Candidate> candidates,
                              const CoverOptions& options) {
  const std::vector<int> pool = feasible(candidates);
  std::vector<Inner> inner = inner_candidates(candidates, pool);
  std::erase_if(inner, [&](const Inner& one) { return flow.exits(candidates[one.isolated].parts) > 1; });
  if (inner.empty()) return pool;
  std::vector<int> isolated;
  for (const Inner& one : inner) isolated.push_back(one.isolated);
  estimate_missing(candidates, isolated, options);

  std::vector<std::size_t> whole_size(flow.size());
  for (const int id : isolated) {
    for (const PartId part : candidates[id].parts) whole_size[part] = candidates[id].parts.size();
  }
  std::vector<int> smaller = pool;
  std::erase_if(smaller,
                [&](int id) { return candidates[id].parts.size() >= whole_size[candidates[id].parts[0]]; });
  const std::vector<Cycles> shares = least_shares(flow.size(), candidates, smaller, options.penalty);
  std::erase_if(inner, [&](const Inner& one) {
    const Candidate& whole = candidates[one.isolated];
    Cycles least = 0;
    for (const PartId part : whole.parts) least = add_costs(least, shares[part]);
    return whole.cost == infeasible || whole.cost + options.penalty > least;
  });
  return without(pool, inner);
}

}  // namespace

void check_candidates(std::span<const Candidate> candidates, int parts) {
  for (int id = 0; id < candidates.size(); ++id) {
    const PartSet& set = candidates[id].parts;
    if (set.empty() || set.front() < 0 || set.back() >= parts ||
        std::adjacent_find(set.begin(), set.end(), std::greater_equal()) != set.end()) {
      throw InputError("candidate ", id, ": its parts must exist, and be listed in ascending order");
    }
    if (candidates[id].cost < 0 || candidates[id].cost > infeasible) {
      throw InputError("candidate ", id, ": its cost is out of range");
    }
  }
}

std::vector<Cycles> least_shares(int parts, std::span<const Candidate> candidates, std::span<const int> pool,
                                 Cycles penalty) {
  std::vector<Cycles> shares(parts, infeasible);
  for (const int id : pool) {
    const Cycles share = (candidates[id].cost + penalty) / std::ssize(candidates[id].parts);
    for (const PartId part : candidates[id].parts) shares[part] = std::min(shares[part], share);
  }
  return shares;
}

bool estimate_missing(std::span<Candidate> candidates, std::span<const int> ids,
                      const CoverOptions& options) {
  std::vector<Candidate*> missing;
  for (const int id : ids) {
    if (!std::exchange(candidates[id].estimated, true)) missing.push_back(&candidates[id]);
  }
  if (missing.empty()) return false;
  if (!options.estimate) throw InputError("a candidate has no cost, and there is no way to estimate it");
  options.estimate(missing);
  for (Candidate* candidate : missing) {
    if (candidate->cost < 0) throw InputError("an estimated cost is negative");
    candidate->cost = std::min(candidate->cost, infeasible);
  }
  return true;
}

std::vector<int> prune(const Dataflow& flow, std::span<Candidate> candidates, const CoverOptions& options) {
  if (options.prune == Prune::full) return prune_fully(candidates, options);
  return options.prune == Prune::safe ? prune_safely(flow, candidates, options) : feasible(candidates);
}

}  // namespace partitioner

Prune prune_named(std::string_view name) {
  constexpr std::string_view names[] = {"safe", "full", "none"};
  return static_cast<Prune>(partitioner::position_of(name, names, "prune"));
}

std::vector<int> prune_candidates(std::span<const Candidate> candidates) {
  partitioner::check_candidates(candidates, max_parts);
  std::vector<int> pool(candidates.size());
  std::iota(pool.begin(), pool.end(), 0);
  return partitioner::without(pool, partitioner::inner_candidates(candidates, pool));
}

}  // namespace sluice
