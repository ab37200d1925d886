#pragma once

#include <functional>
#include <optional>

#include "sluice/cover.h"
#include "sluice/partitioning.h"

namespace sluice {

/// The host's cycles for some parts on a back end, transfers aside, or nothing if it cannot build them or
/// they do not fit. Many threads call it at once, but never twice with one question. An exception reaches the
/// caller of `partition`.
using CostCallback = std::function<std::optional<Cycles>(const Backend& backend, const PartSet& parts,
                                                         const Subgraph& subgraph)>;

struct PartitionChoices {
  /// Replaces the planner and the roofline as the judge of time and fit. Each chosen partition still gets
  /// the planner's schedule: the smallest, if none is within the budget.
  CostCallback cost;
  /// Asks `cost` once for all subgraphs that differ only in names, ids, quantization and the contents of
  /// constants.
  bool share_costs = false;
  Prune prune = Prune::safe;
  /// Joins the chosen candidates of one back end where that fits and is no slower, whatever their depth.
  bool coalesce = true;
  /// The most candidates of one back end that end in one part. The smallest are kept.
  int max_candidates = 64;
  /// Up to this many parts, a set goes unestimated only if a proven bound rules it out. In a larger graph
  /// the sum of its parts' own times may, which is far quicker, and the result is marked as not exact.
  int max_exact_parts = 256;
};

}  // namespace sluice
