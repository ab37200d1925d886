#include "engine/allocation/occupancy.h"

#include <algorithm>
#include <bit>

namespace sluice::allocation {
namespace {

/// Visits the fewest nodes that together cover the leaves from `left` up to `right`.
void for_each_cover(int left, int right, const auto& visit) {
  for (; left < right; left /= 2, right /= 2) {
    if (left % 2 == 1) visit(left++);
    if (right % 2 == 1) visit(--right);
  }
}

}  // namespace

Occupancy::Occupancy(const Problem& problem)
    : problem_(problem), leaves_(static_cast<int>(std::bit_ceil(problem.load.size()))), nodes_(2 * leaves_) {}

void Occupancy::clear() {
  for (Node& node : nodes_) {
    node.throughout.clear();
    node.somewhere.clear();
  }
}

/// Returns whether any byte was new.
bool Occupancy::add(Ranges& ranges, Range added) {
  const auto first = std::ranges::lower_bound(ranges, added.begin, {}, &Range::end);
  if (first == ranges.end() || first->begin > added.end) {
    ranges.insert(first, added);
    return true;
  }
  if (first->begin <= added.begin && added.end <= first->end) return false;
  auto last = first;
  while (last + 1 != ranges.end() && last[1].begin <= added.end) ++last;
  *first = {std::min(first->begin, added.begin), std::max(last->end, added.end)};
  ranges.erase(first + 1, last + 1);
  return true;
}

void Occupancy::insert(const Item& item, Bytes address) {
  for (const Bar& bar : problem_.bars_of(item)) {
    const Range bytes{address + bar.offset, address + bar.offset + bar.size};
    // A parent's `somewhere` includes its children's, so each climb can stop where it adds nothing.
    for (int node : {leaves_ + bar.begin, leaves_ + bar.end - 1}) {
      while (node > 0 && add(nodes_[node].somewhere, bytes)) node /= 2;
    }
    for_each_cover(leaves_ + bar.begin, leaves_ + bar.end, [&](int node) {
      add(nodes_[node].somewhere, bytes);
      if (node < leaves_) add(nodes_[node].throughout, bytes);
    });
  }
}

void Occupancy::consider(const Item& item) {
  item_ = &item;
  obstacles_.clear();
  for (const Bar& bar : problem_.bars_of(item)) {
    const auto avoid = [&](const Ranges& taken) {
      if (!taken.empty()) obstacles_.push_back({&taken, bar.offset, bar.size});
    };
    for (int left = (leaves_ + bar.begin) / 2, right = (leaves_ + bar.end - 1) / 2; left > 0;
         left /= 2, right /= 2) {
      avoid(nodes_[left].throughout);
      if (right != left) avoid(nodes_[right].throughout);
    }
    for_each_cover(leaves_ + bar.begin, leaves_ + bar.end, [&](int node) { avoid(nodes_[node].somewhere); });
  }
}

Bytes Occupancy::lowest(Bytes from) const {
  Bytes address = from;
  for (Bytes tried = -1; tried != address;) {
    tried = address;
    for (const auto& [taken, offset, size] : obstacles_) {
      auto range = std::ranges::upper_bound(*taken, address + offset, {}, &Range::end);
      for (; range != taken->end() && range->begin < address + offset + size; ++range) {
        address = round_up(range->end - offset, item_->alignment);
      }
    }
  }
  return address;
}

std::optional<Bytes> Occupancy::highest(Bytes capacity) const {
  const auto round_down = [&](Bytes address) { return -round_up(-address, item_->alignment); };
  Bytes address = round_down(capacity - item_->height);
  for (Bytes tried = -1; tried != address && address >= 0;) {
    tried = address;
    for (const auto& [taken, offset, size] : obstacles_) {
      auto range = std::ranges::lower_bound(*taken, address + offset + size, {}, &Range::begin);
      for (; range != taken->begin() && range[-1].end > address + offset; --range) {
        address = round_down(range[-1].begin - offset - size);
      }
    }
  }
  return address >= 0 ? std::optional(address) : std::nullopt;
}

}  // namespace sluice::allocation
