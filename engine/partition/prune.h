#pragma once

#include "sluice/cover.h"

namespace sluice::partitioner {

/// Throws InputError unless each candidate is a set of that many parts, with a cost in range.
void check_candidates(std::span<const Candidate> candidates, int parts);

/// For each part, the least that it costs as a share of a candidate in the pool, or `infeasible`. The shares
/// of any parts add up to no more than any cover of them costs.
std::vector<Cycles> least_shares(int parts, std::span<const Candidate> candidates, std::span<const int> pool,
                                 Cycles penalty);

/// Estimates those of the listed candidates that are not yet. False if there are none.
bool estimate_missing(std::span<Candidate> candidates, std::span<const int> ids, const CoverOptions& options);

/// The candidates that are left to choose from, ascending. It estimates those that it needs to know.
std::vector<int> prune(const Dataflow& flow, std::span<Candidate> candidates, const CoverOptions& options);

}  // namespace sluice::partitioner
