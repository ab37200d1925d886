#include "engine/partition/waits.h"

#include <set>
#include <unordered_map>

namespace sluice::partitioner {

Waits::Waits(const Dataflow& flow, std::span<const PartSet* const> sets)
    : before_(sets.size()), after_(sets.size()) {
  std::unordered_map<PartId, int> owners;
  for (int set = 0; set < sets.size(); ++set) {
    for (const PartId id : *sets[set]) owners.emplace(id, set);
  }
  for (int set = 0; set < sets.size(); ++set) {
    for (const PartId id : *sets[set]) {
      for (const PartId from : flow.producers[id]) {
        const auto owner = owners.find(from);
        if (owner == owners.end() || owner->second == set) continue;
        before_[set].push_back(owner->second);
        after_[owner->second].push_back(set);
      }
    }
  }
}

std::vector<int> Waits::order(std::span<const int> labels) const {
  std::set<int> ready;
  std::set<std::pair<int, int>> ready_by_label;
  const auto release = [&](int set) {
    ready.insert(set);
    ready_by_label.emplace(labels[set], set);
  };
  std::vector<std::size_t> waiting(before_.size());
  for (int set = 0; set < before_.size(); ++set) {
    waiting[set] = before_[set].size();
    if (waiting[set] == 0) release(set);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    int set = *ready.begin();
    if (!order.empty()) {
      const auto same = ready_by_label.lower_bound({labels[order.back()], 0});
      if (same != ready_by_label.end() && same->first == labels[order.back()]) set = same->second;
    }
    ready.erase(set);
    ready_by_label.erase({labels[set], set});
    order.push_back(set);
    for (const int next : after_[set]) {
      if (--waiting[next] == 0) release(next);
    }
  }
  return order;
}

std::vector<int> Waits::cycle() const {
  std::vector<bool> runs(before_.size());
  for (const int set : order(std::vector<int>(before_.size()))) runs[set] = true;
  const auto stuck = std::find(runs.begin(), runs.end(), false);
  if (stuck == runs.end()) return {};
  // A set that cannot run waits for another such, so this walk comes round.
  std::vector<int> walk;
  std::vector<bool> visited(before_.size());
  auto set = static_cast<int>(stuck - runs.begin());
  while (!visited[set]) {
    visited[set] = true;
    walk.push_back(set);
    set = *std::find_if(before_[set].begin(), before_[set].end(), [&](int other) { return !runs[other]; });
  }
  return {std::find(walk.begin(), walk.end(), set), walk.end()};
}

}  // namespace sluice::partitioner
