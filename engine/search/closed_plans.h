#pragma once

#include "engine/search/sequence.h"
#include "engine/search/stage_options.h"

namespace sluice::detail {

/// Tensors in their spill regions, ascending.
using Spilled = boost::container::small_vector<TensorId, 3>;

/// A plan is the choices of its first part, and a link to the plan that this part was prepended to.
struct Link {
  static constexpr std::int32_t none = -1;
  static constexpr std::int32_t recompute = -1;

  std::int32_t rest = none;
  /// Stage::rows, or `recompute`. For the last part, which has no `rest`, a StripeCode.
  std::int32_t rows = 0;
  Accesses accesses = 0;
};

/// The order in which ties fall: by the first part's choices, then the next one's.
bool earlier(Link a, Link b, const std::vector<Link>& links);

struct ClosedPlan {
  Bytes memory = 0;  ///< Without the spillable tensors that are alive when it starts.
  Cycles cycles = 0;
  std::int32_t link = Link::none;
  Reuse reuse = Reuse::none;
  TensorId reused = -1;

  Cycles cost() const { return cycles; }
};

/// Closed plans that compete: they have the same parts, and the same tensors in the same regions.
struct ClosedGroup {
  int first = 0;
  Spilled spilled_inputs;
  Spilled fast_inputs;  ///< The spillable inputs that it takes to be in the fast region.
  Spilled spilled_outputs;
  std::vector<ClosedPlan> plans;  ///< A Pareto list.
};

/// The closed plans that end at one position, by first position and then by regions.
struct EndPlans {
  std::vector<ClosedGroup> groups;
  std::vector<Link> links;

  /// Leaves `Plan::memory` as the closed plan has it.
  Plan spell(const Sequence& sequence, const ClosedGroup& group, const ClosedPlan& plan) const;

  Bytes bytes_held() const;
};

}  // namespace sluice::detail
