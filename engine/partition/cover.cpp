#include "sluice/cover.h"

#include <map>
#include <numeric>

#include "engine/partition/prune.h"
#include "engine/partition/waits.h"
#include "sluice/error.h"

namespace sluice {
namespace {

using partitioner::Waits;

/// After so many rounds of estimating only what was chosen, the rest is estimated at once.
constexpr int lazy_tree_rounds = 256;
constexpr int lazy_sweep_rounds = 8;

/// The parts that all sweeps together may pass while they look for the best cover without a cycle.
constexpr std::int64_t cycle_effort = 20'000;

/// Covers by candidates with one exit. Every path from such a candidate's parts runs through its last, so it
/// is a connected piece of the post-dominator tree, and the best cover of each subtree follows from those
/// below it. Ordered by their last parts, the pieces cannot wait for each other.
class TreeCover {
 public:
  TreeCover(const Dataflow& flow, std::span<const Candidate> candidates, std::span<const int> pool)
      : candidates_(candidates), root_(flow.size()), ending_(root_) {
    std::vector<PartId> parent(root_, root_);
    std::vector<PartSet> children(root_ + 1);
    for (PartId id = root_ - 1; id >= 0; --id) {
      if (!flow.result[id]) {
        parent[id] = flow.consumers[id][0];
        for (PartId other : flow.consumers[id]) {
          while (other != parent[id]) {
            PartId& lower = other < parent[id] ? other : parent[id];
            lower = parent[lower];
          }
        }
      }
      children[parent[id]].push_back(id);
    }
    tops_ = children[root_];
    for (const int id : pool) {
      const PartSet& set = candidates[id].parts;
      const std::size_t begin = hanging_.size();
      for (const PartId part : set) {
        std::copy_if(children[part].begin(), children[part].end(), std::back_inserter(hanging_),
                     [&](PartId child) { return !has_part(set, child); });
      }
      ending_[set.back()].push_back({id, begin, hanging_.size()});
    }
  }

  Cover solve(Cycles penalty) const {
    std::vector<Cycles> least(root_, infeasible);
    std::vector<const Piece*> best(root_);
    const auto total = [&](Cycles cost, std::span<const PartId> subtrees) {
      for (const PartId top : subtrees) cost = add_costs(cost, least[top]);
      return cost;
    };
    for (PartId id = 0; id < root_; ++id) {
      for (const Piece& piece : ending_[id]) {
        const Cycles cost = total(add_costs(candidates_[piece.candidate].cost, penalty), below(piece));
        // Of equals, one that is estimated settles the search sooner, and a later one is larger.
        if (cost < least[id] ||
            (cost == least[id] && cost < infeasible &&
             candidates_[piece.candidate].estimated >= candidates_[best[id]->candidate].estimated)) {
          least[id] = cost;
          best[id] = &piece;
        }
      }
    }
    Cover cover{.cost = total(0, tops_)};
    if (cover.cost == infeasible) return cover;
    PartSet exits = tops_;
    for (std::size_t next = 0; next < exits.size(); ++next) {
      const std::span<const PartId> subtrees = below(*best[exits[next]]);
      exits.insert(exits.end(), subtrees.begin(), subtrees.end());
    }
    std::sort(exits.begin(), exits.end());
    for (const PartId id : exits) cover.chosen.push_back(best[id]->candidate);
    return cover;
  }

 private:
  struct Piece {
    int candidate = 0;
    std::size_t begin = 0;  ///< The subtrees that hang from it, in `hanging_`.
    std::size_t end = 0;
  };

  std::span<const PartId> below(const Piece& piece) const {
    return {hanging_.data() + piece.begin, hanging_.data() + piece.end};
  }

  std::span<const Candidate> candidates_;
  PartId root_;
  PartSet tops_;
  std::vector<std::vector<Piece>> ending_;
  std::vector<PartId> hanging_;
};

/// Covers by any candidates, as shortest paths: a step covers the lowest part that is not yet covered.
class SweepCover {
 public:
  SweepCover(const Dataflow& flow, std::span<const Candidate> candidates, std::vector<int> pool,
             const CoverOptions& options)
      : flow_(flow), candidates_(candidates), pool_(std::move(pool)), options_(options) {
    std::erase_if(pool_, [&](int id) { return candidates[id].cost == infeasible; });
    shares_ = partitioner::least_shares(flow.size(), candidates, pool_, options.penalty);
    const auto key = [&](int id) { return std::pair(candidates[id].cost, !candidates[id].estimated); };
    std::stable_sort(pool_.begin(), pool_.end(), [&](int a, int b) {
      return candidates[a].parts != candidates[b].parts ? candidates[a].parts < candidates[b].parts
                                                        : key(a) < key(b);
    });
    pool_.erase(std::unique(pool_.begin(), pool_.end(),
                            [&](int a, int b) { return candidates[a].parts == candidates[b].parts; }),
                pool_.end());
  }

  /// A cover with a cycle lacks at least one of the cycle's candidates, so it tries banning each.
  Cover solve() {
    struct Trial {
      std::vector<int> banned;
      std::vector<int> chosen;
    };
    std::multimap<Cycles, Trial> trials;
    std::int64_t effort = 0;
    const auto try_without = [&](std::vector<int> banned) {
      effort += flow_.size();
      std::sort(banned.begin(), banned.end());
      Cover cover = sweep(banned);
      if (cover.cost < infeasible)
        trials.emplace(cover.cost, Trial{std::move(banned), std::move(cover.chosen)});
    };
    try_without({});
    while (!trials.empty()) {
      const auto trial = trials.extract(trials.begin());
      const auto& [banned, chosen] = trial.mapped();
      std::vector<const PartSet*> sets;
      for (const int id : chosen) sets.push_back(&candidates_[id].parts);
      const Waits waits(flow_, sets);
      if (std::vector<int> order = waits.order(std::vector<int>(sets.size())); order.size() == sets.size()) {
        for (int& id : order) id = chosen[id];
        return {std::move(order), trial.key(), exact_};
      }
      if (effort > cycle_effort) return {.exact = false};
      for (const int member : waits.cycle()) {
        std::vector<int> more = banned;
        more.push_back(chosen[member]);
        try_without(std::move(more));
      }
    }
    return {.exact = exact_};
  }

