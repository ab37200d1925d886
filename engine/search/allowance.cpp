#include "engine/search/allowance.h"

#include "engine/search/pareto.h"

namespace sluice::detail {

void Allowance::build(const Bounds& bounds, bool spilled, std::span<const Least> least) {
  least_ = least;
  stairs_.clear();
  spans_.resize(least.size());
  depth_ = 0;
  Range later;
  for (int level = static_cast<int>(least.size()) - 1; level >= 0; --level) {
    const Bytes memory = least[level].memory + least[level].closing;
    const Cycles cycles = least[level].cycles;
    const Bytes room = least[level].most_to_grow - least[level].memory;
    const Staircase& most = bounds.most(level, spilled);
    auto own = first_above(most, memory - 1);
    const auto closes = [&] { return own != most.end() && own->cycles >= cycles; };
    if (closes()) depth_ = std::max(depth_, level + 1);
    if (closes() || (!later.empty() && stairs_[later.end - 1].memory > room)) {
      const std::size_t first = stairs_.size();
      while (closes() || !later.empty()) {
        if (later.empty() ||
            (closes() && own->memory - memory < std::min(stairs_[later.begin].memory, room))) {
          raise(stairs_, own->memory - memory, own->cycles - cycles, first);
          ++own;
        } else {
          const Stair stair = stairs_[later.begin++];
          raise(stairs_, std::min(stair.memory, room), stair.cycles, first);
        }
      }
      later = {static_cast<std::int64_t>(first), std::ssize(stairs_)};
    }
    spans_[level] = later;
  }
}

}  // namespace sluice::detail
