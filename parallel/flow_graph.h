#pragma once

#include <oneapi/tbb/enumerable_thread_specific.h>

#include "engine/search/merger.h"
#include "parallel/control.h"
#include "parallel/open_plans.h"

namespace sluice::detail {

/// Runs searches of one problem in the current arena. Each part passes through these nodes:
///
///     stripes -> cost -> in order -> merge -> schedules
///
/// `stripes` asks the cost model about the part and lists its sizes, and `cost` costs it whole. `merge` finds
/// the plans that end there. It waits for no other merge, but is bounded by whichever have finished, so
/// merges start in order. `schedules` extends the cover.
class FlowGraph {
 public:
  FlowGraph(Problem& problem, const SearchOptions& options, Control& control, int orders);

  /// Looks only for what matches or beats `rival`. An `earlier` search with the same options lends its plans
  /// as far as the two orders agree.
  std::unique_ptr<Cover> search(const Sequence& sequence, const SearchOptions& options,
                                std::span<const Point> rival, const Cover* earlier);

  void count(SearchStats& stats) const;

 private:
  class Run;

  Problem& problem_;
  Control& control_;
  int remembered_;  ///< How many parts stay costed for the next order.
  OpenPlans open_plans_;
  int searches_ = 0;
  tbb::enumerable_thread_specific<Merger> mergers_;
};

}  // namespace sluice::detail
