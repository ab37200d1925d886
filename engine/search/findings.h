#pragma once

#include "engine/search/bounds.h"

namespace sluice::detail {

/// The closed plans that one merge has found so far, and the links of all its plans.
class Findings {
 public:
  void reset(const Cone& cone);

  /// Takes in a Pareto list of plans that start at `level`, with those regions.
  void file(int level, AwayBits away, bool spilled, const std::vector<ClosedPlan>& plans);
  /// Passes on what is new, or everything, and refreshes the bounds.
  void tighten(Bounds& bounds, bool everything = false);
  /// Gives up the plans, with only the links and stripes that they need. Cascades must pass `bounds`, if any.
  EndPlans collect(const Bounds* bounds);

  EndPlans store;  ///< Has no groups.

 private:
  struct Bucket {
    int level = 0;
    AwayBits away = 0;
    bool spilled = false;
    bool changed = false;
    ClosedGroup group;
  };

  Bucket& bucket(int level, AwayBits away, bool spilled);
  std::int32_t keep(std::int32_t link, EndPlans& kept);

  const Cone* cone_ = nullptr;
  std::vector<Bucket> buckets_;
  std::vector<ClosedPlan> scratch_;
  std::vector<std::int32_t> kept_links_;
};

}  // namespace sluice::detail
