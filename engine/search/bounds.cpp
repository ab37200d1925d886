#include "engine/search/bounds.h"

#include <array>
#include <utility>

#include "engine/search/pareto.h"

namespace sluice::detail {

Rival::Rival(const Sequence& sequence, std::span<const Point> points) : points(points.begin(), points.end()) {
  least_before.push_back(0);
  for (int position = 0; position < sequence.size() && !points.empty(); ++position) {
    const PartFacts& part = sequence.part(position);
    least_before.push_back(
        add_cycles(least_before.back(), part.model.part.sharing == Sharing::view ? 0 : part.least()));
  }
}

void Bounds::reset(const Cone& cone, const Cover& cover) {
  cover_ = &cover;
  levels_ = static_cast<int>(cone.levels.size());
  learns_ = stale_ = false;
  effort_ = 0;
  if (rows_.size() < levels_) rows_.resize(levels_);
  for (Row& row : std::span(rows_).first(levels_)) row.most.assign(1, {cover.budget(), endless});
}

void Bounds::reset(const Cone& cone, const Cover& cover, int finished, const Rival& rival, Goal goal) {
  reset(cone, cover);
  const Sequence& sequence = cover.sequence();
  rival_ = &rival;
  end_ = cone.levels[0].position;
  finished_ = finished;
  memory_only_ = goal == Goal::least_memory;
  stale_ = true;
  // Plans that leave their tensors in different regions are no rivals.
  learns_ = !sequence.problem.spills;
  horizon_ = learns_ ? 0 : unlimited;
  for (int level = 0; level < levels_; ++level) {
    const int position = end_ - level;
    Row& row = rows_[level];
    row.alone.clear();
    row.local.clear();
    row.changed = level > 0;
    if (!learns_) continue;
    if (position >= finished) {
      assign(row.alone, sequence.part(position).whole,
             sequence.live[position] + sequence.output_bytes(position, false));
    } else if (const auto& groups = cover.plans(position).groups;
               !groups.empty() && groups.back().first == position) {
      assign(row.alone, groups.back().plans, 0);
    }
    horizon_ = std::max(horizon_, row.alone.empty() ? unlimited : row.alone.back().memory);
  }
  horizon_ = std::min(horizon_, cover.budget() + 1);
  covered_.clear();
  if (rival.points.empty()) return;
  const Cycles after = rival.least_before.back() - rival.least_before[end_ + 1];
  for (const Point& point : rival.points) covered_.push_back({point.memory, point.cycles - after});
}

template <class Plans>
void Bounds::assign(List& list, const Plans& plans, Bytes more_memory) const {
  list.clear();
  for (const auto& plan : plans) {
    const Bytes memory = std::max(plan.memory + more_memory, cover_->floor());
    if (!list.empty() && list.back().memory == memory) list.pop_back();
    list.push_back({memory, plan.cycles});
  }
}

void Bounds::add(int level, const std::vector<ClosedPlan>& plans) {
  if (!learns_) return;
  assign(added_, plans, 0);
  unite(rows_[level].local, added_, scratch_);
  stale_ = rows_[level].changed = true;
}

template <class Before>
void Bounds::improve(List& list, const Before& before, const List& after, Bytes limit) {
  added_.clear();
  for_each_pair(before, after, 0, limit, [&](Bytes memory, const auto& first, const Known& second) {
    const Cycles cycles = add_cycles(first.cycles, second.cycles);
    if (added_.empty() || cycles < added_.back().cycles) added_.push_back({memory, cycles});
  });
  unite(list, added_, scratch_);
}

void Bounds::refresh() {
  if (!std::exchange(stale_, false)) return;
  effort_ = 0;
  bool later_changed = false;
  for (int level = 0; level < levels_ && learns_; ++level) {
    const int position = end_ - level;
    Row& row = rows_[level];
    if (later_changed) improve(row.local, row.alone, rows_[level - 1].local, cover_->budget());
    const bool own = std::exchange(row.changed, false);
    later_changed |= own;
    // Earlier covers already run these parts alone wherever that is best.
    if (position == finished_ ? later_changed : position < finished_ && own) {
      improve(covered_, cover_->best(position), row.local, horizon_ - 1);
    }
  }
  for (int level = 0; level < levels_; ++level) climb(level);
}

void Bounds::climb(int level) {
  const int position = end_ - level;
  Row& row = rows_[level];
  row.most.clear();
  // From `from` up to `to`, a plan may take as much as `upper` is above `lower`.
  const auto allow = [&](const List& upper, const auto& lower, Bytes from, Bytes to) {
    auto up = first_above(upper, from);
    auto low = first_above(lower, from);
    for (; from < to; ++effort_) {
      from = std::min({up == upper.end() ? to : up->memory, low == lower.end() ? to : low->memory, to});
      if (up == upper.begin() || up[-1].cycles >= max_cycles) {
        raise(row.most, from - 1, endless);
      } else if (!memory_only_) {
        raise(row.most, from - 1, up[-1].cycles - low[-1].cycles);
      }
      up += up != upper.end() && up->memory == from;
      low += low != lower.end() && low->memory == from;
    }
  };
  const Bytes top = cover_->budget() + 1;
  Bytes from = cover_->floor();
  if (position <= finished_) {
    const std::vector<Label>& prefix = cover_->best(position);
    if (prefix.empty()) return;
    from = std::max(from, prefix.front().memory);
    allow(covered_, prefix, from, horizon_);
    from = std::max(from, horizon_);
  } else if (!learns_) {
    const Cycles before = rival_->points.empty() ? 0 : rival_->least_before[position];
    return allow(covered_, std::array{Point{0, before}}, from, top);
  }
  allow(row.local, std::array{Point{}}, from, top);
}

}  // namespace sluice::detail
