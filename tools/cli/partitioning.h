#pragma once

#include "sluice/partition.h"
#include "tools/cli/problem.h"

// What the subcommands that take --system share.

namespace sluice::cli {

/// --system NAME|FILE. It excludes the options that a system file replaces, so add it after those.
CLI::Option* add_system_option(CLI::App& command, std::string& system);

/// Partitions, and verifies what fits. Ctrl-C ends the search with what it has found.
Partitioning split(const Graph& graph, System system, PartitionOptions options);

/// The partitioning in the file, if one is named, or else a new one, verified. Throws DoesNotFit.
Partitioning obtain_partitioning(const ScheduleOptions& options, const std::string& system);

/// Tables of the devices, the partitions and any embedding tables.
std::string summarize_partitioning(const Partitioning& partitioning);

/// A table of tables, each with its device's name.
std::string summarize_tables(std::span<const PlacedTable> tables,
                             const std::function<std::string(int)>& device_name);

/// "-" if there are no bytes.
std::string cost_per_mib(std::int64_t cost, Bytes bytes);

}  // namespace sluice::cli
