#include "engine/partition/candidates.h"

#include <set>

namespace sluice::partitioner {
namespace {

/// From the easiest to fuse to the hardest.
enum class Kind { elementwise, injective, reduction, anchor, opaque };

Kind kind_of(const Part& part) {
  const Op op = part.op.kind;
  if (op == Op::opaque) return part.stripeable() ? Kind::anchor : Kind::opaque;
  if (op <= Op::max_pool || op == Op::softmax || op == Op::normalize || op == Op::local_response)
    return Kind::anchor;
  if (op < Op::mean) return Kind::elementwise;
  return op <= Op::arg_max ? Kind::reduction : Kind::injective;
}

bool accepts(Fusion style, Kind producer, Kind consumer) {
  const auto within = [&](Kind first, Kind second) { return producer <= first && consumer <= second; };
  if (style == Fusion::arbitrary) return within(Kind::anchor, Kind::anchor);
  return style == Fusion::fusing &&
         (within(Kind::anchor, Kind::elementwise) || within(Kind::elementwise, Kind::reduction) ||
          within(Kind::injective, Kind::injective));
}

struct Group {
  PartSet parts;
  Kind kind = Kind::elementwise;  ///< The greatest of its parts'.
};

/// Grows groups from their last part, a seed at a time. That reaches every connected convex set, and with one
/// exit it passes through no invalid one.
class Fuser {
 public:
  Fuser(const Graph& graph, const Dataflow& flow, const FusionRules& rules,
        const std::vector<bool>& supported)
      : graph_(graph), flow_(flow), rules_(rules), supported_(supported), seeds_with_(flow.size()) {
    for (PartId id = 0; id < flow.size(); ++id) {
      if (rules.patterns.empty() && supported[id]) add_seed({{id}, kind_of(graph.parts[id])});
      for (const OperatorList& pattern : rules.patterns) match(pattern, id, {});
    }
  }

  void grow(PartId last, int limit, Fusions& fusions) {
    groups_.clear();
    seen_.clear();
    for (const int seed : seeds_with_[last]) {
      if (seeds_[seed].parts.back() == last) offer(seeds_[seed]);
    }
    // With several exits, many groups are only steps towards valid ones.
    const std::size_t max_groups = static_cast<std::size_t>(limit) * (one_exit() ? 1 : 16);
    for (std::size_t next = 0; next < groups_.size() && groups_.size() <= max_groups; ++next) {
      const Group group = groups_[next];
      for (const PartId id : group.parts) {
        for (const PartId from : flow_.producers[id]) join(group, from, true, max_groups);
        if (one_exit()) continue;
        for (const PartId to : flow_.consumers[id]) join(group, to, false, max_groups);
      }
    }
    fusions.complete &= groups_.size() <= max_groups;
    for (Group& group : groups_) {
      if (!one_exit() && !has_valid_exits(group.parts)) continue;
      if (limit-- == 0) {
        fusions.complete = false;
        return;
      }
      fusions.sets.push_back(std::move(group.parts));
    }
  }

 private:
  /// A tap leads to a second exit, so allowing taps changes nothing here.
  bool one_exit() const { return rules_.max_exits == 1; }

  bool has_valid_exits(const PartSet& parts) const {
    return (rules_.max_exits == 0 || flow_.exits(parts) <= rules_.max_exits) &&
           (rules_.taps || !flow_.has_tap(parts));
  }

  void add_seed(Group seed) {
    for (const PartId id : seed.parts) seeds_with_[id].push_back(static_cast<int>(seeds_.size()));
    seeds_.push_back(std::move(seed));
  }

  /// Matches a pattern backwards from `id`, through parts that have no other reader.
  void match(std::span<const OperatorKind> pattern, PartId id, Group matched) {
    if (!supported_[id] || !pattern.back().matches(graph_.parts[id].op)) return;
    matched.parts.insert(matched.parts.begin(), id);
    matched.kind = std::max(matched.kind, kind_of(graph_.parts[id]));
    if (pattern.size() == 1) return add_seed(std::move(matched));
    for (const PartId from : flow_.producers[id]) {
      if (!flow_.is_exit(matched.parts, from)) match(pattern.first(pattern.size() - 1), from, matched);
    }
  }

  void offer(Group group) {
    if (seen_.insert(group.parts).second) groups_.push_back(std::move(group));
  }

  /// Offers the group's union with each seed that holds `neighbour`.
  void join(const Group& group, PartId neighbour, bool feeds_group, std::size_t max_groups) {
    if (groups_.size() > max_groups || has_part(group.parts, neighbour)) return;
    if (one_exit() && flow_.is_exit(group.parts, neighbour)) return;
    for (const int id : seeds_with_[neighbour]) {
      const Group& seed = seeds_[id];
      if (seed.parts.back() > group.parts.back() ||
          !(feeds_group ? accepts(rules_.style, seed.kind, group.kind)
                        : accepts(rules_.style, group.kind, seed.kind))) {
        continue;
      }
      Group both{{}, std::max(group.kind, seed.kind)};
      both.parts.reserve(group.parts.size() + seed.parts.size());
      std::set_union(group.parts.begin(), group.parts.end(), seed.parts.begin(), seed.parts.end(),
                     std::back_inserter(both.parts));
      const bool disjoint = both.parts.size() == group.parts.size() + seed.parts.size();
      if (disjoint && (rules_.max_depth == 0 || flow_.depth(both.parts) <= rules_.max_depth) &&
          (one_exit() || flow_.convex(both.parts))) {
        offer(std::move(both));
      }
    }
  }

  const Graph& graph_;
  const Dataflow& flow_;
  const FusionRules& rules_;
  const std::vector<bool>& supported_;
  std::vector<Group> seeds_;
  std::vector<std::vector<int>> seeds_with_;
  std::vector<Group> groups_;
  std::set<PartSet> seen_;
};

}  // namespace

Fusions fuse(const Graph& graph, const Dataflow& flow, const FusionRules& rules,
             const std::vector<bool>& supported, int limit) {
  Fuser fuser(graph, flow, rules, supported);
  Fusions fusions;
  for (PartId last = 0; last < flow.size(); ++last) fuser.grow(last, limit, fusions);
  return fusions;
}

}  // namespace sluice::partitioner
