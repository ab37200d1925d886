#include "engine/search/lane.h"

namespace sluice::detail {

Crossing::Crossing(const Lane& lane, const Cone& cone, int level) : level_(&cone.levels[level]) {
  key.part = level_->id;
  if (level == 0) key.output = lane.spilled ? StageKey::Output::spilled : StageKey::Output::usual;
  for (int i = 0; i < lane.bands.size(); ++i) {
    const BandPath::Step step = lane.bands[i]->at(level);
    key.bands[i] = step.work;
    loops = level_->part->least.with(loops, *step.work, false);
    repeats *= step.work->repeats;
    reaches |= step.reaches;
  }
  if (level == 0) return;
  const int rolled = lane.roll->narrowest(level).axis;
  for (int axis = 0; axis < level_->output->shape.size(); ++axis) {
    std::int64_t extent = level_->output->shape[axis];
    for (const LoopWork* band : key.bands)
      extent = band != nullptr && band->axis == axis ? band->longest : extent;
    if (axis == rolled) {
      extent_ = extent;
      granule_ = level_->part->granule[axis];
    } else {
      row_elements_ *= round_up(extent, level_->part->granule[axis]);
    }
  }
}

}  // namespace sluice::detail
