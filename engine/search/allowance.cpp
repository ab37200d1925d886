#include "engine/search/allowance.h"

#include "engine/search/pareto.h"

namespace sluice::detail {
namespace {

/// Joins stairs that are within a hundredth of each other, into one that lets all their plans pass.
void coarsen(std::span<const Stair> stairs, Staircase& coarse) {
  coarse.clear();
  Stair first;
  for (const Stair& stair : stairs) {
    if (!coarse.empty() && (stair.memory - first.memory <= first.memory / 128 ||
                            first.cycles - stair.cycles <= stair.cycles / 128)) {
      coarse.back().memory = stair.memory;
    } else {
      coarse.push_back(first = stair);
    }
  }
}

}  // namespace

/// The staircase for plans that have yet to take one of the level's trades, from that for those that have.
Range Allowance::before_paying(int level, Range after) {
  const Least& least = least_[level];
  const Least& shallower = least_[level - 1];
  coarsen(stairs(after), coarse_);
  united_.clear();
  for (const StageOption& trade : *least.trades) {
    const Stair excess{shallower.memory + trade.memory - least.memory,
                       shallower.cycles + trade.cycles - least.cycles};
    scratch_.clear();
    auto known = united_.begin();
    const auto keep_below = [&](Bytes memory) {
      for (; known != united_.end() && known->memory < memory; ++known)
        raise(scratch_, known->memory, known->cycles);
    };
    for (auto stair = first_above(coarse_, excess.memory - 1);
         stair != coarse_.end() && stair->cycles >= excess.cycles; ++stair) {
      keep_below(stair->memory - excess.memory);
      raise(scratch_, stair->memory - excess.memory, stair->cycles - excess.cycles);
    }
    keep_below(std::numeric_limits<Bytes>::max());
    effort_ += std::ssize(coarse_) + std::ssize(united_);
    united_.swap(scratch_);
  }
  stairs_.insert(stairs_.end(), united_.begin(), united_.end());
  return {std::ssize(stairs_) - std::ssize(united_), std::ssize(stairs_)};
}

void Allowance::build(const Bounds& bounds, bool spilled, std::span<const Least> least, int from) {
  effort_ = 0;
  least_ = least;
  stairs_.clear();
  spans_.resize(least.size());
  depth_ = 0;
  Range deeper;
  for (int level = static_cast<int>(least.size()) - 1; level >= from; --level) {
    if (!deeper.empty() && least[level + 1].trades != nullptr) deeper = before_paying(level + 1, deeper);
    const Bytes memory = least[level].memory + least[level].closing;
    const Cycles cycles = least[level].cycles;
    const Bytes room = least[level].most_to_grow - least[level].memory;
    const Staircase& most = bounds.most(level, spilled);
    auto own = first_above(most, memory - 1);
    const auto closes = [&] { return own != most.end() && own->cycles >= cycles; };
    if (closes()) depth_ = std::max(depth_, level + 1);
    if (closes() || (!deeper.empty() && stairs_[deeper.end - 1].memory > room)) {
      const std::size_t first = stairs_.size();
      while (closes() || !deeper.empty()) {
        if (deeper.empty() ||
            (closes() && own->memory - memory < std::min(stairs_[deeper.begin].memory, room))) {
          raise(stairs_, own->memory - memory, own->cycles - cycles, first);
          ++own;
        } else {
          const Stair stair = stairs_[deeper.begin++];
          raise(stairs_, std::min(stair.memory, room), stair.cycles, first);
        }
      }
      deeper = {static_cast<std::int64_t>(first), std::ssize(stairs_)};
    }
    spans_[level] = deeper;
  }
}

}  // namespace sluice::detail
