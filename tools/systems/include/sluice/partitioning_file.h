#pragma once

#include "sluice/json.h"
#include "sluice/partitioning.h"

// Partitionings as JSON; see docs/partitioning.md.

namespace sluice {

/// The figures, and each partition with its schedule; or else the shortfall.
std::string to_json(const Partitioning& partitioning);

/// The partitions of a file with the figures that it claims, yet to be verified. Throws InputError if it is
/// malformed, and ScheduleError if it was made for another graph or system.
Partitioning read_partitioning(const JsonValue& value, Graph graph, System system);

}  // namespace sluice
