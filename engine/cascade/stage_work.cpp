#include "engine/cascade/stage_work.h"

#include "sluice/storage.h"

namespace sluice::detail {
namespace {

using Transfer = OperandNest::Transfer;

double real(std::int64_t value) { return static_cast<double>(value); }

/// Also sets the extents of `slice` on the axes that follow the loop.
LoopWork::Reads reads_along(const PartModel& model, const Tiling& tiling, int input, Shape& slice) {
  if (!tiling.moves()) return {};
  const Propagator& propagator = model.part.propagators[input];
  PerAxis<int> followers;
  std::int64_t period = tiling.divisor;
  for (int axis = 0; axis < propagator.size(); ++axis) {
    if (propagator[axis].axis != tiling.axis) continue;
    followers.push_back(axis);
    slice[axis] = 0;
    period = std::min(period * propagator[axis].divisor, max_extent);
  }
  if (followers.empty()) return {};
  const std::int64_t extent = model.space[tiling.axis];
  const Shape& shape = model.inputs[input].tensor->shape;
  const auto regular = [&](std::int64_t tick) {
    const Range made = tiling.at(tick);
    bool all_inside = inside(made, extent);
    for (const int axis : followers) all_inside = all_inside && inside(propagator[axis](made), shape[axis]);
    return all_inside;
  };
  LoopWork::Reads reads{.slot = 1};
  visit_ticks(tiling.ticks, period, regular, [&](std::int64_t tick, std::int64_t times) {
    const Range made = tiling.at(tick).clipped(extent);
    if (made.empty()) return;
    double elements = 1;
    for (const int axis : followers) {
      const std::int64_t size = propagator[axis](made).clipped(shape[axis]).size();
      slice[axis] = std::max(slice[axis], size);
      elements *= real(size);
    }
    reads.boxes += elements > 0 ? real(times) : 0;
    reads.sum += elements * real(times);
    reads.most = std::max(reads.most, elements);
  });
  for (const int axis : followers) reads.slot *= round_up(slice[axis], model.inputs[input].granule[axis]);
  return reads;
}

}  // namespace

LoopWork::LoopWork(const PartModel& model, const Tiling& tiling) : LoopSteps(model, tiling) {
  Shape slice(max_rank, boost::container::default_init);
  for (int i = 0; i < model.inputs.size(); ++i) inputs.push_back(reads_along(model, tiling, i, slice));
}

LoopSteps::LoopSteps(const PartModel& model, const Tiling& tiling) : axis(tiling.axis) {
  if (!tiling.moves()) {
    steps = padded = repeats = growth = real(tiling.ticks.size());
    return;
  }
  const std::int64_t extent = model.space[axis];
  visit_ticks(
      tiling.ticks, tiling.divisor, [&](std::int64_t tick) { return inside(tiling.at(tick), extent); },
      [&](std::int64_t tick, std::int64_t times) {
        const std::int64_t size = tiling.at(tick).clipped(extent).size();
        steps += size > 0 ? real(times) : 0;
        padded += real(round_up(size, model.quantum[axis])) * real(times);
        repeats += real(size) * real(times);
        longest = std::max(longest, size);
      });
  repeats /= real(extent);
  growth = padded / real(round_up(extent, model.quantum[axis]));
}

Shape copy_shape(const PartModel& model, const Tilings& tilings, int input, Access access) {
  const PartModel::Input& facts = model.inputs[input];
  Shape slice = facts.reach;
  bool sliced = reads_along(model, tilings.roll, input, slice).slot >= 0;
  for (const Tiling& band : tilings.bands) sliced |= reads_along(model, band, input, slice).slot >= 0;
  return rounded(sliced && access == Access::copy_slices ? slice : facts.tensor->shape, facts.granule);
}

StageWork StageWork::of(const PartModel& model, const Tilings& tilings) {
  boost::container::static_vector<LoopWork, max_striped_axes> works;
  LoopWorks loops;
  for (const Tiling& band : tilings.bands) loops.push_back(&works.emplace_back(model, band));
  loops.push_back(&works.emplace_back(model, tilings.roll));
  return {model, loops};
}

StageWork::StageWork(const PartModel& model, const LoopWorks& loops) : model_(model), stripe_(model.space) {
  unsigned moved = 0;
  for (const LoopWork* loop : loops) {
    steps_ *= loop->steps;
    elements_ *= loop->padded;
    repeats_ *= loop->repeats;
    if (loop->axis == Tiling::unmoved) continue;
    moved |= 1U << loop->axis;
    stripe_[loop->axis] = loop->longest;
    if (loop->axis == model.output_rank) partial_steps_ = loop->steps;
  }
  for (int axis = 0; axis < stripe_.size(); ++axis) {
    if ((moved >> axis & 1) == 0) elements_ *= real(round_up(stripe_[axis], model.quantum[axis]));
  }
  for (int i = 0; i < model.inputs.size(); ++i) inputs_.push_back(reads(i, loops, moved));
}

StageWork::Reads StageWork::reads(int input, const LoopWorks& loops, unsigned moved) const {
  const PartModel::Input& facts = model_.inputs[input];
  Reads all;
  for (int axis = 0; axis < facts.reach.size(); ++axis) {
    if ((facts.tied[axis] & moved) != 0) continue;
    all.read *= real(facts.reach[axis]);
    all.slot *= round_up(facts.reach[axis], facts.granule[axis]);
  }
  all.sliced = all.largest = all.read;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    const LoopWork::Reads& along = loops[i]->inputs[input];
    const bool rolls = i + 1 == loops.size();
    if (along.slot >= 0) {
      all = {all.read * along.sum,   all.slices * along.boxes,
             all.sliced * along.sum, all.largest * along.most,
             all.slot * along.slot,  rolls ? Transfer::each_step : Transfer::each_band};
      continue;
    }
    all.read *= loops[i]->steps;
    // A slice that the roll does not move along stays in place for a whole band.
    if (rolls) continue;
    all.slices *= loops[i]->steps;
    all.sliced *= loops[i]->steps;
  }
  return all;
}

