#include "engine/search/narrowest.h"

#include <cmath>

namespace sluice::detail {

void NarrowestPath::reset(const Cone& cone, int axis) {
  cone_ = &cone;
  levels_.assign(1, {axis});
  made_ = {axis};
}

NarrowestPath::Window NarrowestPath::ask(const Level& level, int input) const {
  const PartModel& consumer = level.part->model;
  const Propagator& propagator = consumer.part.propagators[input];
  const int axis = follower(propagator, made_.axis);
  if (axis == Tiling::unmoved) return {};
  const AxisMap& map = propagator[axis];
  const std::int64_t made = consumer.space[made_.axis];
  const std::int64_t extent = consumer.inputs[input].tensor->shape[axis];
  const auto mapped = [&](double row, std::int64_t offset) {
    return (row * static_cast<double>(map.scale) + static_cast<double>(offset)) /
           static_cast<double>(map.divisor);
  };
  Window asked{axis,
               map({made / 2, made / 2 + 1}).clipped(extent).size(),
               mapped(made_.newest_least, map.last),
               mapped(made_.newest_most, map.last),
               mapped(made_.newest_most + 1, map.first),
               made_.fractional || map.divisor > 1};
  // A fraction is rounded down when it is brought to its lowest terms.
  if (asked.fractional && map.scale * map.divisor > 1) asked.newest_least -= 1;
  // A producer that recomputes also makes the rows that its consumer skips, between windows or after them.
  asked.newest_most = std::max(asked.newest_most, asked.kept - 1);
  if (map({made - 1, made}).end < extent) asked.newest_most = std::numeric_limits<double>::infinity();
  return asked;
}

void NarrowestPath::extend() {
  const Level& later = cone_->levels[levels_.size() - 1];
  const Level& level = cone_->levels[levels_.size()];
  const auto join = [](const Window& a, const Window& b) {
    if (a.axis != b.axis) return Window{};
    return Window{a.axis,
                  std::max(a.rows, b.rows),
                  std::max(a.newest_least, b.newest_least),
                  std::max(a.newest_most, b.newest_most),
                  std::min(a.kept, b.kept),
                  a.fractional || b.fractional};
  };
  asked_ = prepend(
      later, asked_, [&](int input) { return ask(later, input); }, join);
  made_ = asked_[0];
  if (made_.axis == Tiling::unmoved || !level.part->model.divisible(made_.axis)) {
    made_ = {};
    levels_.emplace_back();
    return;
  }
  const auto most = static_cast<double>(level.part->model.space[made_.axis] - 1);
  const auto overlap = static_cast<std::int64_t>(
      std::max(std::min(std::floor(made_.newest_least - made_.kept) + 1, most), 0.0));
  // On a clock of its own, a producer may meet too few ticks of a fractional advance to see it all.
  const bool unsure = level.alone && made_.fractional;
  levels_.push_back({made_.axis, std::max({made_.rows, overlap + (unsure ? 0 : 1), std::int64_t{1}}),
                     unsure ? 0 : overlap});
  if (level.alone) made_ = {.axis = made_.axis, .fractional = made_.fractional};
}

}  // namespace sluice::detail
