#pragma once

#include <optional>

#include "sluice/shape.h"

namespace sluice {

/// The most axes that one plan can stripe.
inline constexpr int max_striped_axes = 3;

/// The most tensors that SearchSpace::max_open can allow.
inline constexpr int max_open_limit = 8;

/// The schedules that are searched. The frontier is exact within these bounds.
struct SearchSpace {
  int max_cascade = 64;             ///< Parts in a plan.
  int max_axes = max_striped_axes;  ///< Striped axes in a plan.
  int max_open = 4;                 ///< Tensors that a plan is waiting for at once.
  /// An axis is halved up to `stripe_factors - 2` times, or cut into stripes of 1, or of 1, 2 or 4 quanta.
  int stripe_factors = 5;
  /// No part makes more than this many times its output. 0 sets no limit.
  int max_recompute = 8;
  /// A waist is a cut that one tensor crosses, where a plan could start with no more memory than at any
  /// earlier cut. Without this, a plan runs through one only while it holds less than that tensor.
  bool through_waists = false;
  int max_spilled = 3;  ///< Tensors in the spill region at once.
};

/// Rules that save time and lose no point. Tests turn them off.
struct Pruning {
  bool floor = true;   ///< All memory below the least possible peak is equally good.
  bool bounds = true;  ///< A plan must be able to match the covers that are already known.
  bool cuts = true;    ///< A plan stops growing where no loop reaches any further.
};

/// Which points of the frontier are wanted. Fewer are found sooner.
enum class Goal {
  frontier,
  fastest,       ///< Only the fastest within the budget.
  least_memory,  ///< Only the least memory, with cycles that are true but may not be the least.
};

struct SearchOptions {
  SearchSpace space;
  Goal goal = Goal::frontier;
  /// Leaves out points above it, as the fast region's size does. If none is left, the frontier holds the
  /// point of least memory alone, to say what would work.
  std::optional<Bytes> budget;
  Pruning pruning;
};

}  // namespace sluice
