#include "sluice/dataflow.h"

#include <boost/container/small_vector.hpp>
#include <set>

#include "sluice/error.h"

namespace sluice {

Dataflow::Dataflow(const Graph& graph)
    : producers(graph.parts.size()), consumers(graph.parts.size()), result(graph.parts.size()) {
  std::vector<std::pair<PartId, PartId>> edges;
  // An activation's producer, or the last part to touch a state.
  std::vector<PartId> source(graph.tensors.size(), Uses::none);
  for (PartId id = 0; id < size(); ++id) {
    const auto follow = [&](TensorId tensor) {
      if (source[tensor] != Uses::none && source[tensor] != id) edges.emplace_back(source[tensor], id);
    };
    for (const TensorId tensor : graph.parts[id].inputs) {
      follow(tensor);
      if (graph.tensors[tensor].role == Role::state) source[tensor] = id;
    }
    for (const TensorId tensor : graph.parts[id].outputs) {
      follow(tensor);
      source[tensor] = id;
      if (graph.tensors[tensor].kept) result[id] = true;
    }
  }
  for (const TensorId tensor : graph.outputs) {
    if (source[tensor] != Uses::none) result[source[tensor]] = true;
  }
  link(std::move(edges));
}

Dataflow::Dataflow(int parts, std::span<const std::pair<PartId, PartId>> edges) {
  if (parts < 0 || parts > max_parts) throw InputError("there must be from 0 to ", max_parts, " parts");
  for (const auto& [from, to] : edges) {
    if (from < 0 || from >= to || to >= parts) {
      throw InputError("the edge from ", from, " to ", to, " does not run forward between ", parts, " parts");
    }
  }
  producers.resize(parts);
  consumers.resize(parts);
  result.resize(parts);
  link({edges.begin(), edges.end()});
}

void Dataflow::link(std::vector<std::pair<PartId, PartId>> edges) {
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  for (const auto& [from, to] : edges) {
    consumers[from].push_back(to);
    producers[to].push_back(from);
  }
  for (PartId id = 0; id < size(); ++id) result[id] = result[id] || consumers[id].empty();
}

bool Dataflow::is_exit(std::span<const PartId> set, PartId part) const {
  return result[part] || std::any_of(consumers[part].rbegin(), consumers[part].rend(),
                                     [&](PartId to) { return !has_part(set, to); });
}

int Dataflow::exits(std::span<const PartId> set) const {
  return static_cast<int>(std::count_if(set.begin(), set.end(), [&](PartId id) { return is_exit(set, id); }));
}

bool Dataflow::has_tap(std::span<const PartId> set) const {
  return std::any_of(set.begin(), set.end(), [&](PartId id) {
    return is_exit(set, id) && std::any_of(consumers[id].begin(), consumers[id].end(),
                                           [&](PartId to) { return has_part(set, to); });
  });
}

int Dataflow::depth(std::span<const PartId> set) const {
  boost::container::small_vector<int, 32> depths(set.size(), 1);
  int deepest = 0;
  for (int i = 0; i < set.size(); ++i) {
    for (const PartId from : producers[set[i]]) {
      const auto found = std::lower_bound(set.begin(), set.begin() + i, from);
      if (*found == from) depths[i] = std::max(depths[i], depths[found - set.begin()] + 1);
    }
    deepest = std::max(deepest, depths[i]);
  }
  return deepest;
}

bool Dataflow::convex(std::span<const PartId> set) const {
  const PartSet users = out_users(set);
  std::set<PartId> reached(users.begin(), users.end());
  // What is inserted lies ahead, so the walk comes to it.
  for (auto at = reached.begin(); at != reached.end() && *at < set.back(); ++at) {
    for (const PartId to : consumers[*at]) {
      if (has_part(set, to)) return false;
      reached.insert(to);
    }
  }
  return true;
}

std::vector<std::vector<PartId>> Dataflow::levels(const Graph& graph) const {
  std::vector<int> level(size());
  std::vector<std::vector<PartId>> levels;
  for (PartId id = size() - 1; id >= 0; --id) {
    for (const PartId to : consumers[id]) level[id] = std::max(level[id], level[to] + 1);
    if (level[id] == levels.size()) levels.emplace_back();
    levels[level[id]].push_back(id);
  }
  for (std::vector<PartId>& parts : levels) {
    std::stable_sort(parts.begin(), parts.end(),
                     [&](PartId a, PartId b) { return graph.parts[a].name > graph.parts[b].name; });
  }
  return levels;
}

PartSet Dataflow::out_users(std::span<const PartId> set) const {
  PartSet users;
  for (const PartId id : set) {
    std::copy_if(consumers[id].begin(), consumers[id].end(), std::back_inserter(users),
                 [&](PartId to) { return !has_part(set, to); });
  }
  std::sort(users.begin(), users.end());
  users.erase(std::unique(users.begin(), users.end()), users.end());
  return users;
}

PartSet Dataflow::exclusive_out_users(std::span<const PartId> set) const {
  PartSet users = out_users(set);
  std::erase_if(users, [&](PartId id) {
    return !std::all_of(producers[id].begin(), producers[id].end(),
                        [&](PartId from) { return has_part(set, from); });
  });
  return users;
}

}  // namespace sluice
