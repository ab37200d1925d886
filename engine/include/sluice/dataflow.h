#pragma once

#include <span>
#include <utility>
#include <vector>

#include "sluice/graph.h"

namespace sluice {

/// Parts of one graph, ascending, each once.
using PartSet = std::vector<PartId>;

inline bool has_part(std::span<const PartId> set, PartId part) {
  return std::binary_search(set.begin(), set.end(), part);
}

/// Which parts wait for which. Producers have lower numbers than their consumers.
struct Dataflow {
  /// Parts that share a state tensor also keep their order.
  explicit Dataflow(const Graph& graph);
  /// From {producer, consumer} pairs. Throws InputError for an edge that does not run forward.
  Dataflow(int parts, std::span<const std::pair<PartId, PartId>> edges);

  int size() const { return static_cast<int>(producers.size()); }

  /// Whether the part is a result, or has a consumer outside the set.
  bool is_exit(std::span<const PartId> set, PartId part) const;
  int exits(std::span<const PartId> set) const;
  /// Whether an exit also has a consumer inside the set.
  bool has_tap(std::span<const PartId> set) const;
  /// The number of parts on the longest path within the set.
  int depth(std::span<const PartId> set) const;
  /// Whether no path leaves the set and comes back.
  bool convex(std::span<const PartId> set) const;

  /// The parts by their longest distance to one that nothing reads, each level in descending name order.
  std::vector<std::vector<PartId>> levels(const Graph& graph) const;
  /// The parts outside the set that read from it.
  PartSet out_users(std::span<const PartId> set) const;
  /// Those of them that read from no other part.
  PartSet exclusive_out_users(std::span<const PartId> set) const;

  std::vector<PartSet> producers;
  std::vector<PartSet> consumers;
  std::vector<bool> result;  ///< It makes an output or a kept tensor, or nothing reads it.

 private:
  void link(std::vector<std::pair<PartId, PartId>> edges);
};

}  // namespace sluice
