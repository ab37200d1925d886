#include "engine/allocation/repair.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/allocation/sweep.h"

namespace sluice::allocation {
namespace {

/// A window holds at most this many items for each unit of patience.
constexpr std::int64_t items_per_patience = 64;
/// The beam search goes first while it is this narrow. At a patience of 1 it is the only search.
constexpr std::int64_t beam_per_patience = 16;
constexpr std::int64_t max_sweep_patience = 64;
/// Bringing an item down earns back up to this much effort, so that a long problem is not cut short for
/// having many easy faults.
constexpr std::int64_t refund = 5000;

Bytes granule_of(const Problem& problem) {
  Bytes granule = 0;
  for (const Bar& bar : problem.bars) granule = std::gcd(granule, std::gcd(bar.size, bar.offset));
  for (const Item& item : problem.items) granule = std::gcd(granule, item.pin.value_or(0));
  if (std::ranges::any_of(problem.items, [&](const Item& item) { return granule % item.alignment != 0; })) {
    for (const Item& item : problem.items) granule = std::gcd(granule, item.alignment);
  }
  return granule;
}

}  // namespace

Repair::Repair(const Problem& problem, Placement& placement, Bytes& lower_bound, Effort& effort)
    : problem_(problem),
      placement_(placement),
      lower_bound_(lower_bound),
      effort_(effort),
      granule_(granule_of(problem)),
      crossings_(problem.sections() + 1),
      by_begin_(problem.items.size()),
      spans_(2 * std::bit_ceil(problem.items.size()), {problem.sections(), 0}) {
  for (const Item& item : problem.items) {
    ++crossings_[item.begin + 1];
    --crossings_[item.end];
  }
  std::partial_sum(crossings_.begin(), crossings_.end(), crossings_.begin());

  std::iota(by_begin_.begin(), by_begin_.end(), 0);
  std::ranges::stable_sort(by_begin_, {}, [&](int item) { return problem.items[item].begin; });
  const std::size_t leaves = spans_.size() / 2;
  for (std::size_t i = 0; i < by_begin_.size(); ++i) {
    spans_[leaves + i] = {problem.items[by_begin_[i]].begin, problem.items[by_begin_[i]].end};
  }
  for (std::size_t node = leaves - 1; node > 0; --node) {
    spans_[node] = {spans_[2 * node].begin, std::max(spans_[2 * node].end, spans_[2 * node + 1].end)};
  }
}

/// Highest first: if that one cannot come down, the others need not.
std::vector<int> Repair::items_above(Bytes level) const {
  std::vector<int> items;
  std::ranges::copy_if(by_begin_, std::back_inserter(items), [&](int item) { return top(item) > level; });
  std::ranges::stable_sort(items, std::greater{}, [&](int item) { return top(item); });
  return items;
}

/// Appends the items below `node` that have a bar in the window.
void Repair::collect(Range window, int node, std::vector<int>& items) const {
  if (spans_[node].end <= window.begin || spans_[node].begin >= window.end) return;
  if (const std::size_t leaves = spans_.size() / 2; node >= leaves) {
    const int item = by_begin_[node - leaves];
    const auto inside = [&](const Bar& bar) { return bar.end > window.begin && bar.begin < window.end; };
    if (std::ranges::any_of(problem_.bars_of(problem_.items[item]), inside)) items.push_back(item);
    return;
  }
  collect(window, 2 * node, items);
  collect(window, 2 * node + 1, items);
}

/// With its edges held, what fits the window fits the whole problem. Without, what does not fit it fits
/// nowhere.
Attempt Repair::search(Range window, std::span<const int> items, bool hold_edges, Bytes capacity) {
  std::vector<AllocationRequest> requests;
  for (const int index : items) {
    const Item& item = problem_.items[index];
    AllocationRequest& request = requests.emplace_back(AllocationRequest{{}, item.alignment, item.pin});
    if (hold_edges && (item.begin < window.begin || item.end > window.end)) {
      request.address = placement_.addresses[index];
    }
    for (const Bar& bar : problem_.bars_of(item)) {
      const Range inside{std::max<int>(bar.begin, window.begin), std::min<int>(bar.end, window.end)};
      if (!inside.empty()) request.pieces.push_back({inside, bar.size, bar.offset});
    }
  }
  if (!effort_.spend(1 + std::ssize(items) / 4)) return {};
  const Problem part(requests);
  if (hold_edges && patience_ <= max_sweep_patience) {
    Attempt attempt =
        place_in_time_order(part, capacity, static_cast<int>(beam_per_patience * patience_), effort_);
    if (attempt.verdict == Verdict::fits || patience_ == 1) return attempt;
  }
  return place_exactly(part, capacity, patience_, effort_);
}

/// Returns whether the item is now within `capacity`. No item goes above it.
bool Repair::lower(int item, Bytes capacity) {
  Range window{problem_.items[item].begin, problem_.items[item].end};
  for (std::int64_t reach = 2; capacity >= lower_bound_ && effort_.left() > 0; reach *= 3) {
    for (int i = 0; i < reach && crossings_[window.begin] > 0; ++i) --window.begin;
    for (int i = 0; i < reach && crossings_[window.end] > 0; ++i) ++window.end;
    std::vector<int> items;
    collect(window, 1, items);
    const Attempt attempt = search(window, items, true, capacity);
    for (int i = 0; i < attempt.addresses.size(); ++i) placement_.addresses[items[i]] = attempt.addresses[i];
    if (attempt.verdict == Verdict::fits) return true;

    const bool whole = crossings_[window.begin] == 0 && crossings_[window.end] == 0;
    if ((whole || patience_ == 1 ? attempt : search(window, items, false, capacity)).verdict ==
        Verdict::impossible) {
      lower_bound_ = capacity + granule_;
    }
    if (whole || std::ssize(items) > items_per_patience * patience_) break;
  }
  return false;
}

/// Bisects for the lowest that the item can end, given that it cannot meet `missed`. More patience buys more
/// precision.
Bytes Repair::lower_most(int item, Bytes missed) {
  const Bytes precision = std::max(granule_, missed / (64 * patience_ * patience_));
  while (top(item) - missed > precision && effort_.left() > 0) {
    const Bytes goal = missed + round_up((top(item) - missed) / 2, granule_);
    if (!lower(item, goal)) missed = goal;
  }
  return std::max(missed, top(item));
}

void Repair::measure() {
  placement_.arena = 0;
  for (const int item : by_begin_) placement_.arena = std::max(placement_.arena, top(item));
}

void Repair::fit(Bytes capacity, std::int64_t patience) {
  patience_ = patience;
  for (const int item : items_above(capacity)) {
    const std::int64_t before = effort_.left();
    if (top(item) > capacity && !lower(item, capacity / granule_ * granule_)) break;
    effort_.earn(std::min(before - effort_.left(), refund));
  }
  measure();
}

void Repair::shrink(std::int64_t patience) {
  patience_ = patience;
  Bytes aim = lower_bound_;
  // Bisection can lift items that were already dealt with. Dealing with them again earns nothing.
  for (bool first = true; placement_.arena > aim && effort_.left() > 0; first = false, measure()) {
    for (const int item : items_above(aim)) {
      const std::int64_t before = effort_.left();
      const bool met = top(item) <= aim || lower(item, aim);
      if (!met) aim = lower_most(item, aim);
      if (first && (met || patience_ == 1)) effort_.earn(std::min(before - effort_.left(), refund));
    }
  }
}

}  // namespace sluice::allocation
