#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sluice/dataflow.h"

namespace sluice {

/// The cost of what cannot be built or does not fit.
inline constexpr Cycles infeasible = Cycles{1} << 61;

/// A sum that stops at `infeasible`.
constexpr Cycles add_costs(Cycles a, Cycles b) { return std::min(a + b, infeasible); }

/// Parts that one back end could run together.
struct Candidate {
  int backend = 0;
  PartSet parts;  ///< Convex, and not empty.
  Cycles cost = 0;
  bool estimated = true;  ///< Until it is, `cost` is only a lower bound.
};

/// The indices, ascending, of the candidates that survive Collage's pruning. A candidate is *maximal* if no
/// larger one of its back end contains it, and *isolated* if it is maximal and overlaps no maximal candidate
/// with other parts. The proper subsets of an isolated candidate, of its own back end, go. Costs are not
/// read.
std::vector<int> prune_candidates(std::span<const Candidate> candidates);

enum class Prune {
  safe,  ///< Only inside isolated candidates that no cover by smaller ones can beat.
  full,  ///< As `prune_candidates`, once what does not fit is gone. It can lose the optimum.
  none,  ///< Every candidate is estimated, whatever its bound.
};

/// Throws InputError, listing the names, if there is no such prune.
Prune prune_named(std::string_view name);

struct CoverOptions {
  Cycles penalty = 0;  ///< For each chosen candidate.
  Prune prune = Prune::safe;
  /// Sets the cost of each candidate that it is given.
  std::function<void(std::span<Candidate* const>)> estimate;
  /// Estimates a candidate only when the best cover by the costs and bounds so far holds it. That pays if
  /// the bounds are close.
  bool lazy = true;
  /// With several exits to a candidate: the most partial covers that are kept at any part.
  int max_states = 256;
};

struct Cover {
  std::vector<int> chosen;  ///< Indices of candidates, in an order in which they can run.
  Cycles cost = infeasible;
  bool exact = true;  ///< False if a limit cut the search short.
};

/// The cheapest candidates that hold every part once and do not wait for each other in a cycle. If there are
/// none, the cost is `infeasible`. Where each candidate has one exit, the time is linear in their total size.
/// Throws InputError for a candidate that is not a set of the graph's parts or has a negative cost.
Cover least_cover(const Dataflow& flow, std::span<Candidate> candidates, const CoverOptions& options = {});

}  // namespace sluice
