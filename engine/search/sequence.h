#pragma once

#include "engine/cascade/reuse.h"
#include "engine/search/problem.h"

namespace sluice::detail {

/// The parts in one order, and the memory that this order needs whatever the plans.
struct Sequence {
  Sequence(const Problem& problem, std::vector<PartId> order);
  Sequence(const Sequence&) = delete;

  int size() const { return timeline.size(); }
  const PartFacts& part(int position) const { return problem.part(timeline.id(position)); }
  /// The fast bytes that the outputs of the part at `position` take whole, unless they are spilled.
  Bytes output_bytes(int position, bool spilled) const;

  /// How many of the first positions have the same plans in `other`.
  int shared_with(const Sequence& other) const;

  const Problem& problem;
  Timeline timeline;
  ReuseRules reuse;
  struct Operands {
    Bytes largest_input = 0;  ///< Of those that can be in the fast region.
    Bytes row = 0;            ///< Of its output; 0 if the part can only run alone.
  };
  std::vector<Operands> operands;  ///< Per position.
  // Per cut, from 0 to `size()`: the tensors that are alive just before that position.
  std::vector<Bytes> live;       ///< Those that can only be in the fast region.
  std::vector<Bytes> spillable;  ///< Those that may be elsewhere.
  Bytes floor = 0;               ///< No schedule needs less.
};

}  // namespace sluice::detail
