#pragma once

#include "engine/search/closed_plans.h"
#include "engine/search/sequence.h"

namespace sluice::detail {

/// Plans that cover the parts before a cut.
struct Label {
  Bytes memory = 0;
  Cycles cycles = 0;
  int plans = 0;

  std::pair<Cycles, int> cost() const { return {cycles, plans}; }
};

/// The best covers of each prefix of a sequence, by dynamic programming over its cuts.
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

  /// All memory up to `floor` is equally good, and all above `budget` is useless.
  Cover(const Sequence& sequence, Bytes floor, Bytes budget, int max_spilled);

  const Sequence& sequence() const { return sequence_; }
  Bytes floor() const { return floor_; }
  Bytes budget() const { return budget_; }

  /// Takes the plans that end at the next position. Returns the bytes that it holds for them.
  Bytes extend(EndPlans plans);

  /// The cuts up to this one are complete, and other threads may read them.
  int size() const { return size_; }
  const std::vector<State>& states(int cut) const { return cuts_[cut]; }
  /// None if the two disagree on a region, or would spill too much.
  std::optional<Move> move(const State& from, const ClosedGroup& group, int end) const;
  const EndPlans& plans(int end) const { return ends_[end]; }

  /// False if there were too many ways to spill to keep them all.
  bool exact() const { return exact_; }

  /// The best covers of all the parts, whatever they leave spilled.
  std::vector<Label> frontier() const;

  /// Fills in the plans and the spilled tensors for one label of `frontier()`. Of equal schedules, it takes
  /// the one whose last cuts are earliest.
  void spell(const Label& label, Schedule& schedule) const;

 private:
  void start();
  bool fits(const Spilled& spilled) const;
  void limit(std::vector<State>& states);

  const Sequence& sequence_;
  Bytes floor_;
  Bytes budget_;
  int max_spilled_;
  std::vector<Bytes> room_;  ///< Per region: what constants and state leave for spilling.
  std::vector<std::vector<State>> cuts_;
  std::vector<EndPlans> ends_;
  int size_ = 0;
  bool exact_ = true;
  std::vector<Label> joined_;
  std::vector<Label> scratch_;
};

}  // namespace sluice::detail
