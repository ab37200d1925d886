#include "engine/search/roll_graph.h"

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

/// The index of the entry with these tilings, which is added if there is none.
template <class Entry>
int find_or_add(std::vector<Entry>& entries, std::vector<std::uint64_t>& hashes,
                const PerOpen<Tiling>& asked) {
  std::uint64_t hash = 0;
  for (const Tiling& tiling : asked) hash = mixed(hash, tiling);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if (hashes[i] == hash && entries[i].asked == asked) return static_cast<int>(i);
  }
  hashes.push_back(hash);
  entries.emplace_back(asked);
  return static_cast<int>(entries.size()) - 1;
}

}  // namespace

void RollGraph::reset(const Cone& cone, StageCache& cache, int axis) {
  cone_ = &cone;
  cache_ = &cache;
  narrowest_.reset(cone, axis);
  if (layers_.size() < cone.levels.size()) layers_.resize(cone.levels.size());
  depth_ = 0;
  layer(0).demands.emplace_back(PerOpen<Tiling>(1));
}

RollGraph::Layer& RollGraph::layer(int level) {
  Layer& found = layers_[level];
  if (level == depth_) {
    ++depth_;
    found.demands.clear();
    found.demand_hashes.clear();
    found.choices.clear();
    found.junctions.clear();
    found.junction_hashes.clear();
  }
  return found;
}

std::span<const RollGraph::Choice> RollGraph::choices(int level, int demand) {
  Layer& own = layers_[level];
  Demand& found = own.demands[demand];
  if (found.choices.begin < 0) {
    found.choices.begin = std::ssize(own.choices);
    level == 0 ? choose_stripes(found) : choose_rows(level, found);
    found.choices.end = std::ssize(own.choices);
  }
  return std::span(own.choices).subspan(found.choices.begin, found.choices.size());
}

void RollGraph::choose_stripes(const Demand& demand) {
  const int axis = narrowest(0).axis;
  if (axis == Tiling::unmoved) return add_choice(0, demand, {}, 0);
  const Sizes& sizes = cone_->levels[0].part->sizes[axis];
  for (int i = 1; i < sizes.size(); ++i)
    add_choice(0, demand, {Tiling::stripes(axis, sizes[0], sizes[i]), sizes[i]}, i);
}

void RollGraph::choose_rows(int level, const Demand& demand) {
  const Level& facts = cone_->levels[level];
  const PartModel& model = facts.part->model;
  const Tiling& asked = demand.asked[0];
  if (!asked.moves() || !model.divisible(asked.axis)) return add_choice(level, demand, {{}, max_extent}, 0);
  const std::int64_t extent = model.space[asked.axis];
  const Production recomputed = produce(asked, extent, Making::recompute, 0);
  if (!model.target.capabilities.rolling_buffers && !facts.escapes) {
    return add_choice(level, demand, recomputed, Link::recompute);
  }
  const Production in_step = produce(asked, extent, Making::rolling, 0);
  add_choice(level, demand, in_step, 0);
  if (!facts.escapes && recomputed.made != in_step.made)
    add_choice(level, demand, recomputed, Link::recompute);
  if (!facts.alone) return;
  for (const std::int64_t rows : facts.part->sizes[asked.axis]) {
    if ((rows == asked.advance && asked.divisor == 1) || rows > std::numeric_limits<std::int32_t>::max())
      continue;
    add_choice(level, demand, produce(asked, extent, Making::rolling, rows), rows);
  }
}

void RollGraph::add_choice(int level, const Demand& demand, const Production& production, std::int64_t rows) {
  if (production.made.ticks.size() > max_ticks) return;
  const std::int64_t origin = production.made.ticks.begin;
  PerOpen<Tiling> asked;
  asked.push_back(rebased(production.made, origin));
  for (std::size_t i = 1; i < demand.asked.size(); ++i) asked.push_back(rebased(demand.asked[i], origin));
  Layer& own = layers_[level];
  const int index = find_or_add(own.junctions, own.junction_hashes, asked);
  Junction& junction = own.junctions[index];
  if (!junction.steps) junction.steps.emplace(cone_->levels[level].part->model, asked[0]);
  own.choices.push_back({index, static_cast<std::int32_t>(rows), production.rows});
}

const LoopWork& RollGraph::work(int level, int junction) {
  Junction& found = layers_[level].junctions[junction];
  if (found.work == nullptr) found.work = &cache_->loop(cone_->levels[level].id, found.asked[0]);
  return *found.work;
}

int RollGraph::next(int level, int junction) {
  Junction& from = layers_[level].junctions[junction];
  if (from.next < 0) {
    PerOpen<Tiling> asked = asked_after(cone_->levels[level], from.asked[0], from.asked);
    for (Tiling& tiling : asked) tiling = rebased(tiling, 0);
    Layer& below = layer(level + 1);
    from.next = find_or_add(below.demands, below.demand_hashes, asked);
  }
  return from.next;
}

}  // namespace sluice::detail
