#include "engine/search/cover.h"

#include "sluice/error.h"

namespace sluice::detail {
namespace {

constexpr std::size_t max_states = 256;

bool holds(const Spilled& set, TensorId id) { return std::binary_search(set.begin(), set.end(), id); }

}  // namespace

Cover::Cover(const Sequence& sequence, Range stretch, Bytes floor, Bytes budget, int max_spilled)
    : sequence_(sequence),
      stretch_(stretch),
      floor_(floor),
      budget_(budget),
      max_spilled_(max_spilled),
      cuts_(stretch.size() + 1),
      ends_(stretch.size()),
      size_(static_cast<int>(stretch.begin)) {
  cuts_[0].push_back({});
  if (sequence.problem.spills) start();
  for (State& state : cuts_[0]) {
    Bytes memory = sequence.live[size_] + sequence.spillable[size_];
    for (const TensorId id : state.spilled) memory -= sequence.problem.tensors[id].bytes;
    if (memory <= budget) state.labels = {{memory}};
  }
}

/// Any of the graph's inputs may be spilled from the start.
void Cover::start() {
  const Problem& problem = sequence_.problem;
  const Timeline& timeline = sequence_.timeline;
  for (const Region& region : problem.target.regions) room_.push_back(region.size);
  const auto there_from_the_start = [&](TensorId id) { return timeline.used(id) && timeline.birth(id) < 0; };
  for (TensorId id = 0; id < problem.tensors.size(); ++id) {
    const TensorFacts& facts = problem.tensors[id];
    if (there_from_the_start(id) && facts.placement == Placement::outside && facts.away != external_region) {
      room_[facts.away] -= facts.bytes;
    }
  }
  std::vector<State>& states = cuts_[0];
  for (TensorId id = 0; id < problem.tensors.size(); ++id) {
    if (!there_from_the_start(id) || problem.tensors[id].placement != Placement::spillable) continue;
    for (std::size_t i = 0, known = states.size(); i < known; ++i) {
      State more = states[i];
      more.spilled.push_back(id);
      if (fits(more.spilled)) states.push_back(std::move(more));
    }
    limit(states);
  }
}

bool Cover::fits(const Spilled& spilled) const {
  const std::vector<TensorFacts>& tensors = sequence_.problem.tensors;
  return spilled.size() <= max_spilled_ && std::all_of(spilled.begin(), spilled.end(), [&](TensorId id) {
           Bytes bytes = 0;
           for (const TensorId other : spilled)
             bytes += tensors[other].away == tensors[id].away ? tensors[other].bytes : 0;
           return bytes <= room_[tensors[id].away];
         });
}

/// Sorts the states. If there are too many, keeps the one that spills nothing and those that spill most.
void Cover::limit(std::vector<State>& states) {
  const auto rank = [&](const State& state) {
    Bytes bytes = state.spilled.empty() ? unlimited : 0;
    for (const TensorId id : state.spilled) bytes += sequence_.problem.tensors[id].bytes;
    return bytes;
  };
  std::sort(states.begin(), states.end(), [&](const State& a, const State& b) {
    return rank(a) != rank(b) ? rank(a) > rank(b) : a.spilled < b.spilled;
  });
  if (states.size() <= max_states) return;
  states.resize(max_states);
  exact_ = false;
}

std::optional<Cover::Move> Cover::move(const State& from, const ClosedGroup& group, int end) const {
  if (!sequence_.problem.spills) return Move{};
  const auto spilled = [&](TensorId id) { return holds(from.spilled, id); };
  if (!std::all_of(group.spilled_inputs.begin(), group.spilled_inputs.end(), spilled) ||
      std::any_of(group.fast_inputs.begin(), group.fast_inputs.end(), spilled)) {
    return std::nullopt;
  }
  Move move{from.spilled, sequence_.spillable[group.first]};
  for (const TensorId id : from.spilled) move.memory -= sequence_.problem.tensors[id].bytes;
  move.spilled.insert(move.spilled.end(), group.spilled_outputs.begin(), group.spilled_outputs.end());
  if (!fits(move.spilled)) return std::nullopt;
  const auto dead = [&](TensorId id) { return sequence_.timeline.death(id) <= end; };
  move.spilled.erase(std::remove_if(move.spilled.begin(), move.spilled.end(), dead), move.spilled.end());
  std::sort(move.spilled.begin(), move.spilled.end());
  return move;
}

Bytes Cover::extend(EndPlans plans) {
  const int end = size_;
  std::vector<State>& states = cuts_[end + 1 - stretch_.begin];
  for (const ClosedGroup& group : plans.groups) {
    for (const State& from : this->states(group.first)) {
      const auto next = move(from, group, end);
      if (!next) continue;
      join(from.labels, group.plans, next->memory, budget_, joined_);
      if (joined_.empty()) continue;
      auto state = std::find_if(states.begin(), states.end(),
                                [&](const State& s) { return s.spilled == next->spilled; });
      if (state == states.end()) state = states.insert(state, {next->spilled});
      unite(state->labels, joined_, scratch_);
    }
  }
  limit(states);
  Bytes held = plans.bytes_held();
  for (State& state : states) {
    auto first = state.labels.begin();
    if (const Label* best = best_within(state.labels, floor_)) {
      first = std::find_if(first, state.labels.end(),
                           [&](const Label& label) { return label.cycles == best->cycles; });
    }
    state.labels = std::vector(first, state.labels.end());
    held += std::ssize(state.labels) * static_cast<Bytes>(sizeof(Label));
  }
  ends_[end - stretch_.begin] = std::move(plans);
  ++size_;
  return held;
}

std::vector<Label> Cover::frontier() const {
  std::vector<Label> labels;
  std::vector<Label> scratch;
  for (const State& state : cuts_.back()) unite(labels, state.labels, scratch);
  return labels;
}

Bytes Cover::least_memory() const {
  Bytes least = budget_;
  for (const State& state : cuts_.back()) {
    if (!state.labels.empty()) least = std::min(least, state.labels.front().memory);
  }
  return least;
}

void Cover::spell(Bytes memory, Schedule& schedule) const {
  const auto best = [&](const State& state) { return best_within(state.labels, memory); };
  const State* state = nullptr;
  for (const State& last : cuts_.back()) {
    if (best(last) != nullptr && (state == nullptr || best(last)->cost() < best(*state)->cost()))
      state = &last;
  }
  if (state == nullptr) throw InternalError("no cover fits ", memory, " bytes");
  const auto known = std::ssize(schedule.plans);
  // Moves `state` back to the cut before the plan that led to it, and returns that cut.
  const auto step_back = [&](int end) {
    for (const ClosedGroup& group : plans(end).groups) {
      for (const State& from : states(group.first)) {
        const auto next = move(from, group, end);
        if (!next || next->spilled != state->spilled || best(from) == nullptr) continue;
        const ClosedPlan* plan = best_within(group.plans, memory - next->memory);
        if (plan == nullptr || joined(*best(from), *plan, 0).cost() != best(*state)->cost()) continue;
        schedule.plans.push_back(plans(end).spell(sequence_, group, *plan));
        schedule.spilled.insert(schedule.spilled.end(), group.spilled_outputs.begin(),
                                group.spilled_outputs.end());
        state = &from;
        return group.first;
      }
    }
    throw InternalError("no plan leads to cut ", end + 1);
  };
  for (int cut = size_; cut > stretch_.begin;) cut = step_back(cut - 1);
  schedule.spilled.insert(schedule.spilled.end(), state->spilled.begin(), state->spilled.end());
  std::reverse(schedule.plans.begin() + known, schedule.plans.end());
}

}  // namespace sluice::detail
