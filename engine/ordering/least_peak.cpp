#include "engine/ordering/least_peak.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <unordered_set>

namespace sluice::ordering {
namespace {

/// Depth first, and at each join first the branch that needs most beyond its result, as Sethi and Ullman
/// order expressions.
Order hungriest_first(const Dependencies& dependencies) {
  const std::vector<Node>& nodes = dependencies.nodes;
  std::vector<std::int64_t> relief(nodes.size());  // A branch's result less its peak.
  for (PartId id = 0; id < nodes.size(); ++id) {
    Ids branches = nodes[id].before;
    std::ranges::sort(branches, {}, [&](PartId branch) { return std::pair(relief[branch], branch); });
    Bytes held = 0;
    Bytes peak = nodes[id].read + nodes[id].made + nodes[id].scratch;
    for (const PartId branch : branches) {
      held += nodes[branch].made;
      peak = std::max(peak, held - relief[branch]);
    }
    relief[id] = nodes[id].made - peak;
  }
  return dependencies.depth_first(relief);
}

/// No order has a lower peak than this.
Bytes least_conceivable(const Dependencies& dependencies) {
  Bytes least = 0;
  for (const Node& node : dependencies.nodes) {
    least = std::max(least, node.read + node.scratch + (node.sharing == Sharing::none ? node.made : 0));
  }
  return least;
}

/// Searches the sets of parts that can have run, depth first, and remembers those that lead nowhere.
class SegmentSearch {
 public:
  SegmentSearch(const Dependencies& dependencies, std::int64_t effort)
      : nodes_(dependencies.nodes), tally_(dependencies), effort_(effort), parts_(nodes_.size()) {}

  bool exhausted() const { return effort_ < 0; }

  /// Reorders one segment's parts until their rise is at most `enough` or cannot be lowered. Returns it.
  Bytes improve(std::span<PartId> order, Bytes enough) {
    dead_ends_.clear();
    const PartId first = std::ranges::min(order);
    for (int rank = 0; rank < order.size(); ++rank) {
      const Ids& before = nodes_[order[rank]].before;
      const auto waiting = static_cast<int>(before.end() - std::ranges::lower_bound(before, first));
      parts_[order[rank]] = {rank, waiting, random_()};
    }
    end_ = first + static_cast<PartId>(order.size());
    Bytes rise = tally_.preview(order).rise;
    while (rise > enough && find(order, rise - 1)) rise = tally_.preview(order).rise;
    return rise;
  }

 private:
  struct PartState {
    int rank = 0;
    int waiting = 0;
    std::uint64_t key = 0;  ///< A set's key is the exclusive or of its parts'.
  };

  /// A set of parts that have run. Its indices are into `ready_`.
  struct Frame {
    std::size_t begin, end;  ///< The parts that can run now.
    std::size_t next, stop;  ///< Those still to try.
    Bytes live;
    std::uint64_t key;
    PartId last;
  };

  void open(std::size_t begin, Bytes live, std::uint64_t key, PartId last, Bytes limit) {
    Frame frame{begin, ready_.size(), begin, ready_.size(), live, key, last};
    effort_ -= static_cast<std::int64_t>(frame.end - begin);
    std::sort(ready_.begin() + begin, ready_.end(),
              [&](int a, int b) { return parts_[a].rank < parts_[b].rank; });
    // A part that fits and leaves no more in use can only help all that follow it.
    for (std::size_t i = begin; i < frame.stop; ++i) {
      const Tally::Step step = tally_.preview(ready_[i]);
      if (step.growth <= 0 && live + step.rise <= limit)
        std::tie(frame.next, frame.stop) = std::pair(i, i + 1);
    }
    path_.push_back(frame);
  }

  void run(std::size_t chosen, Bytes growth, Bytes limit) {
    const Frame from = path_.back();
    const PartId part = ready_[chosen];
    tally_.run(part);
    for (std::size_t i = from.begin; i < from.end; ++i) {
      if (i != chosen) ready_.push_back(ready_[i]);
    }
    for (const PartId later : nodes_[part].after) {
      if (later < end_ && --parts_[later].waiting == 0) ready_.push_back(later);
    }
    open(from.end, from.live + growth, from.key ^ parts_[part].key, part, limit);
  }

