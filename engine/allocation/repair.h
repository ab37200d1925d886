#pragma once

#include "engine/allocation/exact.h"

namespace sluice::allocation {

/// Lowers a placement's arena by local search. Around each item that sticks out, it searches ever wider
/// windows of time, in which items that cross the window's edge keep their addresses. The placement is valid
/// at all times.
class Repair {
 public:
  Repair(const Problem& problem, Placement& placement, Bytes& lower_bound, Effort& effort);

  /// Tries to bring every item within `capacity`, and stops at the first that it cannot. More `patience`
  /// allows wider windows and longer searches.
  void fit(Bytes capacity, std::int64_t patience);

  /// Aims at the lower bound. Where an item cannot meet the aim, the aim rises to what that item can meet.
  void shrink(std::int64_t patience);

 private:
  Bytes top(int item) const { return placement_.addresses[item] + problem_.items[item].height; }
  std::vector<int> items_above(Bytes level) const;
  void collect(Range window, int node, std::vector<int>& items) const;
  Attempt search(Range window, std::span<const int> items, bool hold_edges, Bytes capacity);
  bool lower(int item, Bytes capacity);
  Bytes lower_most(int item, Bytes least);
  void measure();

  const Problem& problem_;
  Placement& placement_;
  Bytes& lower_bound_;
  Effort& effort_;
  Bytes granule_;  ///< The least arena is a multiple of it.
  std::int64_t patience_ = 0;
  std::vector<int> crossings_;  ///< Per section: how many items live on into it from the one before.
  std::vector<int> by_begin_;
  std::vector<Range> spans_;  ///< A binary tree over `by_begin_`: the sections that each node's items span.
};

}  // namespace sluice::allocation
