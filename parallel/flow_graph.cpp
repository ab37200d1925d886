#include "parallel/flow_graph.h"

#include <oneapi/tbb/flow_graph.h>

#include "parallel/agenda.h"
#include "parallel/laps.h"

namespace sluice::detail {

/// One search of one sequence.
class FlowGraph::Run {
 public:
  Run(FlowGraph& owner, const Sequence& sequence, const SearchOptions& options, std::span<const Point> rival,
      const Solution* earlier, bool last_order)
      : owner_(owner),
        sequence_(sequence),
        options_(options),
        budget_(std::min(options.budget.value_or(unlimited), unlimited)),
        rival_(sequence, rival),
        earlier_(earlier),
        lent_(earlier == nullptr ? 0 : sequence.shared_with(earlier->sequence())),
        last_order_(last_order) {
    owner.open_plans_.rewind();
    tbb::flow::make_edge(stripes_, cost_);
  }

  Solution operator()() && {
    try {
      run_graph();
    } catch (...) {
      graph_.cancel();
      graph_.wait_for_all();
      throw;
    }
    return std::move(*agenda_).solution();
  }

 private:
  using ClosedPlans = tbb::concurrent_hash_map<int, EndPlans>;
  using Node = TracedTask::Node;
  using Signal = tbb::flow::continue_msg;

  /// A merge has few long lanes, so it calls no more threads than this.
  static constexpr int max_called = 7;
  /// So many parts stay costed for the next order.
  static constexpr int remembered = 512;
  /// Lanes that take fewer seconds are traced together with the next.
  static constexpr double shortest_lap = 2e-5;

  void run_graph() {
    const int size = sequence_.size();
    if (!in_turn_ && size >= 2 * shortest_stretch) depths_.resize(size);
    for (int position = 0; position < size; ++position) stripes_.try_put(position);
    graph_.wait_for_all();

    const std::vector<Range> ranges = depths_.empty() ? std::vector{Range{0, size}} : stretches(depths_);
    agenda_.emplace(ranges, [this](Range stretch, Bytes least) { return start(stretch, least); });
    merge_ends(ranges[0].end);
    agenda_->release();
    merge_ends(size - ranges[0].end);
  }

  void merge_ends(std::int64_t count) {
    for (; count > 0 && in_turn_; --count) {
      merge_next();
      graph_.wait_for_all();
    }
    for (; count > 0; --count) merge_.try_put({});
    graph_.wait_for_all();
  }

  Cover start(Range stretch, Bytes least) const {
    const Bytes floor = options_.goal == Goal::fastest ? budget_
                        : options_.pruning.floor       ? std::min(std::max(sequence_.floor, least), budget_)
                                                       : 0;
    return {sequence_, stretch, floor, budget_, options_.space.max_spilled};
  }

  Laps laps(Node node, int position, int stretch = 0) const {
    return {owner_.control_, {node, owner_.searches_, position, stretch}};
  }

  int stripes(int position) {
    Laps trace = laps(Node::stripes, position);
    owner_.problem_.prepare(sequence_.timeline.id(position));
    if (!depths_.empty())
      depths_[position] = owner_.cones_.local().depth(sequence_, position, options_.space);
    trace.lap();
    return position;
  }

  void cost(int position) {
    Laps trace = laps(Node::cost, position);
    owner_.problem_.cost_whole(sequence_.timeline.id(position));
    trace.lap();
  }

  /// Tasks may start out of turn, so each takes whichever end is next.
  void merge_next() {
    help();
    const auto [stretch, end] = agenda_->take();
    work(*stretch, Crews::Member(stretch->crews, end));
    // If it has left its end for an earlier one, it must come back.
    help(*stretch);
  }

  void help() {
    while (Stretch* stretch = agenda_->short_of_hands()) help(*stretch);
  }

  void help(Stretch& stretch) {
    for (;;) {
      Crews::Member member(stretch.crews);
      if (!member.joined()) return;
      work(stretch, std::move(member));
    }
  }

  void work(Stretch& stretch, Crews::Member member) {
    const int end = member.end();
    Laps trace = laps(member.joined() ? Node::lanes : Node::merge, end, stretch.index);
    member.on_claim = [&] { trace.lap(Node::lanes, shortest_lap); };
    member.on_call = [this] {
      // Tasks that are made in the merge's own isolation could be run from inside it.
      tbb::this_task_arena::isolate([&] {
        for (int i = 0; i < std::min(threads_ - 1, max_called); ++i) lanes_.try_put({});
      });
    };
    forget(stretch, stretch.finished - options_.space.max_cascade);
    std::optional<EndPlans> plans = end < lent_ ? earlier_->plans(end) : merge(stretch, member);
    trace.lap();
    if (!plans) return;
    closed_plans_.emplace(end, std::move(*plans));
    if (stretch.waiting++ == 0) schedules(stretch);
    owner_.control_.finish_end();
  }

