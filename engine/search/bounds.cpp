#include "engine/search/bounds.h"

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
  cone_ = &cone;
  cover_ = &cover;
  levels_ = static_cast<int>(cone.levels.size());
  active_ = false;
  stale_.fill(false);
  effort_ = 0;
  if (rows_.size() < levels_) rows_.resize(levels_);
  for (Row& row : std::span(rows_).first(levels_)) {
    for (Staircase& most : row.most) most.assign(1, {cover.budget(), endless});
  }
}

void Bounds::reset(const Cone& cone, const Cover& cover, int finished, const Rival& rival,
                   const SearchOptions& options) {
  reset(cone, cover);
  const Sequence& sequence = cover.sequence();
  end_ = cone.levels[0].position;
  finished_ = finished;
  memory_only_ = options.goal == Goal::least_memory;
  spills_ = sequence.problem.spills;
  active_ = true;
  stale_.fill(true);
  covered_.clear();
  covered_spilling_.clear();
  const int first = static_cast<int>(cover.stretch().begin);
  for (const Point& point : rival.points) {
    const Cycles others =
        rival.least_before.back() - rival.least_before[end_ + 1] + rival.least_before[first];
    covered_.push_back({point.memory, point.cycles - others});
  }
  // A cover of more parts ends its last finished plan at one of these cuts.
  least_so_far_ = unlimited;
  for (int cut = finished;
       finished < end_ && cut >= std::max(finished + 1 - options.space.max_cascade, first); --cut) {
    if (!prefix(cut).empty()) least_so_far_ = std::min(least_so_far_, prefix(cut).front().memory);
  }
  horizon_ = 0;
  for (int level = 0; level < levels_ && !spills_; ++level) {
    const int position = end_ - level;
    Row& row = rows_[level];
    row.alone.clear();
    row.local.clear();
    row.changed = level > 0;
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

template <class Before, class After>
void Bounds::improve(List& list, const Before& before, const After& after, Bytes more_memory, Bytes limit) {
  added_.clear();
  for_each_pair(before, after, more_memory, limit, [&](Bytes memory, const auto& first, const auto& second) {
    const Cycles cycles = add_cycles(first.cycles, second.cycles);
    if (added_.empty() || cycles < added_.back().cycles) added_.push_back({memory, cycles});
  });
  unite(list, added_, scratch_);
}

/// From `from` up to `to`, a plan may take as much as `upper` is above `lower`. Stairs are added downwards.
template <class Lower>
void Bounds::allow(const List& upper, const Lower& lower, Bytes from, Bytes to) {
  if (from >= to) return;
  auto up = first_above(upper, to - 1);
  auto low = first_above(lower, to - 1);
  const std::size_t room = stair_count_ + (up - upper.begin()) + (low - lower.begin()) + 1;
  if (stairs_.size() < room) stairs_.resize(2 * room);
  Stair* out = &stairs_[stair_count_];
  Cycles best = stair_count_ > 0 ? out[-1].cycles : memory_only_ ? endless - 1 : -1;
  std::int64_t steps = 0;
  for (; to > from && up != upper.begin() && up[-1].cycles < max_cycles; ++steps) {
    *out = {to - 1, up[-1].cycles - low[-1].cycles};
    const Cycles cycles = out->cycles;
    out += cycles > best;
    best = std::max(best, cycles);
    to = std::max(up[-1].memory, low[-1].memory);
    up -= up[-1].memory == to;
    low -= low[-1].memory == to;
  }
  if (to > from && best < endless) *out++ = {to - 1, endless};
  stair_count_ = out - stairs_.data();
  effort_ += steps;
}

std::span<Stair> Bounds::allowed() { return std::span(stairs_).first(std::exchange(stair_count_, 0)); }

/// Where nothing spills, a cut has one state, or none if nothing fits the budget.
const std::vector<Label>& Bounds::prefix(int cut) const {
  static const std::vector<Label> none;
  return cover_->states(cut).empty() ? none : cover_->states(cut)[0].labels;
}

Bounds::List& Bounds::covered(const Spilled& spilled) {
  return covered_spilling_.try_emplace(spilled, covered_).first->second;
}

void Bounds::add(int level, const ClosedGroup& group) {
  if (!active_) return;
  stale_.fill(true);
  if (!spills_) {
    assign(added_, group.plans, 0);
    unite(rows_[level].local, added_, scratch_);
    rows_[level].changed = true;
    return;
  }
  for (const Cover::State& from : cover_->states(group.first)) {
    if (const auto move = cover_->move(from, group, end_)) {
      improve(covered(move->spilled), from.labels, group.plans, move->memory, cover_->budget());
    }
  }
}

void Bounds::refresh(bool spilled) {
  if (!std::exchange(stale_[spilled ? 1 : 0], false)) return;
  effort_ = 0;
  if (!spills_) compose();
  for (int level = 0; level < levels_; ++level) spills_ ? climb_states(level, spilled) : climb(level);
}

/// Puts what has changed together with parts that run alone, and with the covers before it.
void Bounds::compose() {
  bool later_changed = false;
  for (int level = 0; level < levels_; ++level) {
    const int position = end_ - level;
    Row& row = rows_[level];
    if (later_changed) improve(row.local, row.alone, rows_[level - 1].local, 0, cover_->budget());
    const bool own = std::exchange(row.changed, false);
    later_changed |= own;
    // Earlier covers already run these parts alone wherever that is best.
    if (position == finished_ ? later_changed : position < finished_ && own) {
      improve(covered_, prefix(position), row.local, 0, horizon_ - 1);
    }
  }
}

void Bounds::climb(int level) {
  const int position = end_ - level;
  Staircase& most = rows_[level].most[0];
  most.clear();
  const bool finished = position <= finished_;
  if (finished && prefix(position).empty()) return;
  const Bytes from = std::max(cover_->floor(), finished ? prefix(position).front().memory : least_so_far_);
  allow(rows_[level].local, std::array{Point{}}, std::max(from, finished ? horizon_ : 0),
        cover_->budget() + 1);
  if (finished) allow(covered_, prefix(position), from, horizon_);
  const auto stairs = allowed();
  most.assign(stairs.rbegin(), stairs.rend());
}

/// A plan is of use if it is so after any of the states at its start.
void Bounds::climb_states(int level, bool spilled) {
  Staircase& most = rows_[level].most[spilled ? 1 : 0];
  most.clear();
  const ClosedGroup group{.first = end_ - level,
                          .spilled_outputs = spilled ? cone_->spillable_outputs : Spilled{}};
  for (const Cover::State& from : cover_->states(group.first)) {
    const auto move = cover_->move(from, group, end_);
    if (!move || from.labels.empty()) continue;
    allow(covered(move->spilled), from.labels, std::max(cover_->floor(), from.labels.front().memory),
          cover_->budget() + 1);
    const auto stairs = allowed();
    for (Stair& stair : stairs) stair.memory -= move->memory;
    merged_.clear();
    std::merge(most.begin(), most.end(), stairs.rbegin(), stairs.rend(), std::back_inserter(merged_),
               [](const Stair& a, const Stair& b) { return a.memory < b.memory; });
    most.clear();
    for (const Stair& stair : merged_) raise(most, stair.memory, stair.cycles);
  }
}

}  // namespace sluice::detail
