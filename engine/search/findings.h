#pragma once

#include "engine/search/bounds.h"

namespace sluice::detail {

/// The closed plans of one end that have been found so far, and the links of all its plans.
class Findings {
 public:
  /// Counts the changes, so that a reader can ask for those that it has not seen.
  using Stamp = std::int64_t;

  void clear();

  /// Takes in a Pareto list of plans that start at `level`, with those regions.
  void file(const Cone& cone, int level, AwayBits away, bool spilled, const std::vector<ClosedPlan>& plans);
  /// Passes on what has changed since `seen`, and moves that on.
  void inform(Bounds& bounds, Stamp& seen) const;
  /// Copies what is new since the last call to `all`, which must be the same each time.
  void give(Findings& all);
  /// Gives up the plans, with only the links that they need. Cascades must pass `bounds`, if any.
  EndPlans collect(const Bounds* bounds);

  std::vector<Link> links;

 private:
  struct Key {
    int level = 0;
    AwayBits away = 0;
    bool spilled = false;

    bool operator==(const Key&) const = default;
  };

  struct Bucket : Key {
    Stamp changed = 0;
    ClosedGroup group;
  };

  template <class MakeGroup>
  void file(const Key& key, const std::vector<ClosedPlan>& plans, MakeGroup make_group);
  void copy_links(std::vector<ClosedPlan>& plans, std::vector<Link>& copies);

  std::vector<Bucket> buckets_;
  Stamp now_ = 0;
  Stamp given_ = 0;
  std::vector<std::int32_t> copied_;  ///< Where each link has been copied to, if it has.
  std::vector<ClosedPlan> scratch_;
};

}  // namespace sluice::detail
