#include "engine/search/lane.h"

#include "sluice/storage.h"

namespace sluice::detail {

void BandPath::reset(const Cone& cone, int axis, std::int64_t size) {
  cone_ = &cone;
  first_ = Tiling::stripes(axis, cone.levels[0].part->model.space[axis], size);
  steps_.clear();
}

void BandPath::extend() {
  const std::size_t depth = steps_.size();
  if (depth > 0) {
    const Level& later = cone_->levels[depth - 1];
    const PerOpen<Tiling> before = asked_;
    const auto ask = [&](int i) {
      return through(steps_.back().made, later.part->model.part.propagators[i]);
    };
    prepend(later, before, asked_, ask, hull);
  }
  const PartModel& model = cone_->levels[depth].part->model;
  const Tiling made = depth == 0 ? first_ : model.band(asked_[0]);
  const LoopWork work = loop_work(model, made);
  const std::int64_t whole = made.moves() ? round_up(model.space[made.axis], model.quantum[made.axis]) : 1;
  const bool reaches =
      depth == 0 || std::any_of(asked_.begin(), asked_.end(), [](const Tiling& t) { return t.moves(); });
  steps_.push_back({made, work, work.padded / static_cast<double>(whole), reaches});
}

void RollPath::reset(const Cone& cone, int axis) {
  cone_ = &cone;
  steps_.assign(1, {axis, 1});
}

void RollPath::extend() {
  const Level& later = cone_->levels[steps_.size() - 1];
  const PartModel& consumer = later.part->model;
  const int moved = steps_.back().axis;
  const auto ask = [&](int input) -> Step {
    const Propagator& propagator = consumer.part.propagators[input];
    const int axis = follower(propagator, moved);
    if (axis == Tiling::unmoved) return {};
    const std::int64_t middle = consumer.space[moved] / 2;
    return {
        axis,
        propagator[axis]({middle, middle + 1}).clipped(consumer.inputs[input].tensor->shape[axis]).size()};
  };
  const auto join = [](const Step& a, const Step& b) {
    return a.axis == b.axis ? Step{a.axis, std::max(a.rows, b.rows)} : Step{};
  };
  const PerOpen<Step> before = asked_;
  prepend(later, before, asked_, ask, join);
  const Step& asked = asked_[0];
  const bool moves =
      asked.axis != Tiling::unmoved && cone_->levels[steps_.size()].part->model.divisible(asked.axis);
  steps_.push_back(moves ? Step{asked.axis, std::max<std::int64_t>(asked.rows, 1)} : Step{});
}

Bytes Lane::buffer_bytes(const Cone& cone, int level, std::int64_t rows) const {
  const Level& facts = cone.levels[level];
  const Target& target = facts.part->model.target;
  if (facts.escapes) return whole_bytes(*facts.output, target);
  Shape shape = facts.output->shape;
  for (BandPath* band : bands) {
    const BandPath::Step& step = band->at(level);
    if (step.made.moves()) shape[step.made.axis] = step.work.longest;
  }
  if (const int axis = roll->at(level).axis; axis != Tiling::unmoved)
    shape[axis] = std::min(shape[axis], rows);
  std::int64_t elements = 1;
  for (int axis = 0; axis < shape.size(); ++axis)
    elements *= round_up(shape[axis], facts.part->granule[axis]);
  return sluice::buffer_bytes(*facts.output, elements, target);
}

LeastCycles::Loops Lane::loops(int level) const {
  LeastCycles::Loops loops;
  for (BandPath* band : bands) {
    const BandPath::Step& step = band->at(level);
    loops.moved |= step.made.moves() ? 1U << step.made.axis : 0;
    loops.steps *= step.work.steps;
    loops.elements *= step.elements;
  }
  return loops;
}

Cycles Lane::least_cycles(const Cone& cone, int level, const Tiling& made) const {
  const PartFacts& part = *cone.levels[level].part;
  LeastCycles::Loops all = loops(level);
  if (made.moves()) {
    const std::int64_t extent = part.model.space[made.axis];
    const std::int64_t quantum = part.model.quantum[made.axis];
    const std::int64_t longest = ceil_div(made.last - made.first, made.divisor) + 1;
    const std::int64_t steps = ceil_div(extent, longest);
    all.moved |= 1U << made.axis;
    all.steps *= static_cast<double>(steps);
    all.elements *=
        std::max(static_cast<double>(steps * quantum) / static_cast<double>(round_up(extent, quantum)), 1.0);
  }
  return part.least(all);
}

}  // namespace sluice::detail
