#pragma once

#include "sluice/dataflow.h"
#include "sluice/system.h"

namespace sluice::partitioner {

struct Fusions {
  std::vector<PartSet> sets;  ///< By their last parts, then the smaller first.
  bool complete = true;       ///< False if `limit` left any out.
};

/// The valid sets that the rules build from the supported parts, at most `limit` ending in any one part.
Fusions fuse(const Graph& graph, const Dataflow& flow, const FusionRules& rules,
             const std::vector<bool>& supported, int limit);

}  // namespace sluice::partitioner
