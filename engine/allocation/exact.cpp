#include "engine/allocation/exact.h"

#include <algorithm>
#include <random>
#include <tuple>
#include <utility>

#include "engine/allocation/skyline.h"

namespace sluice::allocation {
namespace {

bool meet(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }
Range hull(Range a, Range b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

/// A depth-first search that fills the skyline's valleys. It restarts often, and each time begins with the
/// sections that have overflowed most.
class Search {
 public:
  Search(const Problem& problem, Bytes capacity, std::int64_t patience, Effort& effort)
      : problem_(problem),
        skyline_(problem, capacity),
        effort_(effort),
        steps_left_(patience * std::ssize(problem.items)),
        random_(static_cast<std::uint32_t>(patience % 65521)),
        trouble_(problem.sections(), 1),
        appeal_(problem.items.size()) {}

  Attempt run() {
    if (std::ranges::any_of(skyline_.sections(), [](const auto& section) { return section.slack < 0; })) {
      return {Verdict::impossible};
    }
    // Luby's sequence, 1 1 2 1 1 2 4 ..., by Knuth's reluctant doubling.
    constexpr int failures_per_unit = 20;
    Attempt attempt;
    for (std::int64_t u = 1, v = 1, round = 0; attempt.verdict == Verdict::unknown && steps_left_ > 0;
         ++round) {
      restart(round);
      attempt.verdict = descend(failures_per_unit * v);
      std::tie(u, v) = (u & -u) == v ? std::pair(u + 1, std::int64_t{1}) : std::pair(u, 2 * v);
    }
    for (int item = 0; attempt.verdict == Verdict::fits && item < problem_.items.size(); ++item) {
      attempt.addresses.push_back(skyline_.address(item));
    }
    return attempt;
  }

 private:
  struct Choice {
    int item;
    std::size_t mark;
    bool may_postpone;
    Range touched;
    Range blame;  ///< The sections that explain why its earlier branch failed.
  };

  void restart(std::int64_t round) {
    skyline_.undo(0);
    for (double& trouble : trouble_) trouble = (trouble + 1) / 2;
    for (int index = 0; index < appeal_.size(); ++index) {
      const Item& item = problem_.items[index];
      const auto length = static_cast<double>(item.end - item.begin);
      const auto noise = static_cast<double>(512 + random_() % 512);
      appeal_[index] = noise * (round % 2 == 0 ? length : length * length * static_cast<double>(item.height));
    }
  }

  bool on_floor(const Skyline::Slab& slab, const Skyline::Section& section) const {
    return skyline_.address(slab.item) + slab.offset == section.floor && !skyline_.placed(slab.item);
  }

  /// The section at the bottom of a valley that has the fewest ways to go on, for the trouble it has given.
  std::optional<int> choose_section() const {
    const auto& sections = skyline_.sections();
    const int count = static_cast<int>(sections.size());
    std::optional<int> best;
    double least = 0;
    for (int begin = 0, end = 0; begin < count; begin = end) {
      const Bytes floor = sections[begin].floor;
      while (end < count && sections[end].floor == floor) ++end;
      const bool valley = floor != Skyline::full && (begin == 0 || sections[begin - 1].floor > floor) &&
                          (end == count || sections[end].floor > floor);
      for (int index = begin; valley && index < end; ++index) {
        const Skyline::Section& section = sections[index];
        int ways = section.slack > 0 ? 1 : 0;
        for (const auto& slab : section.slabs)
          ways += on_floor(slab, section) && skyline_.supported(slab.item);
        if (const double score = ways / trouble_[index]; !best || score < least) {
          best = index;
          least = score;
        }
      }
    }
    return best;
  }

  /// Prefers long bars, and those that reach a wall of the valley or bring it level with one.
  int choose_item(const Skyline::Section& section) const {
    const auto snugness = [&](int beside, Bytes top) {
      if (beside < 0 || beside == problem_.sections()) return 2;
      const Bytes floor = skyline_.sections()[beside].floor;
      return floor == top ? 4 : floor != section.floor ? 2 : 1;
    };
    int best = 0;
    double most = 0;
    for (const auto& slab : section.slabs) {
      if (!on_floor(slab, section)) continue;
      if (!skyline_.supported(slab.item)) return skyline_.possible_support(slab.item).value_or(slab.item);
      const Bar& bar = problem_.bars[slab.bar];
      const Bytes top = section.floor + slab.size;
      const double score = appeal_[slab.item] * snugness(bar.begin - 1, top) * snugness(bar.end, top);
      if (score > most) {
        best = slab.item;
        most = score;
      }
    }
    return best;
  }

  /// Makes the choice's next move. Returns the sections to blame if it fails.
  std::optional<Range> move(Choice& choice, bool place) {
    if (!place && !std::exchange(choice.may_postpone, false)) return choice.touched = choice.blame;
    const auto [touched, overfull] = place ? skyline_.place(choice.item) : skyline_.postpone(choice.item);
    choice.touched = touched;
    if (!overfull) return std::nullopt;
    ++trouble_[*overfull];
    return Range{*overfull, *overfull + 1};
  }

  Verdict descend(std::int64_t failures_left) {
    const int step_cost = 1 + problem_.sections() / 256;
    std::vector<Choice> path;
    while (const std::optional<int> section = choose_section()) {
      if (!effort_.spend(step_cost)) steps_left_ = 0;
      if (--steps_left_ < 0 || failures_left < 0) return Verdict::unknown;
      const int item = choose_item(skyline_.sections()[*section]);
      const Range lifetime{problem_.items[item].begin, problem_.items[item].end};
      path.push_back({item, skyline_.mark(), !skyline_.uncontested(item), lifetime, lifetime});
      std::optional<Range> blame =
          move(path.back(), skyline_.supported(item) || skyline_.possible_support(item));
      failures_left -= blame.has_value();
      while (blame) {
        if (path.empty()) return Verdict::impossible;
        Choice& last = path.back();
        skyline_.undo(last.mark);
        // A choice that touched none of the sections to blame cannot help, so its other branch is skipped.
        const bool involved = meet(last.touched, *blame);
        if (involved) blame = last.blame = hull(last.blame, *blame);
        if (involved && last.may_postpone) {
          blame = move(last, false);
          failures_left -= blame.has_value();
        } else {
          path.pop_back();
        }
      }
    }
    return Verdict::fits;
  }

  const Problem& problem_;
  Skyline skyline_;
  Effort& effort_;
  std::int64_t steps_left_;
  std::minstd_rand random_;
  std::vector<double> trouble_;  ///< Per section: how often it has overflowed of late.
  std::vector<double> appeal_;   ///< Per item.
};

}  // namespace

Attempt place_exactly(const Problem& problem, Bytes capacity, std::int64_t patience, Effort& effort) {
  if (!Skyline::can_hold(problem)) return {};
  return Search(problem, capacity, patience, effort).run();
}

}  // namespace sluice::allocation
