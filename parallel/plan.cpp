#include "sluice/plan.h"

#include <numeric>

#include "engine/search/frontier_data.h"
#include "parallel/flow_graph.h"
#include "sluice/error.h"
#include "sluice/order.h"

namespace sluice {
namespace {

using detail::Control;
using detail::FlowGraph;

/// Tensors this small have so few stripes that the search is over before a worker has woken.
Threads threads_for(const detail::Problem& problem, Threads threads) {
  constexpr Bytes tiny = 16 << 10;
  Bytes made = 0;
  for (const Part& part : problem.graph.parts) {
    for (const TensorId id : part.outputs) made = std::min(made + problem.tensors[id].bytes, tiny);
  }
  if (made < tiny && problem.graph.parts.size() < 16 && threads.count >= 0) threads.count = 1;
  return threads;
}

void search(Frontier::Data& data, FlowGraph& flow, const SearchOptions& options, const Control& control) {
  const detail::Solution* earlier = nullptr;
  for (const auto& sequence : data.sequences) {
    if (control.was_stopped() && !data.points.empty()) return;
    data.add(flow.search(*sequence, options, data.points, earlier, sequence == data.sequences.back()));
    earlier = data.solutions.back().get();
  }
}

void search_within(Frontier::Data& data, FlowGraph& flow, SearchOptions options, const Control& control,
                   const Frontier& frontier) {
  const Bytes region = data.target->regions[data.target->fast_region].size;
  options.budget = std::min(options.budget.value_or(unlimited), region);
  const auto search_for = [&](Goal goal) {
    options.goal = goal;
    search(data, flow, options, control);
    if (goal == Goal::frontier || data.points.empty()) return;
    const std::size_t kept = goal == Goal::fastest ? data.points.size() - 1 : 0;
    data.points = {data.points[kept]};
    data.sources = {data.sources[kept]};
  };
  search_for(options.goal);
  if (data.points.empty()) {
    options.budget.reset();
    search_for(Goal::least_memory);
  } else if (options.goal == Goal::fastest && options.budget < 2 * data.points[0].memory &&
             !frontier.fastest_within(*options.budget)) {
    // Gaps between buffers keep the fastest point from fitting, so the others are needed.
    search_for(Goal::frontier);
  }
}

}  // namespace

Frontier plan(Graph graph, Target target, const PlanOptions& options) {
  Control control(options);
  validate(graph);
  validate(target);
  const auto data = std::make_shared<Frontier::Data>(std::move(graph), std::move(target), options);
  for (Order& order : candidate_orders(*data->graph, *data->target)) {
    data->sequences.push_back(std::make_unique<detail::Sequence>(data->problem, std::move(order)));
  }
  control.expect(std::ssize(data->graph->parts) * std::ssize(data->sequences));
  Frontier frontier(data);
  threads_for(data->problem, options.threads).execute([&] {
    FlowGraph flow(data->problem, options, control);
    search_within(*data, flow, options, control, frontier);
    flow.count(data->stats);
    data->stats.threads = tbb::this_task_arena::max_concurrency();
  });
  data->exact = data->exact && !control.was_stopped();
  data->stats.orders = static_cast<int>(data->sequences.size());
  data->stats.seconds = control.seconds();
  return frontier;
}

std::vector<Group> plan_groups(const Graph& graph, const Target& target, const PlanOptions& options) {
  Control control(options);
  validate(graph);
  validate(target);
  detail::Problem problem(graph, target, options);
  Order order(graph.parts.size());
  std::iota(order.begin(), order.end(), 0);
  const detail::Sequence sequence(problem, std::move(order));
  control.expect(sequence.size());
  SearchOptions all{options.space, Goal::frontier, options.budget, {false, false, false}};
  all.space.through_waists = true;
  std::unique_ptr<detail::Solution> solution;
  options.threads.execute(
      [&] { solution = FlowGraph(problem, all, control).search(sequence, all, {}, nullptr, true); });
  if (control.was_stopped()) throw Error("the search was stopped before it had found every group");

  std::vector<Group> groups;
  for (int end = 0; end < sequence.size(); ++end) {
    for (const detail::ClosedGroup& closed : solution->plans(end).groups) {
      Group& group = groups.emplace_back(
          Group{closed.first, end, {closed.spilled_inputs.begin(), closed.spilled_inputs.end()}});
      Bytes spillable = sequence.spillable[closed.first];
      for (const TensorId id : group.spilled) spillable -= problem.tensors[id].bytes;
      group.spilled.insert(group.spilled.end(), closed.spilled_outputs.begin(), closed.spilled_outputs.end());
      std::sort(group.spilled.begin(), group.spilled.end());
      for (const detail::ClosedPlan& plan : closed.plans) {
        group.plans.push_back(solution->plans(end).spell(sequence, closed, plan));
        group.plans.back().memory += spillable;
      }
    }
  }
  return groups;
}

}  // namespace sluice
