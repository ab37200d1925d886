#include "engine/search/growth.h"

#include <bit>
#include <tuple>

#include "engine/search/pareto.h"

namespace sluice::detail {
namespace {

/// The same movement, with ticks counted from `origin`.
Tiling rebased(Tiling tiling, std::int64_t origin) {
  if (!tiling.moves()) return {};
  tiling.first += origin * tiling.advance;
  tiling.last += origin * tiling.advance;
  tiling.ticks = {tiling.ticks.begin - origin, tiling.ticks.end - origin};
  return tiling;
}

/// The next entry of a pool, which keeps its storage from earlier use.
template <class T>
T& take(std::vector<T>& pool, std::size_t& size) {
  if (size == pool.size()) pool.emplace_back();
  pool[size].plans.clear();
  return pool[size++];
}

}  // namespace

bool earlier(Link a, Link b, const std::vector<Link>& links) {
  for (;; a = links[a.rest], b = links[b.rest]) {
    // As unsigned, in step comes first and recompute last.
    const auto choice = [](const Link& link) {
      return std::tuple(static_cast<std::uint32_t>(link.rows), link.accesses);
    };
    if (choice(a) != choice(b) || a.rest == b.rest) return choice(a) < choice(b);
  }
}

void Growth::start(const Context& context, const Lane& lane, const Allowance& allowance) {
  context_ = &context;
  lane_ = &lane;
  allowance_ = &allowance;
  begin_level(0);
  const Level& level = context.cone.levels[0];
  const PartModel& model = level.part->model;
  Shape stripe = model.space;
  for (const BandPath* band : lane.bands) stripe[band->axis()] = band->size();
  const auto seed = [&](const Tiling& made, Bytes staging) {
    seed_.first_link = Link::none;
    seed_.plans.assign(1, {context.sequence.output_bytes(level.position, lane.spilled) + staging});
    offer(seed_, {made}, static_cast<std::int32_t>(context.store.stripes.size()));
    context.store.stripes.push_back(stripe);
  };
  const int axis = lane.roll->at(0).axis;
  if (axis == Tiling::unmoved) seed({}, 0);
  for (int i = 1; axis != Tiling::unmoved && i < level.part->sizes[axis].size(); ++i) {
    stripe[axis] = level.part->sizes[axis][i];
    seed(Tiling::stripes(axis, model.space[axis], stripe[axis]),
         lane.only_overwrites()
             ? row_bytes(model.graph.tensors[model.part.outputs[0]], stripe[axis], model.target)
             : 0);
  }
  end_level();
}

void Growth::grow() {
  begin_level(level_ + 1);
  for (const OpenGroup& group : groups()) {
    if (worth_growing(group)) choose_rows(group);
  }
  end_level();
}

void Growth::begin_level(int level) {
  level_ = level;
  junction_count_ = 0;
  key_.part = context_->cone.levels[level].id;
  key_.output = level > 0        ? StageKey::Output::fast
                : lane_->spilled ? StageKey::Output::spilled
                                 : StageKey::Output::usual;
  key_.tilings.bands.clear();
  for (BandPath* band : lane_->bands) key_.tilings.bands.push_back(band->at(level).made);
}

bool Growth::worth_growing(const OpenGroup& group) const {
  const Cone& cone = context_->cone;
  if (group.plans.front().memory > cone.levels[level_ - 1].most_to_grow) return false;
  if ((group.away & cone.levels[level_].output_bit) != 0) return false;
  // Where no loop reaches any further, the parts before do better in plans of their own. Only a tensor with
  // a slow home can still gain from being inside.
  if (!context_->options.pruning.cuts || (cone.levels[level_ - 1].slow_bits & ~group.away) != 0) return true;
  return std::any_of(group.asked.begin(), group.asked.end(), [](const Tiling& t) { return t.moves(); }) ||
         std::any_of(lane_->bands.begin(), lane_->bands.end(),
                     [&](BandPath* band) { return band->reaches(level_); });
}

void Growth::choose_rows(const OpenGroup& group) {
  const Level& level = context_->cone.levels[level_];
  const PartModel& model = level.part->model;
  const Tiling& asked = group.asked[0];
  if (!asked.moves() || !model.divisible(asked.axis)) return offer(group, {{}, max_extent}, 0);
  const std::int64_t extent = model.space[asked.axis];
  const Production recomputed = produce(asked, extent, Making::recompute, 0);
  if (!model.target.capabilities.rolling_buffers && !level.escapes)
    return offer(group, recomputed, Link::recompute);
  const Production in_step = produce(asked, extent, Making::rolling, 0);
  offer(group, in_step, 0);
  if (!level.escapes && recomputed.made != in_step.made) offer(group, recomputed, Link::recompute);
  if (!level.alone) return;
  for (const std::int64_t rows : level.part->sizes[asked.axis]) {
    if ((rows == asked.advance && asked.divisor == 1) || rows > std::numeric_limits<std::int32_t>::max())
      continue;
    offer(group, produce(asked, extent, Making::rolling, rows), static_cast<std::int32_t>(rows));
  }
}

void Growth::offer(const OpenGroup& group, const Production& production, std::int32_t rows) {
  if (production.made.ticks.size() > max_ticks) return;
  const Cone& cone = context_->cone;
  const Level& level = cone.levels[level_];
  const Bytes buffer = level_ == 0 ? 0 : lane_->buffer_bytes(cone, level_, production.rows);
  const Cycles least = lane_->least_cycles(cone, level_, production.made);
  if (!allowance_->climb(level_).passes(group.plans.front().memory + buffer,
                                        group.plans.back().cycles + least))
    return;
  const Bytes most = level_ == 0 ? unlimited : cone.levels[level_ - 1].most_to_grow;
  // Every subset of the inputs whose region is decided here.
  for (AwayBits chosen = 0;; chosen = (chosen - level.new_bits) & level.new_bits) {
    const AwayBits away = group.away | chosen;
    if (chosen == 0 ||
        std::popcount(away & cone.spillable_bits) + lane_->spilled <= context_->options.space.max_spilled) {
      Junction& joint = junction(group, production.made, away);
      if (!joint.options->empty()) {
        const Bytes least_memory = buffer + joint.options->front().memory;
        const Cycles least_cycles = joint.options->back().cycles;
        Climb climb = allowance_->climb(level_);
        added_.clear();
        for (std::int32_t i = 0; i < group.plans.size() && group.plans[i].memory <= most; ++i) {
          const OpenPlan& plan = group.plans[i];
          if (!climb.passes(plan.memory + least_memory, plan.cycles + least_cycles)) continue;
          added_.push_back({plan.memory + buffer, plan.cycles, {group.first_link + i, rows}});
        }
        unite(joint.plans);
      }
    }
    if (chosen == level.new_bits) return;
  }
}

Growth::Junction& Growth::junction(const OpenGroup& group, const Tiling& unbased, AwayBits away) {
  const std::int64_t origin = unbased.ticks.begin;
  const Tiling made = rebased(unbased, origin);
  const auto same_rest = [&](const Junction& other) {
    for (std::size_t i = 1; i < group.asked.size(); ++i) {
      if (other.asked[i] != rebased(group.asked[i], origin)) return false;
    }
    return true;
  };
  for (Junction& known : std::span(junctions_).first(junction_count_)) {
    if (known.made == made && known.away == away && same_rest(known)) return known;
  }
  Junction& added = take(junctions_, junction_count_);
  added.made = key_.tilings.roll = made;
  added.asked.clear();
  for (const Tiling& asked : group.asked) added.asked.push_back(rebased(asked, origin));
  added.away = away;
  const Level& level = context_->cone.levels[level_];
  key_.away = 0;
  for (int i = 0; away != 0 && i < level.inputs.size(); ++i)
    key_.away |= (away & level.inputs[i].bit) != 0 ? 1U << i : 0;
  added.options = &context_->cache.options(key_);
  return added;
}

void Growth::pay(const Junction& junction) {
  const Level& level = context_->cone.levels[level_];
  PerOpen<Tiling> asked;
  const auto ask = [&](int i) { return through(junction.made, level.part->model.part.propagators[i]); };
  prepend(level, junction.asked, asked, ask, hull);
  for (Tiling& tiling : asked) tiling = rebased(tiling, 0);
  OpenGroup* group = nullptr;
  for (const StageOption& option : *junction.options) {
    Climb climb = allowance_->climb(level_);
    added_.clear();
    for (const OpenPlan& plan : junction.plans) {
      const OpenPlan paid{plan.memory + option.memory,
                          add_cycles(plan.cycles, option.cycles),
                          {plan.link.rest, plan.link.rows, option.accesses}};
      if (climb.passes(paid.memory, paid.cycles)) added_.push_back(paid);
    }
    if (added_.empty()) continue;
    for (std::size_t i = 0; group == nullptr && i < size_; ++i) {
      if (groups_[i].away == junction.away && groups_[i].asked == asked) group = &groups_[i];
    }
    if (group == nullptr) {
      group = &take(groups_, size_);
      group->asked = asked;
      group->away = junction.away;
    }
    unite(group->plans);
  }
}

void Growth::end_level() {
  size_ = 0;
  for (const Junction& junction : std::span(junctions_).first(junction_count_)) {
    if (!junction.plans.empty()) pay(junction);
  }
  std::vector<Link>& links = context_->store.links;
  for (OpenGroup& group : std::span(groups_).first(size_)) {
    group.first_link = static_cast<std::int32_t>(links.size());
    for (const OpenPlan& plan : group.plans) links.push_back(plan.link);
  }
}

void Growth::unite(std::vector<OpenPlan>& plans) {
  detail::unite(plans, added_, scratch_, [&](const OpenPlan& a, const OpenPlan& b) {
    return earlier(a.link, b.link, context_->store.links);
  });
  if (context_->options.goal == Goal::least_memory && !plans.empty()) plans.resize(1);
}

}  // namespace sluice::detail
