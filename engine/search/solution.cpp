#include "engine/search/solution.h"

#include "engine/search/pareto.h"

namespace sluice::detail {

std::vector<Range> stretches(std::span<const int> depths) {
  const int size = static_cast<int>(depths.size());
  std::vector<bool> crossed(size);
  for (int end = size - 1, reached = size; end >= 0; --end) {
    reached = std::min(reached, end + 1 - depths[end]);
    crossed[end] = reached < end;
  }
  std::vector<Range> found{{0, size}};
  for (int cut = 0; cut + shortest_stretch <= size; ++cut) {
    if (crossed[cut] || cut < found.back().begin + shortest_stretch) continue;
    found.back().end = cut;
    found.push_back({cut, size});
  }
  return found;
}

const EndPlans& Solution::plans(int end) const {
  return std::ranges::partition_point(covers_, [&](const Cover& cover) { return cover.stretch().end <= end; })
      ->plans(end);
}

std::vector<Label> Solution::frontier() const {
  std::vector<std::vector<Label>> lists;
  for (const Cover& cover : covers_) lists.push_back(cover.frontier());
  // In pairs, so that no long list is walked for each short one.
  std::vector<Label> joined;
  for (std::size_t gap = 1; gap < lists.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < lists.size(); i += 2 * gap) {
      join(lists[i], lists[i + gap], 0, unlimited, joined);
      lists[i].swap(joined);
    }
  }
  return std::move(lists[0]);
}

void Solution::spell(Bytes memory, Schedule& schedule) const {
  for (const Cover& cover : covers_) cover.spell(memory, schedule);
  std::sort(schedule.spilled.begin(), schedule.spilled.end());
}

}  // namespace sluice::detail
