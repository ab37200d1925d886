#pragma once

#include <oneapi/tbb/enumerable_thread_specific.h>

#include "engine/search/merger.h"
#include "engine/search/solution.h"
#include "parallel/control.h"
#include "parallel/open_plans.h"

namespace sluice::detail {

/// Runs searches of one problem in the current arena. Each part passes through these nodes:
///
///     stripes -> cost -> merge -> schedules
///                          `-> lanes -'
///
/// `stripes` asks the cost model about the part and lists its sizes, and `cost` costs it whole. `merge` finds
/// the plans that end there. It is bounded by whichever merges have finished; see Agenda. A long one hands
/// some of its `lanes` to other threads. `schedules` extends the cover.
class FlowGraph {
 public:
  FlowGraph(Problem& problem, const SearchOptions& options, Control& control);

  /// Looks only for what matches or beats `rival`. An `earlier` search with the same options lends its plans
  /// as far as the two orders agree.
  std::unique_ptr<Solution> search(const Sequence& sequence, const SearchOptions& options,
                                   std::span<const Point> rival, const Solution* earlier, bool last_order);

  void count(SearchStats& stats) const;

 private:
  class Run;

  Problem& problem_;
  Control& control_;
  OpenPlans open_plans_;
  int searches_ = 0;
  tbb::enumerable_thread_specific<Merger> mergers_;
  tbb::enumerable_thread_specific<Cone> cones_;
};

}  // namespace sluice::detail