Handling StageWork::input(int input, RegionId home, Access access) const {
  const Reads& reads = inputs_[input];
  const PartModel::Input& facts = model_.inputs[input];
  Handling handling{{home, reads.read * facts.element_bytes}};
  if (access == Access::in_place) return handling;
  OperandWork& work = handling.work;
  if (access == Access::copy_slices && sliced(input)) {
    handling.transfer = reads.transfer;
    work.copies = reads.largest > 0 ? reads.slices : 0;
    work.copied_bytes = reads.sliced * facts.element_bytes;
    work.largest_copy = reads.largest * facts.element_bytes;
    handling.slots = work.copies > 1 && model_.target.capabilities.prefetch ? 2 : 1;
    handling.bytes = handling.slots * facts.size(reads.slot);
  } else {
    handling.transfer = Transfer::once;
    work.copied_bytes = work.largest_copy = facts.whole_bytes;
    work.copies = work.copied_bytes > 0 ? 1 : 0;
    handling.bytes = facts.whole_buffer;
  }
  return handling;
}

Handling StageWork::outputs(std::span<const RegionId> homes) const {
  Handling handling{{homes.empty() ? model_.target.fast_region : homes[0]}};
  OperandWork& work = handling.work;
  for (int i = 0; i < homes.size(); ++i) {
    const double bytes = model_.output_bytes[i] * repeats_;
    work.bytes += bytes * partial_steps_;
    if (homes[i] != external_region) continue;
    handling.bytes += staging_bytes(i);
    if (bytes == 0) continue;
    work.copies += steps_ / partial_steps_;
    work.copied_bytes += bytes;
    const Tensor& tensor = model_.graph.tensors[model_.part.outputs[i]];
    const double largest = i == 0 ? real(volume(output_stripe())) * element_bytes(tensor.type) : bytes;
    work.largest_copy = std::max(work.largest_copy, largest);
  }
  return handling;
}

Shape StageWork::staging_shape(int output) const {
  const Tensor& tensor = model_.graph.tensors[model_.part.outputs[output]];
  return rounded(output == 0 ? output_stripe() : tensor.shape, storage_granule(tensor, model_.target));
}

Bytes StageWork::staging_bytes(int output) const {
  const Tensor& tensor = model_.graph.tensors[model_.part.outputs[output]];
  return staging_slots() * buffer_bytes(tensor, volume(staging_shape(output)), model_.target);
}

int StageWork::staging_slots() const {
  return steps_ > partial_steps_ && model_.target.capabilities.prefetch ? 2 : 1;
}

Bytes StageWork::accumulator_bytes() const {
  if (partial_steps_ == 1) return 0;
  return round_up(volume(output_stripe()) * model_.part.reduction->accumulator_bytes,
                  model_.target.alignment);
}

}  // namespace sluice::detail