 private:
  struct Path {
    Cycles cost = 0;
    Cycles excess = 0;  ///< Over the shares of the parts that it covers, which makes paths comparable.
    int before = -1;    ///< An index into the paths that were kept.
    int candidate = -1;
  };
  /// The paths to one lowest uncovered part, by the later parts that they cover.
  using Paths = std::map<PartSet, Path>;

  /// Keeps the most promising paths, and the one that can go on with any candidate.
  void narrow(Paths& paths) {
    if (paths.size() <= options_.max_states) return;
    exact_ = false;
    std::vector<Paths::iterator> ranked;
    for (auto at = paths.begin(); at != paths.end(); ++at) ranked.push_back(at);
    std::stable_sort(ranked.begin(), ranked.end(), [](auto a, auto b) {
      return std::pair(!a->first.empty(), a->second.excess) < std::pair(!b->first.empty(), b->second.excess);
    });
    for (std::size_t i = options_.max_states; i < ranked.size(); ++i) paths.erase(ranked[i]);
  }

  Cover sweep(const std::vector<int>& banned) {
    std::vector<Paths> reached(flow_.size() + 1);
    reached[0].emplace();
    std::vector<Path> kept;
    PartSet covered;
    auto next = pool_.begin();
    for (PartId lowest = 0; lowest < flow_.size(); ++lowest) {
      Paths paths = std::move(reached[lowest]);
      narrow(paths);
      const auto first = next;
      while (next != pool_.end() && candidates_[*next].parts[0] == lowest) ++next;
      for (const auto& [ahead, path] : paths) {
        kept.push_back(path);
        for (const int id : std::span(first, next)) {
          const PartSet& set = candidates_[id].parts;
          covered.clear();
          std::set_union(ahead.begin(), ahead.end(), set.begin(), set.end(), std::back_inserter(covered));
          const Cycles cost = add_costs(path.cost, add_costs(candidates_[id].cost, options_.penalty));
          if (covered.size() < ahead.size() + set.size() || cost == infeasible ||
              std::binary_search(banned.begin(), banned.end(), id)) {
            continue;
          }
          Cycles excess = path.excess + cost - path.cost;
          for (const PartId part : set) excess -= shares_[part];
          int run = 0;
          while (run < covered.size() && covered[run] == lowest + run) ++run;
          covered.erase(covered.begin(), covered.begin() + run);
          const Path longer{cost, excess, static_cast<int>(kept.size()) - 1, id};
          Path& best = reached[lowest + run].try_emplace(covered, longer).first->second;
          if (cost < best.cost) best = longer;
        }
      }
    }
    if (reached.back().empty()) return {};
    const Path* path = &reached.back().begin()->second;
    Cover cover{.cost = path->cost};
    for (; path->candidate >= 0; path = &kept[path->before]) cover.chosen.push_back(path->candidate);
    std::reverse(cover.chosen.begin(), cover.chosen.end());
    return cover;
  }

  const Dataflow& flow_;
  std::span<const Candidate> candidates_;
  std::vector<int> pool_;  ///< The cheapest of each set, in the order of the sets.
  const CoverOptions& options_;
  std::vector<Cycles> shares_;
  bool exact_ = true;
};

/// A cover that is the cheapest while others have only their lower bounds is the cheapest of all.
Cover solve_lazily(std::span<Candidate> candidates, std::span<const int> pool, const CoverOptions& options,
                   int rounds, const std::function<Cover()>& solve) {
  if (!options.lazy || options.prune == Prune::none) rounds = 0;
  for (; rounds > 0; --rounds) {
    Cover cover = solve();
    if (!partitioner::estimate_missing(candidates, cover.chosen, options)) return cover;
  }
  partitioner::estimate_missing(candidates, pool, options);
  return solve();
}

}  // namespace

Cover least_cover(const Dataflow& flow, std::span<Candidate> candidates, const CoverOptions& options) {
  partitioner::check_candidates(candidates, flow.size());
  if (options.penalty < 0 || options.penalty > infeasible) throw InputError("the penalty is out of range");
  if (options.max_states < 1) throw InputError("max_states must be positive");
  const std::vector<int> pool = partitioner::prune(flow, candidates, options);
  std::vector<int> one_exit = pool;
  std::erase_if(one_exit, [&](int id) { return flow.exits(candidates[id].parts) > 1; });

  Cover swept;
  if (one_exit.size() < pool.size()) {
    swept = solve_lazily(candidates, pool, options, lazy_sweep_rounds,
                         [&] { return SweepCover(flow, candidates, pool, options).solve(); });
    if (swept.exact) return swept;
  }
  const TreeCover tree(flow, candidates, one_exit);
  Cover cover = solve_lazily(candidates, one_exit, options, lazy_tree_rounds,
                             [&] { return tree.solve(options.penalty); });
  cover.exact = swept.exact;
  return swept.cost < cover.cost ? swept : cover;
}

}  // namespace sluice
