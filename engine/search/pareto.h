#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sluice/shape.h"

// A Pareto list is sorted by rising `memory` and strictly falling `cost()`.

namespace sluice::detail {

/// Unites two Pareto lists in `list`. Of two equal entries, the one that is `earlier` stays. The
/// scratch only grows.
template <class T, class Earlier>
void unite(std::vector<T>& list, std::type_identity_t<std::span<const T>> added, std::vector<T>& scratch,
           Earlier earlier) {
  if (added.empty()) return;
  if (list.empty()) return list.assign(added.begin(), added.end());
  if (scratch.size() < list.size() + added.size()) scratch.resize(2 * (list.size() + added.size()));
  const T* a = list.data();
  const T* b = added.data();
  const T* const a_end = a + list.size();
  const T* const b_end = b + added.size();
  T* out = scratch.data();
  // Which list comes next is as good as random, so only ties branch.
  const auto next = [&]() -> const T& {
    bool from_b = b->memory < a->memory;
    if (b->memory == a->memory) [[unlikely]] {
      from_b = b->cost() == a->cost() ? earlier(*b, *a) : b->cost() < a->cost();
    }
    const T* const heads[] = {a, b};
    a += !from_b;
    b += from_b;
    return *heads[from_b];
  };
  *out = next();
  auto least = out++->cost();
  while (a != a_end && b != b_end) {
    const T& entry = next();
    *out = entry;
    out += entry.cost() < least;
    least = std::min(least, entry.cost());
  }
  const std::span rest = a != a_end ? std::span(a, a_end) : std::span(b, b_end);
  out = std::copy(std::ranges::find_if(rest, [&](const T& entry) { return entry.cost() < least; }),
                  rest.end(), out);
  list.assign(scratch.data(), out);
}

template <class T>
void unite(std::vector<T>& list, std::type_identity_t<std::span<const T>> added, std::vector<T>& scratch) {
  unite(list, added, scratch, [](const T&, const T&) { return false; });
}

template <class List>
auto first_above(const List& list, Bytes memory) {
  return std::partition_point(list.begin(), list.end(),
                              [&](const auto& entry) { return entry.memory <= memory; });
}

/// The cheapest entry of a Pareto list that needs at most `memory`, or null.
template <class List>
const typename List::value_type* best_within(const List& list, Bytes memory) {
  const auto above = first_above(list, memory);
  return above == list.begin() ? nullptr : &above[-1];
}

/// Calls `visit(memory, from_a, from_b)` with the cheapest entry of each list, at each amount of memory up to
/// `limit` where either changes. Entries of `b` need `more_memory` on top of their own.
template <class A, class B, class Visit>
void for_each_pair(const A& a, const B& b, Bytes more_memory, Bytes limit, Visit visit) {
  if (a.empty() || b.empty()) return;
  Bytes memory = std::max(a.front().memory, b.front().memory + more_memory);
  auto next_a = first_above(a, memory);
  auto next_b = first_above(b, memory - more_memory);
  while (memory <= limit) {
    visit(memory, next_a[-1], next_b[-1]);
    const Bytes at_a = next_a == a.end() ? limit + 1 : next_a->memory;
    const Bytes at_b = next_b == b.end() ? limit + 1 : next_b->memory + more_memory;
    memory = std::min(at_a, at_b);
    if (memory > limit) return;
    next_a += at_a == memory;
    next_b += at_b == memory;
  }
}

}  // namespace sluice::detail
