#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "sluice/frontier.h"
#include "sluice/search_options.h"
#include "sluice/threads.h"

namespace sluice {

/// One task of the flow graph.
struct TracedTask {
  enum class Node { stripes, cost, merge, lanes, schedules } node = Node::stripes;
  int search = 0;    ///< A call may search several orders, one after another.
  int position = 0;  ///< In that search's order.
  int stretch = 0;   ///< No plan crosses from one stretch of the order to the next.
  int thread = 0;
  double start = 0;  ///< Seconds since the call began.
  double end = 0;
};

struct PlanOptions : SearchOptions {
  Threads threads;
  /// These three end the search early, with valid schedules that are marked as not exact.
  std::stop_token stop;
  std::optional<std::chrono::duration<double>> time_limit;
  Bytes memory_limit = Bytes{4} << 30;  ///< On the plans that the search holds.
  /// Gets the share of the search that is done, from 0 to 1. Called from any thread, but one at a time.
  std::function<void(double)> progress;
  /// Gets each task once it is done. Called from many threads at once.
  std::function<void(const TracedTask&)> trace;
};

/// Finds every best trade-off of memory against cycles. Any number of threads may call it at once, from
/// inside TBB tasks too. Throws InputError for a bad graph, target or option.
Frontier plan(Graph graph, Target target, const PlanOptions& options = {});

/// The best plans for one run of consecutive parts, least memory first.
struct Group {
  PartId first = 0;
  PartId last = 0;
  std::vector<TensorId> spilled;  ///< Which of the tensors that they touch are in the spill region.
  std::vector<Plan> plans;
};

/// The closed plans of every group of parts in the graph's own order, for compilers that choose for
/// themselves. Nothing is pruned for being of no use to a whole schedule, so this takes far longer than
/// `plan`. Throws Error if a limit or a stop request ends it.
std::vector<Group> plan_groups(const Graph& graph, const Target& target, const PlanOptions& options = {});

}  // namespace sluice
