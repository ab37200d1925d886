#include "engine/search/band_path.h"

namespace sluice::detail {

void BandPath::reset(const Cone& cone, StageCache& cache, int axis, std::int64_t size) {
  cone_ = &cone;
  cache_ = &cache;
  axis_ = axis;
  size_ = size;
  steps_.clear();
}

void BandPath::extend() {
  const std::size_t depth = steps_.size();
  const Level& level = cone_->levels[depth];
  if (depth == 0) {
    made_ = Tiling::stripes(axis_, level.part->model.space[axis_], size_);
  } else {
    asked_ = asked_after(cone_->levels[depth - 1], made_, asked_);
    made_ = level.part->model.band(asked_[0]);
  }
  steps_.push_back({&cache_->loop(level.id, made_), depth == 0 || any_moves(asked_)});
}

}  // namespace sluice::detail
