#include "sluice/propagator.h"

namespace sluice {

Propagator identity_propagator(int rank) {
  Propagator propagator;
  for (int axis = 0; axis < rank; ++axis) propagator.push_back({axis});
  return propagator;
}

Box propagate(const Propagator& propagator, const Box& made, const Shape& input) {
  Box box = whole_box(input);
  for (int axis = 0; axis < box.size(); ++axis) {
    const AxisMap& map = propagator[axis];
    if (map.axis != AxisMap::whole) box[axis] = map(made[map.axis]);
  }
  return box;
}

}  // namespace sluice