  /// Forgets the parts before `reached`, which no merge can reach any more.
  void forget(Stretch& stretch, int reached) {
    reached = std::min(reached, sequence_.size() - (last_order_ ? 0 : remembered));
    for (int next = stretch.forgotten; next < reached;) {
      if (stretch.forgotten.compare_exchange_weak(next, next + 1))
        owner_.open_plans_.pass(sequence_.timeline.id(next++));
    }
  }

  std::optional<EndPlans> merge(const Stretch& stretch, Crews::Member& member) {
    const std::function<bool(Bytes)> stopped = [this](Bytes bytes) {
      return context_.is_group_execution_cancelled() ||
             owner_.control_.stopped(bytes + owner_.open_plans_.bytes_held());
    };
    // Joining takes about as long as 300 open plans, so a thread does better with an end of its own.
    const std::int64_t patience = in_turn_ ? 300 : 3000;
    // A host's cost model may run parallel work, and this thread must not start another merge meanwhile.
    return tbb::this_task_arena::isolate([&] {
      return owner_.mergers_.local().run({sequence_, options_, stretch.cover, rival_, stretch.finished,
                                          member.end(), owner_.open_plans_, stopped,
                                          shares_lanes_ ? &member : nullptr, patience});
    });
  }

  /// Extends the cover as far as closed plans have come in. Threads that bring more meanwhile leave them to
  /// this one, and go on.
  void schedules(Stretch& stretch) {
    Cover& cover = stretch.cover;
    do {
      for (ClosedPlans::accessor next;
           cover.size() < cover.stretch().end && closed_plans_.find(next, cover.size());) {
        Laps trace = laps(Node::schedules, cover.size(), stretch.index);
        EndPlans plans = std::move(next->second);
        closed_plans_.erase(next);
        owner_.control_.hold(cover.extend(std::move(plans)));
        ++stretch.finished;
        if (cover.size() == cover.stretch().end) forget(stretch, cover.size());
        trace.lap();
      }
    } while (--stretch.waiting > 0);
  }

  FlowGraph& owner_;
  const Sequence& sequence_;
  const SearchOptions& options_;
  Bytes budget_;
  Rival rival_;
  const Solution* earlier_;
  int lent_;  ///< Ends before this have the plans of the earlier search.
  bool last_order_;
  int threads_ = tbb::this_task_arena::max_concurrency();
  // What is known decides which of the schedules of least memory is found, so it must not depend on timing.
  // And where tensors can spill, only the cover just before a merge bounds it well.
  bool in_turn_ = options_.goal == Goal::least_memory || sequence_.problem.spills;
  /// A trace of one thread shows which lanes others could have taken.
  bool shares_lanes_ =
      options_.goal != Goal::least_memory && (threads_ > 1 || owner_.control_.options().trace);

  std::vector<int> depths_;  ///< Of each end's cone, unless the sequence is to be one stretch.
  std::optional<Agenda> agenda_;
  ClosedPlans closed_plans_;

  tbb::task_group_context context_{tbb::task_group_context::isolated};
  tbb::flow::graph graph_{context_};
  tbb::flow::function_node<int, int> stripes_{graph_, tbb::flow::unlimited,
                                              [this](int at) { return stripes(at); }};
  tbb::flow::function_node<int> cost_{graph_, tbb::flow::unlimited, [this](int at) { cost(at); }};
  tbb::flow::function_node<Signal> merge_{graph_, static_cast<std::size_t>(threads_),
                                          [this](Signal) { merge_next(); }};
  tbb::flow::function_node<Signal> lanes_{graph_, tbb::flow::unlimited, [this](Signal) { help(); }};
};

FlowGraph::FlowGraph(Problem& problem, const SearchOptions& options, Control& control)
    : problem_(problem), control_(control), open_plans_(problem, options.space.max_recompute) {}

std::unique_ptr<Solution> FlowGraph::search(const Sequence& sequence, const SearchOptions& options,
                                            std::span<const Point> rival, const Solution* earlier,
                                            bool last_order) {
  auto solution = std::make_unique<Solution>(Run(*this, sequence, options, rival, earlier, last_order)());
  ++searches_;
  return solution;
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
