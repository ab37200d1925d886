#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sluice/shape.h"

// A Pareto list is sorted by rising `memory` and strictly falling `cost()`.

namespace sluice::detail {

/// Unites two Pareto lists in `list`. Of two equal entries, the one that is `earlier` stays.
template <class T, class Earlier>
void unite(std::vector<T>& list, const std::vector<T>& added, std::vector<T>& scratch, Earlier earlier) {
  if (added.empty()) return;
  if (list.empty()) return list.assign(added.begin(), added.end());
  scratch.clear();
  const auto keep = [&](const T& entry) {
    if (scratch.empty() || entry.cost() < scratch.back().cost()) scratch.push_back(entry);
  };
  auto a = list.cbegin();
  auto b = added.cbegin();
  while (a != list.cend() && b != added.cend()) {
    bool b_first = b->memory < a->memory;
    if (b->memory == a->memory) b_first = b->cost() == a->cost() ? earlier(*b, *a) : b->cost() < a->cost();
    keep(b_first ? *b++ : *a++);
  }
  std::for_each(a, list.cend(), keep);
  std::for_each(b, added.cend(), keep);
  list.swap(scratch);
}

/// The cheapest entry of a Pareto list that needs at most `memory`, or null.
template <class List>
const typename List::value_type* best_within(const List& list, Bytes memory) {
  const auto above = std::partition_point(list.begin(), list.end(),
                                          [&](const auto& entry) { return entry.memory <= memory; });
  return above == list.begin() ? nullptr : &above[-1];
}

}  // namespace sluice::detail
