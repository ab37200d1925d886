#pragma once

#include "engine/partition/job.h"

namespace sluice::partitioner {

/// All of `sluice::partition` but its threads.
Partitioning partition(Graph graph, System system, const PartitionChoices& choices, const Services& services);

}  // namespace sluice::partitioner
