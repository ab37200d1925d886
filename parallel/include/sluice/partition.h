#pragma once

#include <stop_token>

#include "sluice/partition_options.h"
#include "sluice/search_options.h"
#include "sluice/threads.h"

namespace sluice {

struct PartitionOptions : PartitionChoices {
  SearchSpace space;  ///< For each partition's schedule.
  Threads threads;
  /// Ends the search early, with a valid result that is marked as not exact.
  std::stop_token stop;
};

/// Chooses what runs where, by the system's strategy, and plans each partition. If nothing fits, the result
/// says what is left over. Any number of threads may call it at once, and the result does not depend on how
/// many it uses. Throws InputError for a bad graph or system, or an operator that no back end runs.
Partitioning partition(Graph graph, System system, const PartitionOptions& options = {});

}  // namespace sluice
