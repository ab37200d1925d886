#include "engine/allocation/skyline.h"

#include <algorithm>

namespace sluice::allocation {

bool Skyline::can_hold(const Problem& problem) {
  constexpr std::int64_t max_entries = 8'000'000;
  std::vector<std::int64_t> starting(problem.sections() + 1);
  std::vector<std::int64_t> ending(problem.sections() + 1);
  for (const Bar& bar : problem.bars) {
    ++starting[bar.begin];
    ++ending[bar.end];
  }
  std::int64_t alive = 0;
  std::int64_t entries = 0;
  for (int section = 0; section < problem.sections(); ++section) {
    alive += starting[section] - ending[section];
    entries += alive * (1 + 2 * starting[section]);
  }
  return entries <= max_entries;
}

Skyline::Skyline(const Problem& problem, Bytes capacity)
    : problem_(problem),
      capacity_(capacity),
      states_(problem.items.size()),
      conflicts_(problem.items.size()),
      sections_(problem.sections()) {
  for (int index = 0; index < problem.items.size(); ++index) {
    const Item& item = problem.items[index];
    if (item.pin) states_[index] = {.address = *item.pin, .placed = 1};
    overhangs_ |= item.pin || item.bar_count > 1 || problem.bars[item.first_bar].offset > 0;
    for (int id = item.first_bar; id < item.first_bar + item.bar_count; ++id) {
      const Bar& bar = problem.bars[id];
      for (int section = bar.begin; section < bar.end; ++section) {
        for (const Slab& other : sections_[section].slabs) {
          if (other.item == index || section != std::max(bar.begin, problem.bars[other.bar].begin)) continue;
          const Bytes over = other.offset + other.size - bar.offset;
          const Bytes under = bar.offset + bar.size - other.offset;
          conflicts_[index].push_back({other.item, over, under});
          conflicts_[other.item].push_back({index, under, over});
        }
        sections_[section].slabs.push_back({index, id, bar.offset, bar.size});
      }
    }
  }
  for (int item = 0; overhangs_ && item < states_.size(); ++item) {
    if (!placed(item)) settle(item, 0);
  }
  for (int section = 0; section < sections_.size(); ++section) update_sections({section, section + 1}, full);
  trail_.clear();
}

void Skyline::set(Bytes& field, Bytes value) {
  if (field == value) return;
  trail_.emplace_back(&field, field);
  field = value;
}

void Skyline::undo(std::size_t mark) {
  for (; trail_.size() > mark; trail_.pop_back()) *trail_.back().first = trail_.back().second;
}

Bytes Skyline::resting_on(int item, const Conflict& conflict) const {
  return round_up(address(conflict.other) + conflict.over, problem_.items[item].alignment);
}

/// Moves an unplaced item to the first address from `least` on that is clear of all placed items.
void Skyline::settle(int item, Bytes least) {
  Bytes support = 0;
  for (Bytes tried = -1; tried != least;) {
    tried = least;
    for (const Conflict& conflict : conflicts_[item]) {
      if (!placed(conflict.other) || least + conflict.under <= address(conflict.other)) continue;
      support = std::max(support, resting_on(item, conflict));
      least = std::max(least, support);
    }
  }
  set(states_[item].address, least);
  set(states_[item].support, support);
}

std::optional<int> Skyline::possible_support(int item) const {
  for (const Conflict& conflict : conflicts_[item]) {
    if (!placed(conflict.other) && resting_on(item, conflict) <= address(item)) return conflict.other;
  }
  return std::nullopt;
}

bool Skyline::uncontested(int item) const {
  const Bytes support = states_[item].support;
  return std::ranges::all_of(conflicts_[item], [&](const Conflict& conflict) {
    return support + conflict.under <= address(conflict.other) ||
           (placed(conflict.other) && address(conflict.other) + conflict.over <= support);
  });
}

/// Brings up to date the sections whose floor is below `level`, and stops at one that is overfull.
std::optional<int> Skyline::update_sections(Range range, Bytes level) {
  for (int index = static_cast<int>(range.begin); index < range.end; ++index) {
    Section& section = sections_[index];
    if (section.floor >= level) continue;
    Bytes floor = full;
    Bytes needed = 0;
    for (const Slab& slab : section.slabs) {
      const bool waiting = !placed(slab.item);
      floor = std::min(floor, waiting ? address(slab.item) + slab.offset : full);
      needed += waiting ? slab.size : 0;
    }
    if (overhangs_) {
      for (const Slab& slab : section.slabs) {
        const Bytes bottom = address(slab.item) + slab.offset;
        if (placed(slab.item) && bottom >= floor)
          needed += std::clamp<Bytes>(capacity_ - bottom, 0, slab.size);
      }
    }
    set(section.floor, floor);
    set(section.slack, floor == full ? 0 : capacity_ - floor - needed);
    if (section.slack < 0) return index;
  }
  return std::nullopt;
}

Skyline::Move Skyline::place(int item) {
  const Item& shape = problem_.items[item];
  Range touched{shape.begin, shape.end};
  if (address(item) + shape.height > capacity_) return {touched, shape.begin};
  set(states_[item].placed, 1);
  for (const Conflict& conflict : conflicts_[item]) {
    State& other = states_[conflict.other];
    if (other.placed != 0) continue;
    const Item& other_shape = problem_.items[conflict.other];
    touched = {std::min<int>(touched.begin, other_shape.begin), std::max<int>(touched.end, other_shape.end)};
    if (other.address + conflict.over <= address(item)) continue;
    const Bytes on_top = round_up(address(item) + conflict.under, other_shape.alignment);
    if (overhangs_ && on_top > other.address) {
      settle(conflict.other, on_top);
    } else {
      set(other.address, std::max(other.address, on_top));
      set(other.support, std::max(other.support, on_top));
    }
  }
  return {touched, update_sections(touched, overhangs_ ? full : address(item) + shape.height)};
}

Skyline::Move Skyline::postpone(int item) {
  const Item& shape = problem_.items[item];
  const Range touched{shape.begin, shape.end};
  const Bytes least = address(item) + shape.alignment;
  Bytes next = full;
  for (const Conflict& conflict : conflicts_[item]) {
    const Bytes resting = resting_on(item, conflict);
    if (!placed(conflict.other) || resting >= least) next = std::min(next, std::max(resting, least));
  }
  if (next + shape.height > capacity_) return {touched, shape.begin};
  const Bytes level = address(item) + shape.height;
  settle(item, next);
  return {touched, update_sections(touched, level)};
}

}  // namespace sluice::allocation
