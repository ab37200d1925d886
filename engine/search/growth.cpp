#include "engine/search/growth.h"

#include <bit>
#include <utility>

#include "engine/search/pareto.h"

namespace sluice::detail {
namespace {

/// The next entry of a pool, which keeps its storage from earlier use.
template <class T>
T& take(std::vector<T>& pool, std::size_t& size) {
  if (size == pool.size()) pool.emplace_back();
  pool[size].plans.clear();
  return pool[size++];
}

}  // namespace

void Growth::start(const Context& context) {
  context_ = &context;
  begin_level(0);
  const Lane& lane = context.lane;
  const Level& level = context.cone.levels[0];
  const PartModel& model = level.part->model;
  const int axis = lane.roll->narrowest(0).axis;
  const OpenPlan seed{context.sequence.output_bytes(level.position, lane.spilled), lane.prepaid};
  for (RollGraph::Choice choice : lane.roll->choices(0, 0)) {
    if (axis != Tiling::unmoved) choice.rows = with_loop(lane.code, axis, choice.rows);
    const Bytes staging = lane.only_overwrites() ? row_bytes(model.graph.tensors[model.part.outputs[0]],
                                                             choice.held, model.target)
                                                 : 0;
    offer({.first_link = Link::none}, {&seed, 1}, choice, staging);
  }
  end_level();
}

void Growth::grow() {
  const Bytes most = context_->allowance.most_to_grow(level_);
  begin_level(level_ + 1);
  const Crossing& crossing = context_->crossings[level_];
  for (const OpenGroup& group : groups()) {
    const std::span plans(group.plans.begin(), first_above(group.plans, most));
    if (plans.empty() || !worth_growing(group)) continue;
    for (const RollGraph::Choice& choice : context_->lane.roll->choices(level_, group.demand)) {
      offer(group, plans, choice, crossing.buffer_bytes(choice.held));
    }
  }
  end_level();
}

void Growth::begin_level(int level) {
  level_ = level;
  gathering_count_ = 0;
  first_gathering_.clear();
}

bool Growth::worth_growing(const OpenGroup& group) const {
  const Cone& cone = context_->cone;
  if ((group.away & cone.levels[level_].output_bit) != 0) return false;
  // Where no loop reaches any further, the parts before do better in plans of their own. Only a tensor with
  // a slow home can still gain from being inside.
  return !context_->options.pruning.cuts || (cone.levels[level_ - 1].slow_bits & ~group.away) != 0 ||
         context_->crossings[level_].reaches || context_->lane.roll->moves(level_, group.demand);
}

void Growth::offer(const OpenGroup& group, std::span<const OpenPlan> plans, const RollGraph::Choice& choice,
                   Bytes buffer) {
  const AwayBits undecided = context_->cone.levels[level_].new_bits;
  // Every subset of the inputs whose region is decided here.
  for (AwayBits chosen = 0;; chosen = (chosen - undecided) & undecided) {
    const AwayBits away = group.away | chosen;
    if (chosen == 0 || std::popcount(away & context_->cone.spillable_bits) + context_->lane.spilled <=
                           context_->options.space.max_spilled) {
      gather(gathering(choice.junction, away), group, plans, choice.rows, buffer);
    }
    if (chosen == undecided) return;
  }
}

void Growth::gather(Gathering& gathering, const OpenGroup& group, std::span<const OpenPlan> plans,
                    std::int32_t rows, Bytes buffer) {
  Climb climb = context_->allowance.climb(level_);
  if (!climb.leaps(plans.front().memory + buffer + gathering.least.memory,
                   plans.back().cycles + gathering.least.cycles))
    return;
  if (added_.size() < plans.size()) added_.resize(2 * plans.size());
  OpenPlan* end = added_.data();
  for (std::int32_t i = 0; i < plans.size(); ++i) {
    const auto passes = [&] {
      return climb.passes(plans[i].memory + buffer + gathering.least.memory,
                          plans[i].cycles + gathering.least.cycles);
    };
    if (!passes()) continue;
    if (!gathering.costed) {
      cost(gathering);
      if (!passes()) continue;
    }
    *end++ = {plans[i].memory + buffer, plans[i].cycles, {group.first_link + i, rows}};
  }
  unite(gathering.plans, end);
}

Growth::Gathering& Growth::gathering(int junction, AwayBits away) {
  if (junction >= std::ssize(first_gathering_))
    first_gathering_.resize(context_->lane.roll->junctions(level_), -1);
  for (int i = first_gathering_[junction]; i >= 0; i = gatherings_[i].other) {
    if (gatherings_[i].away == away) return gatherings_[i];
  }
  const int other = std::exchange(first_gathering_[junction], static_cast<int>(gathering_count_));
  Gathering& added = take(gatherings_, gathering_count_);
  const PartFacts& part = *context_->cone.levels[level_].part;
  added.junction = junction;
  added.away = away;
  added.other = other;
  added.costed = false;
  added.least = {part.model.scratch,
                 part.least(part.least.with(context_->crossings[level_].loops,
                                            context_->lane.roll->steps(level_, junction), true))};
  return added;
}

void Growth::cost(Gathering& gathering) {
  const Level& level = context_->cone.levels[level_];
  StageKey key = context_->crossings[level_].key;
  key.roll = &context_->lane.roll->work(level_, gathering.junction);
  for (int i = 0; gathering.away != 0 && i < level.inputs.size(); ++i) {
    if ((gathering.away & level.inputs[i].bit) != 0) key.away |= 1U << i;
  }
  // Other ends seldom have the same bands, so looking those up costs more than it saves.
  StageOptions& options = gathering.options;
  if (!context_->lane.bands.empty()) {
    options = stage_options(context_->sequence.problem, key, context_->options.space.max_recompute);
    ++costed;
  } else {
    options = context_->cache.options(key);
  }
  gathering.costed = true;
  gathering.least =
      options.empty() ? Stair{2 * unlimited} : Stair{options.front().memory, options.back().cycles};
}

void Growth::pay(const Gathering& gathering) {
  if (added_.size() < gathering.plans.size()) added_.resize(2 * gathering.plans.size());
  OpenGroup* found = nullptr;
  Climb first = context_->allowance.climb(level_);
  for (const StageOption& option : gathering.options) {
    if (!first.leaps(gathering.plans.front().memory + option.memory,
                     gathering.plans.back().cycles + option.cycles))
      continue;
    Climb climb = first;
    OpenPlan* end = added_.data();
    for (const OpenPlan& plan : gathering.plans) {
      *end = {plan.memory + option.memory,
              add_cycles(plan.cycles, option.cycles),
              {plan.link.rest, plan.link.rows, option.accesses}};
      end += climb.passes(end->memory, end->cycles) ? 1 : 0;
    }
    if (end == added_.data()) continue;
    // Plans that can grow no further all compete.
    const bool last = level_ + 1 == context_->allowance.depth();
    if (found == nullptr)
      found = &group(last ? 0 : context_->lane.roll->next(level_, gathering.junction), gathering.away);
    unite(found->plans, end);
  }
}

OpenGroup& Growth::group(int demand, AwayBits away) {
  for (OpenGroup& known : std::span(groups_).first(group_count_)) {
    if (known.demand == demand && known.away == away) return known;
  }
  OpenGroup& added = take(groups_, group_count_);
  added.demand = demand;
  added.away = away;
  return added;
}

void Growth::end_level() {
  group_count_ = 0;
  for (const Gathering& gathering : std::span(gatherings_).first(gathering_count_)) {
    if (!gathering.plans.empty()) pay(gathering);
  }
  std::vector<Link>& links = context_->links;
  for (OpenGroup& group : std::span(groups_).first(group_count_)) {
    group.first_link = static_cast<std::int32_t>(links.size());
    for (const OpenPlan& plan : group.plans) links.push_back(plan.link);
  }
}

void Growth::unite(std::vector<OpenPlan>& plans, const OpenPlan* end) {
  detail::unite(plans, {added_.data(), end}, scratch_, [&](const OpenPlan& a, const OpenPlan& b) {
    return earlier(a.link, b.link, context_->links);
  });
  if (context_->options.goal == Goal::least_memory && !plans.empty()) plans.resize(1);
}

}  // namespace sluice::detail
