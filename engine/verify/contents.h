#pragma once

#include <vector>

#include "sluice/steps.h"

namespace sluice::replay {

/// Tells apart the values that one element takes over time: a state before and after its update, or an
/// accumulator after so many terms.
using Version = std::int64_t;

/// Which elements of its tensor one slot of a buffer holds, and where. They are kept as a few disjoint
/// boxes: a ring of rows is two, whatever its size.
class Contents {
 public:
  /// Whether every element of the operand's box is at the position that the operand gives it.
  bool holds(const Operand& operand, Version version) const;

  void put(const Operand& operand, Version version);

  /// Forgets what lay at these positions.
  void erase(const Box& positions);

  /// The same for a span of positions, counted row-major through a slot of this shape.
  void erase(const Shape& shape, Range span) { erase(shape, whole_box(shape), 0, span); }

 private:
  struct Patch {
    Box positions;
    Shape offset;  ///< Position p holds element p + offset.
    Version version = 0;
  };

  void add(Patch patch);
  void erase(const Shape& shape, Box positions, int axis, Range span);

  std::vector<Patch> patches_;
  std::vector<Patch> leftovers_;
};

inline bool is_empty(const Box& box) {
  return std::any_of(box.begin(), box.end(), [](Range range) { return range.empty(); });
}

}  // namespace sluice::replay
