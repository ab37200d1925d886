#pragma once

#include "engine/partition/estimator.h"

// One function for each Strategy. They share the estimator, so one asks only what another has not.

namespace sluice::partitioner {

/// The least-cost cover, coalesced. It is no slower than `fill_devices` with any favourite, where the fusion
/// rules allow that. `candidates` gains the number of sets that the rules gave.
Split fastest_split(const Job& job, Estimator& estimator, std::int64_t& candidates);

/// Runs of consecutive parts, at most one to a device and in the order of the devices, whose slowest is as
/// fast as possible. It has no pieces, and no shortfall either, if it finds none that fit.
Split balanced_split(const Job& job, Estimator& estimator, std::int64_t& candidates);

/// Each part goes to the first back end that runs it and has room, and each device is filled in turn.
/// The back end `favourite` counts as the first.
Split fill_devices(const Job& job, Estimator& estimator, int favourite = 0);

/// The pieces that `fill_devices` tries first. It asks the estimator nothing.
std::vector<Piece> first_filling(const Job& job, int favourite);

/// Spreads the groups of lookups over the devices, and copies the other parts to each.
Split spread_tables(const Job& job, Estimator& estimator);

/// Whether most of the constants are in several tables, and the other parts can be copied.
bool dominated_by_tables(const Job& job);

}  // namespace sluice::partitioner
