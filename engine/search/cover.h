#pragma once

#include "engine/search/closed_plans.h"
#include "engine/search/pareto.h"

namespace sluice::detail {

/// Plans that cover the parts before a cut.
struct Label {
  Bytes memory = 0;
  Cycles cycles = 0;
  int plans = 0;

  std::pair<Cycles, int> cost() const { return {cycles, plans}; }
};

inline Label joined(const Label& before, const ClosedPlan& plan, Bytes more_memory) {
  return {std::max(before.memory, plan.memory + more_memory), add_cycles(before.cycles, plan.cycles),
          before.plans + 1};
}

inline Label joined(const Label& before, const Label& after, Bytes more_memory) {
  return {std::max(before.memory, after.memory + more_memory), add_cycles(before.cycles, after.cycles),
          before.plans + after.plans};
}

/// Every best way to follow one of `before` with one of `after`.
template <class After>
void join(const std::vector<Label>& before, const std::vector<After>& after, Bytes more_memory, Bytes budget,
          std::vector<Label>& labels) {
  labels.clear();
  for_each_pair(before, after, more_memory, budget, [&](Bytes, const Label& first, const After& second) {
    const Label label = joined(first, second, more_memory);
    if (labels.empty() || label.cost() < labels.back().cost()) labels.push_back(label);
  });
}

/// The best covers of each prefix of a stretch of a sequence, by dynamic programming over its cuts.
class Cover {
 public:
  /// The covers that leave the same live tensors spilled.
  struct State {
    Spilled spilled;
    std::vector<Label> labels;  ///< A Pareto list.
  };

  /// A group's plans, after a state.
  struct Move {
    Spilled spilled;   ///< Afterwards.
    Bytes memory = 0;  ///< To add to each plan's.
  };

  /// All memory up to `floor` is equally good, and all above `budget` is useless. Where tensors can spill,
  /// the stretch must be the whole sequence.
  Cover(const Sequence& sequence, Range stretch, Bytes floor, Bytes budget, int max_spilled);

  const Sequence& sequence() const { return sequence_; }
  Range stretch() const { return stretch_; }
  Bytes floor() const { return floor_; }
  Bytes budget() const { return budget_; }

  /// Takes the plans that end at the next position. Returns the bytes that it holds for them.
  Bytes extend(EndPlans plans);

  /// The cuts up to this one are complete, and other threads may read them.
  int size() const { return size_; }
  const std::vector<State>& states(int cut) const { return cuts_[cut - stretch_.begin]; }
  /// None if the two disagree on a region, or would spill too much.
  std::optional<Move> move(const State& from, const ClosedGroup& group, int end) const;
  const EndPlans& plans(int end) const { return ends_[end - stretch_.begin]; }

  /// False if there were too many ways to spill to keep them all.
  bool exact() const { return exact_; }

  /// The best covers of the whole stretch, whatever they leave spilled.
  std::vector<Label> frontier() const;
  /// Of those. The budget, if there are none.
  Bytes least_memory() const;

  /// Appends the plans and the spilled tensors for the best label of `frontier()` within `memory`. Of equal
  /// schedules, it takes the one whose last cuts are earliest.
  void spell(Bytes memory, Schedule& schedule) const;

 private:
  void start();
  bool fits(const Spilled& spilled) const;
  void limit(std::vector<State>& states);

  const Sequence& sequence_;
  Range stretch_;
  Bytes floor_;
  Bytes budget_;
  int max_spilled_;
  std::vector<Bytes> room_;  ///< Per region: what constants and state leave for spilling.
  std::vector<std::vector<State>> cuts_;
  std::vector<EndPlans> ends_;
  int size_;
  bool exact_ = true;
  std::vector<Label> joined_;
  std::vector<Label> scratch_;
};

}  // namespace sluice::detail
