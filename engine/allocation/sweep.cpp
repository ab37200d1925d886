#include "engine/allocation/sweep.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace sluice::allocation {
namespace {

std::uint64_t mix(std::uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  return value ^ (value >> 29);
}

class Sweep {
 public:
  Sweep(const Problem& problem, Bytes capacity, int width)
      : problem_(problem), capacity_(capacity), width_(width), order_(problem.items.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](int index) {
      const Item& item = problem.items[index];
      return std::tuple(start(item), brief(item), -item.height);
    });
  }

  Attempt run(Effort& effort) {
    for (std::size_t step = 0; step < order_.size(); ++step) {
      const Item& item = problem_.items[order_[step]];
      if (!effort.spend(std::ssize(states_) * std::ssize(alive_) / 48)) return {};
      extend(item);
      if (states_.empty()) return {};
      const int next =
          step + 1 < order_.size() ? start(problem_.items[order_[step + 1]]) : problem_.sections();
      if (next > start(item) || states_.size() > width_) cull(next);
    }
    Attempt attempt{Verdict::fits, std::vector<Bytes>(order_.size())};
    std::size_t link = states_[0].link;
    for (std::size_t step = order_.size(); step-- > 0; link = links_[link].previous) {
      attempt.addresses[order_[step]] = links_[link].address;
    }
    return attempt;
  }

 private:
  /// One item's address, and the way back to those placed before it.
  struct Link {
    Bytes address;
    std::size_t previous;
  };

  struct State {
    std::size_t link = 0;
    std::size_t row = 0;  ///< Where its address for each of `alive_` starts in `rows_`.
    double cost = 0;
    std::uint64_t key = 0;
  };

  /// Relative to an item that is alive: the addresses, both ends left out, at which the next would hit it.
  struct Clash {
    std::size_t column;
    Range addresses;
  };

  /// Pinned items go first, so that all others know of them.
  static int start(const Item& item) { return item.pin ? -1 : item.begin; }
  static bool brief(const Item& item) { return item.end - item.begin == 1; }

  std::vector<Clash> clashes_of(const Item& item) const {
    std::vector<Clash> clashes;
    for (std::size_t column = 0; column < alive_.size(); ++column) {
      for (const Bar& other : problem_.bars_of(*alive_[column])) {
        if (other.end <= item.begin || other.begin >= item.end) continue;
        for (const Bar& bar : problem_.bars_of(item)) {
          if (other.end <= bar.begin || other.begin >= bar.end) continue;
          const Bytes apart = other.offset - bar.offset;
          clashes.push_back({column, {apart - bar.size, apart + other.size}});
        }
      }
    }
    return clashes;
  }

  /// Leaves in `gaps_` the first and the last address of each run that is open to the item.
  void find_gaps(const Item& item, const State& state, std::span<const Clash> clashes) {
    barred_.clear();
    for (const auto& [column, addresses] : clashes) {
      barred_.push_back(
          {rows_[state.row + column] + addresses.begin, rows_[state.row + column] + addresses.end});
    }
    std::ranges::sort(barred_, {}, &Range::begin);
    const Bytes highest = capacity_ - item.height;
    barred_.push_back({highest, highest});
    gaps_.clear();
    Bytes low = 0;
    for (const Range& range : barred_) {
      if (const Bytes high = std::min(range.begin, highest); low <= high) {
        const Range gap{round_up(low, item.alignment), high - high % item.alignment};
        if (gap.begin <= gap.end) gaps_.push_back(gap);
      }
      low = std::max(low, range.end);
    }
  }

  void extend(const Item& item) {
    const std::vector<Clash> clashes = item.pin ? std::vector<Clash>{} : clashes_of(item);
    next_states_.clear();
    next_rows_.clear();
    for (const State& state : states_) {
      const auto add = [&](Bytes address) {
        next_states_.push_back({links_.size(), next_rows_.size()});
        links_.push_back({address, state.link});
        next_rows_.insert(next_rows_.end(), rows_.begin() + state.row,
                          rows_.begin() + state.row + alive_.size());
        next_rows_.push_back(address);
      };
      find_gaps(item, state, clashes);
      if (item.pin) {
        add(*item.pin);
      } else if (!brief(item)) {
        for (const Range& gap : gaps_) {
          add(gap.begin);
          if (gap.end != gap.begin) add(gap.end);
        }
      } else if (!gaps_.empty()) {
        // It is gone before any later item comes, so the tightest gap will do.
        add(std::ranges::min(gaps_, {}, [](const Range& gap) { return gap.end - gap.begin; }).begin);
      }
    }
    states_.swap(next_states_);
    rows_.swap(next_rows_);
    alive_.push_back(&item);
  }

  /// Adds what is left of an item to a state's cost and key. The cost is low if what has long to live lies
  /// near an end of the arena, where it splits no gap. The key does not change if like items swap places.
  void weigh(const Item& item, Bytes address, int now, State& state) const {
    for (const Bar& bar : problem_.bars_of(item)) {
      const int begin = std::max(bar.begin, now);
      if (bar.end <= begin) continue;
      const Bytes low = address + bar.offset;
      const Bytes from_end = std::min(low, capacity_ - low - bar.size);
      state.cost += static_cast<double>(from_end) * (bar.end - begin);
      state.key += mix(mix(mix(low) + bar.size) + (std::uint64_t(begin) << 32) + bar.end);
    }
  }

  /// Forgets the items that end by `now`, and keeps the best of the states that still differ.
  void cull(int now) {
    for (State& state : states_) {
      std::size_t kept = state.row;
      for (std::size_t column = 0; column < alive_.size(); ++column) {
        if (alive_[column]->end <= now) continue;
        const Bytes address = rows_[kept++] = rows_[state.row + column];
        if (!alive_[column]->pin) weigh(*alive_[column], address, now, state);
      }
    }
    std::erase_if(alive_, [&](const Item* item) { return item->end <= now; });
    std::ranges::sort(states_, {},
                      [](const State& state) { return std::tuple(state.cost, state.key, state.link); });
    const auto alike = [](const State& a, const State& b) { return a.key == b.key; };
    states_.erase(std::unique(states_.begin(), states_.end(), alike), states_.end());
    states_.resize(std::min(states_.size(), width_));
  }

  const Problem& problem_;
  Bytes capacity_;
  std::size_t width_;
  std::vector<int> order_;
  std::vector<const Item*> alive_;
  std::vector<Link> links_;
  std::vector<State> states_{State{}};
  std::vector<Bytes> rows_;
  // Kept between steps only for their capacity:
  std::vector<State> next_states_;
  std::vector<Bytes> next_rows_;
  std::vector<Range> barred_;
  std::vector<Range> gaps_;
};

}  // namespace

Attempt place_in_time_order(const Problem& problem, Bytes capacity, int width, Effort& effort) {
  return Sweep(problem, capacity, width).run(effort);
}

}  // namespace sluice::allocation
