#include "parallel/flow_graph.h"

#include <oneapi/tbb/flow_graph.h>

namespace sluice::detail {

/// One search of one sequence.
class FlowGraph::Run {
 public:
  Run(FlowGraph& owner, const Sequence& sequence, const SearchOptions& options, std::span<const Point> rival,
      const Cover* earlier)
      : owner_(owner),
        sequence_(sequence),
        options_(options),
        budget_(std::min(options.budget.value_or(unlimited), unlimited)),
        floor_(options.goal == Goal::fastest ? budget_
               : options.pruning.floor       ? std::min(sequence.floor, budget_)
                                             : 0),
        cover_(std::make_unique<Cover>(sequence, floor_, budget_, options.space.max_spilled)),
        rival_(sequence, rival),
        earlier_(earlier),
        shared_(earlier == nullptr ? 0 : sequence.shared_with(earlier->sequence())) {
    owner.open_plans_.rewind();
  }

  std::unique_ptr<Cover> operator()() && {
    namespace flow = tbb::flow;
    tbb::task_group_context context(tbb::task_group_context::isolated);
    flow::graph graph(context);
    // What is known decides which of the schedules of least memory is found, so it must not depend on timing.
    // And where tensors can spill, only the cover just before a merge bounds it well.
    const bool in_turn = options_.goal == Goal::least_memory || sequence_.problem.spills;
    const std::size_t mergers = in_turn ? 1 : tbb::this_task_arena::max_concurrency();

    flow::function_node<int, int> stripes(graph, flow::unlimited, [this](int position) {
      traced(Node::stripes, position, [&] { owner_.problem_.prepare(sequence_.timeline.id(position)); });
      return position;
    });
    flow::function_node<int, int> cost(graph, flow::unlimited, [this](int position) {
      traced(Node::cost, position, [&] { owner_.problem_.cost_whole(sequence_.timeline.id(position)); });
      return position;
    });
    flow::sequencer_node<int> in_order(graph,
                                       [](int position) { return static_cast<std::size_t>(position); });
    flow::function_node<int> merge(graph, mergers, [this](int) {
      merge_next();
      return flow::continue_msg{};
    });
    flow::make_edge(stripes, cost);
    flow::make_edge(cost, in_order);
    flow::make_edge(in_order, merge);
    try {
      for (int position = 0; position < sequence_.size(); ++position) stripes.try_put(position);
    } catch (...) {
      graph.cancel();
      graph.wait_for_all();
      throw;
    }
    graph.wait_for_all();
    return std::move(cover_);
  }

 private:
  using ClosedPlans = tbb::concurrent_hash_map<int, EndPlans>;

  using Node = TracedTask::Node;

  void traced(Node node, int position, const auto& task) {
    const auto& trace = owner_.control_.options().trace;
    if (!trace) return task();
    const double start = owner_.control_.seconds();
    task();
    trace({node, owner_.searches_, position, tbb::this_task_arena::current_thread_index(), start,
           owner_.control_.seconds()});
  }

  /// Tasks may start out of turn, so each takes the earliest end that is left, whichever it was sent.
  void merge_next() {
    const int end = next_end_++;
    traced(Node::merge, end, [&] {
      forget();
      closed_plans_.emplace(end, end < shared_ ? earlier_->plans(end) : merge(end));
    });
    if (waiting_++ == 0) schedules();
    owner_.control_.finish_end();
  }

  /// Forgets the parts that no merge can reach any more.
  void forget() {
    const int unreachable = finished_ - std::max(options_.space.max_cascade, owner_.remembered_);
    for (int next = forgotten_; next < unreachable;) {
      if (forgotten_.compare_exchange_weak(next, next + 1))
        owner_.open_plans_.pass(sequence_.timeline.id(next++));
    }
  }

  EndPlans merge(int end) {
    const std::function<bool(Bytes)> stopped = [this](Bytes bytes) {
      return owner_.control_.stopped(bytes + owner_.open_plans_.bytes_held());
    };
    // A host's cost model may run parallel work, and this thread must not start another merge meanwhile.
    return tbb::this_task_arena::isolate([&] {
      return owner_.mergers_.local().run(
          {sequence_, options_, *cover_, rival_, finished_, end, owner_.open_plans_, stopped});
    });
  }

  /// Extends the cover as far as closed plans have come in. Threads that bring more meanwhile leave them to
  /// this one, and go on.
  void schedules() {
    do {
      for (ClosedPlans::accessor next; closed_plans_.find(next, cover_->size());) {
        EndPlans plans = std::move(next->second);
        closed_plans_.erase(next);
        traced(Node::schedules, finished_, [&] { owner_.control_.hold(cover_->extend(std::move(plans))); });
        ++finished_;
      }
    } while (--waiting_ > 0);
  }

  FlowGraph& owner_;
  const Sequence& sequence_;
  const SearchOptions& options_;
  Bytes budget_;
  Bytes floor_;
  std::unique_ptr<Cover> cover_;
  Rival rival_;
  const Cover* earlier_;
  int shared_;
  ClosedPlans closed_plans_;
  std::atomic<int> next_end_ = 0;
  std::atomic<int> waiting_ = 0;
  std::atomic<int> finished_ = 0;
  std::atomic<int> forgotten_ = 0;
};

FlowGraph::FlowGraph(Problem& problem, const SearchOptions& options, Control& control, int orders)
    : problem_(problem),
      control_(control),
      remembered_(orders > 1 ? 512 : 0),
      open_plans_(problem, options.space.max_recompute) {}

std::unique_ptr<Cover> FlowGraph::search(const Sequence& sequence, const SearchOptions& options,
                                         std::span<const Point> rival, const Cover* earlier) {
  auto cover = Run(*this, sequence, options, rival, earlier)();
  ++searches_;
  return cover;
}

void FlowGraph::count(SearchStats& stats) const {
  stats.stripes_costed = open_plans_.costed();
  for (const Merger& merger : mergers_) {
    stats.stripes_costed += merger.costed();
    stats.open_plans += merger.open_plans;
    stats.closed_plans += merger.closed_plans;
  }
}

}  // namespace sluice::detail