  void retreat() {
    const Frame frame = path_.back();
    path_.pop_back();
    ready_.resize(frame.begin);
    if (path_.empty()) return;
    tally_.undo(frame.last);
    for (const PartId later : nodes_[frame.last].after) parts_[later].waiting += later < end_ ? 1 : 0;
  }

  /// Replaces the order with one whose rise is within `limit`, if it finds one.
  bool find(std::span<PartId> order, Bytes limit) {
    std::ranges::copy_if(order, std::back_inserter(ready_),
                         [&](PartId id) { return parts_[id].waiting == 0; });
    open(0, 0, 0, Uses::none, limit);
    while (!path_.empty() && path_.size() <= order.size() && !exhausted()) {
      Frame& frame = path_.back();
      if (frame.next == frame.stop) {
        dead_ends_.insert(frame.key);
        retreat();
        continue;
      }
      const std::size_t chosen = frame.next++;
      const Tally::Step step = tally_.preview(ready_[chosen]);
      if (frame.live + step.rise <= limit && !dead_ends_.contains(frame.key ^ parts_[ready_[chosen]].key)) {
        run(chosen, step.growth, limit);
      }
    }
    const bool found = path_.size() > order.size();
    for (std::size_t i = 0; found && i < order.size(); ++i) order[i] = path_[i + 1].last;
    while (!path_.empty()) retreat();
    return found;
  }

  const std::vector<Node>& nodes_;
  Tally tally_;
  std::int64_t effort_;
  std::vector<PartState> parts_;
  PartId end_ = 0;  ///< Of the segment.
  std::vector<Frame> path_;
  std::vector<PartId> ready_;
  std::unordered_set<std::uint64_t> dead_ends_;
  std::mt19937_64 random_;
};

}  // namespace

LeastPeak find_least_peak(const Dependencies& dependencies, std::int64_t effort) {
  struct Segment {
    Range range;
    Bytes live;  ///< Before it.
    Bytes own_peak;
    Bytes peak;
  };
  const auto slice = [](Order& order, Range range) {
    return std::span(order).subspan(range.begin, range.size());
  };
  Order own(dependencies.nodes.size());
  std::iota(own.begin(), own.end(), 0);
  LeastPeak best{hungriest_first(dependencies), dependencies.resident, true};

  Tally tally(dependencies);
  std::vector<Segment> segments;
  Bytes live = dependencies.resident;
  for (const Range& range : dependencies.segments) {
    const Tally::Step step = tally.preview(slice(own, range));
    const Bytes rise = tally.preview(slice(best.order, range)).rise;
    if (rise >= step.rise) std::ranges::copy(slice(own, range), slice(best.order, range).begin());
    segments.push_back({range, live, live + step.rise, live + std::min(rise, step.rise)});
    if (range.size() == 1) best.peak = std::max(best.peak, live + rise);
    live += step.growth;
  }

  // The highest segments go first, since what they cannot get below is enough for the rest.
  best.peak = std::max(best.peak, least_conceivable(dependencies));
  std::erase_if(segments, [](const Segment& segment) { return segment.range.size() == 1; });
  std::ranges::stable_sort(segments, std::greater{}, &Segment::peak);
  SegmentSearch search(dependencies, effort);
  for (const Segment& segment : segments) {
    if (segment.peak <= best.peak) break;
    const Bytes peak =
        segment.live + search.improve(slice(best.order, segment.range), best.peak - segment.live);
    if (peak > best.peak) best.exact = !search.exhausted();
    best.peak = std::max(best.peak, peak);
  }
  for (const Segment& segment : segments) {
    if (segment.own_peak > best.peak) continue;
    std::ranges::copy(slice(own, segment.range), slice(best.order, segment.range).begin());
  }
  return best;
}

}  // namespace sluice::ordering
