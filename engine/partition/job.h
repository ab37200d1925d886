#pragma once

#include <functional>
#include <stop_token>

#include "sluice/frontier.h"
#include "sluice/partition_options.h"
#include "sluice/search_options.h"

namespace sluice::partitioner {

/// What the partitioner borrows from the layer above.
struct Services {
  /// Searches for the fastest schedule within a budget. Many threads call it at once.
  std::function<Frontier(Graph graph, Target target, const SearchSpace& space, Bytes budget)> plan;
  /// Calls `work` with each number below `count`, on any threads.
  std::function<void(std::size_t count, const std::function<void(std::size_t)>& work)> for_each;
  SearchSpace space;
  std::stop_token stop;
};

/// A partition that has yet to get its schedule.
struct Piece {
  int backend = 0;
  PartSet parts;
  int device = 0;
  bool replicated = false;
};

/// What a strategy comes up with.
struct Split {
  std::vector<Piece> pieces;  ///< Each comes after those that it waits for.
  std::optional<Shortfall> shortfall;
  bool exact = true;
  std::vector<PlacedTable> tables;

  explicit operator bool() const { return !shortfall; }
};

/// One graph on one system: which back end runs which part, and how quickly at best.
class Job {
 public:
  /// Throws InputError for a bad pin, or a part that no back end runs. The arguments must outlive the job.
  Job(const Graph& graph, const System& system, const PartitionChoices& choices, const Services& services);

  int backends() const { return static_cast<int>(system.backends.size()); }
  bool runs(int backend, PartId part) const { return runs_[backend][part]; }
  bool runs(int backend, const PartSet& parts) const;
  const std::vector<bool>& supported(int backend) const { return runs_[backend]; }

  /// Whether one device has room for it.
  bool holds(int backend, const Footprint& footprint) const {
    return footprint.total(system.contexts) <= system.backends[backend].memory;
  }

  /// A part's share of the compute cycles of any set that holds it: a lower bound if `bounds_hold`, and else
  /// its time alone. Under a roofline it is exact, and under the host's callback it is 0.
  Cycles share(int backend, PartId part) const { return shares_[backend][part]; }
  Cycles shares(int backend, const PartSet& parts) const;
  bool bounds_hold() const { return bounds_hold_; }

  /// Whether the graph is too large to search exactly; see PartitionChoices::max_exact_parts.
  bool large() const { return choices.prune != Prune::none && flow.size() > choices.max_exact_parts; }

  /// The fastest schedule without cascades, given all the memory that it wants. It has no addresses.
  Schedule unhindered(int backend, const PartSet& parts) const;

  /// The cost that a search should go on with, once a set that it took for `expected` proves to cost
  /// `actual`. Where shares are only guides, a near miss counts as a hit: otherwise every rival that was
  /// expected to tie would have to be estimated too.
  Cycles revised(Cycles expected, Cycles actual) const {
    return !bounds_hold_ && actual <= expected + expected / 50 ? expected : actual;
  }

  const Graph& graph;
  const System& system;
  const PartitionChoices& choices;
  const Services& services;
  const Dataflow flow;
  const Subgraphs subgraphs;

 private:
  void survey(int backend);
  void check_pins() const;

  std::vector<std::vector<bool>> runs_;
  std::vector<std::vector<Cycles>> shares_;
  bool bounds_hold_;
};

}  // namespace sluice::partitioner
