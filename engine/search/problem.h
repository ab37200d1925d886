#pragma once

#include <optional>

#include "engine/cascade/part_model.h"
#include "engine/search/least_cycles.h"
#include "engine/search/stripes.h"
#include "sluice/schedule.h"
#include "sluice/search_options.h"

namespace sluice::detail {

/// Only this many inputs of a part can have a choice of region.
inline constexpr int max_placed_inputs = 4;

/// Where a tensor is while a plan reads it.
enum class Placement {
  fast,
  spillable,  ///< In the fast region, or in its spill region.
  slow,       ///< At its home outside the fast region, unless it is inside the plan.
  outside,    ///< Always at its home outside the fast region.
};

struct TensorFacts {
  Placement placement = Placement::fast;
  RegionId away = 0;  ///< Where it is when it is not in the fast region.
  Bytes bytes = 0;    ///< Whole.

  /// Whether it can be held whole in the fast region between plans.
  bool can_be_fast() const { return placement == Placement::fast || placement == Placement::spillable; }
  /// Whether plans differ in where they take it to be.
  bool has_choice() const { return placement == Placement::spillable || placement == Placement::slow; }
};

/// Two bits of Access for each of the first three inputs, and two that all others share.
using Accesses = std::uint8_t;

inline Access access_to(Accesses accesses, int input) {
  return static_cast<Access>(accesses >> 2 * std::min(input, 3) & 3);
}

/// A plan of one part, open at both ends: a way to fetch its inputs.
struct StageOption {
  Bytes memory = 0;  ///< Copies, staging, accumulators and scratch.
  Cycles cycles = 0;
  Accesses accesses = 0;

  Cycles cost() const { return cycles; }
};

/// A Pareto list. It is empty if the target vetoes the stripe, or if it recomputes too much.
using StageOptions = boost::container::small_vector<StageOption, 3>;

struct PartFacts {
  PartFacts(const Graph& graph, PartId id, const Target& target, std::span<const TensorFacts> tensors,
            int factors);

  PartModel model;
  PerAxis<Sizes> sizes;
  Shape granule;  ///< Of its output's buffer inside a plan.
  BufferSize buffer_size;
  LeastCycles least;
  StageOptions whole;  ///< With its operands at their usual homes.
};

/// What all the searches of one call share. It does not depend on the order of the parts.
class Problem {
 public:
  /// Throws InputError if an option is out of range. The graph and the target must be valid, and outlive it.
  Problem(const Graph& graph, const Target& target, const SearchOptions& options);

  /// Asks the cost model about a part, unless that is done. Different parts can be prepared at once.
  void prepare(PartId id);
  /// Then fills in PartFacts::whole.
  void cost_whole(PartId id);
  const PartFacts& part(PartId id) const { return *parts_[id]; }

  const Graph& graph;
  const Target& target;
  std::vector<TensorFacts> tensors;
  bool spills = false;  ///< Whether any tensor is spillable.

 private:
  int factors_;
  std::vector<std::unique_ptr<PartFacts>> parts_;
};

}  // namespace sluice::detail
