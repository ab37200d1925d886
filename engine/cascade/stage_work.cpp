#include "engine/cascade/stage_work.h"

#include "sluice/storage.h"

namespace sluice::detail {
namespace {

using Transfer = OperandNest::Transfer;

double real(std::int64_t value) { return static_cast<double>(value); }

}  // namespace

LoopWork loop_work(const PartModel& model, const Tiling& tiling) {
  if (!tiling.moves()) {
    const double ticks = real(tiling.ticks.size());
    return {ticks, ticks, ticks};
  }
  const std::int64_t extent = model.space[tiling.axis];
  LoopWork work;
  visit_ticks(
      tiling.ticks, tiling.divisor, [&](std::int64_t tick) { return inside(tiling.at(tick), extent); },
      [&](std::int64_t tick, std::int64_t times) {
        const std::int64_t size = tiling.at(tick).clipped(extent).size();
        work.steps += size > 0 ? real(times) : 0;
        work.padded += real(round_up(size, model.quantum[tiling.axis])) * real(times);
        work.repeats += real(size) * real(times);
        work.longest = std::max(work.longest, size);
      });
  work.repeats /= real(extent);
  return work;
}

StageWork::StageWork(const PartModel& model, const Tilings& tilings)
    : model_(model), stripe_(model.space), inputs_(model.inputs.size()) {
  unsigned moved = tilings.roll.moves() ? 1U << tilings.roll.axis : 0;
  for (const Tiling& band : tilings.bands) moved |= band.moves() ? 1U << band.axis : 0;
  for (int axis = 0; axis < stripe_.size(); ++axis) {
    if ((moved >> axis & 1) == 0) elements_ *= real(round_up(stripe_[axis], model.quantum[axis]));
  }
  const bool propagates = model.part.stripeable();
  for (int i = 0; i < inputs_.size(); ++i) {
    Reads& reads = inputs_[i];
    reads.slice = model.inputs[i].tensor->shape;
    for (int axis = 0; axis < reads.slice.size(); ++axis) {
      if (propagates && model.part.propagators[i][axis].axis != AxisMap::whole) {
        const AxisMap& map = model.part.propagators[i][axis];
        if ((moved >> map.axis & 1) != 0) continue;
        reads.slice[axis] = map({0, model.space[map.axis]}).clipped(reads.slice[axis]).size();
      }
      reads.read *= real(reads.slice[axis]);
    }
    reads.sliced = reads.largest = reads.read;
  }
  for (const Tiling& band : tilings.bands) add_loop(band, false);
  if (tilings.roll.moves()) add_loop(tilings.roll, true);
}

void StageWork::add_loop(const Tiling& tiling, bool rolls) {
  const LoopWork loop = loop_work(model_, tiling);
  if (tiling.moves()) stripe_[tiling.axis] = loop.longest;
  if (tiling.axis == model_.output_rank) partial_steps_ = loop.steps;
  steps_ *= loop.steps;
  elements_ *= loop.padded;
  repeats_ *= loop.repeats;
  for (int i = 0; i < inputs_.size(); ++i) add_reads(i, tiling, rolls, loop.steps);
}

void StageWork::add_reads(int input, const Tiling& tiling, bool rolls, double steps) {
  Reads& reads = inputs_[input];
  const Propagator& propagator = model_.part.propagators[input];
  PerAxis<int> followers;
  std::int64_t period = tiling.divisor;
  for (int axis = 0; tiling.moves() && axis < propagator.size(); ++axis) {
    if (propagator[axis].axis != tiling.axis) continue;
    followers.push_back(axis);
    reads.slice[axis] = 0;
    period = std::min(period * propagator[axis].divisor, max_extent);
  }
  if (followers.empty()) {
    reads.read *= steps;
    // A slice that the roll does not move along stays in place for a whole band.
    if (!rolls) {
      reads.slices *= steps;
      reads.sliced *= steps;
    }
    return;
  }
  const std::int64_t extent = model_.space[tiling.axis];
  const Shape& shape = model_.inputs[input].tensor->shape;
  double count = 0;
  double sum = 0;
  double most = 0;
  const auto regular = [&](std::int64_t tick) {
    const Range made = tiling.at(tick);
    return inside(made, extent) && std::all_of(followers.begin(), followers.end(), [&](int axis) {
             return inside(propagator[axis](made), shape[axis]);
           });
  };
  visit_ticks(tiling.ticks, period, regular, [&](std::int64_t tick, std::int64_t times) {
    const Range made = tiling.at(tick).clipped(extent);
    if (made.empty()) return;
    double elements = 1;
    for (const int axis : followers) {
      const std::int64_t size = propagator[axis](made).clipped(shape[axis]).size();
      reads.slice[axis] = std::max(reads.slice[axis], size);
      elements *= real(size);
    }
    count += elements > 0 ? real(times) : 0;
    sum += elements * real(times);
    most = std::max(most, elements);
  });
  reads.read *= sum;
  reads.slices *= count;
  reads.sliced *= sum;
  reads.largest *= most;
  reads.transfer = rolls ? Transfer::each_step : Transfer::each_band;
}

Shape StageWork::copy_shape(int input, Access access) const {
  const PartModel::Input& facts = model_.inputs[input];
  const bool slices = access == Access::copy_slices && sliced(input);
  return rounded(slices ? inputs_[input].slice : facts.tensor->shape, facts.granule);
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
  } else {
    handling.transfer = Transfer::once;
    work.copied_bytes = work.largest_copy = real(volume(facts.tensor->shape)) * facts.element_bytes;
    work.copies = work.copied_bytes > 0 ? 1 : 0;
  }
  handling.bytes = handling.slots * buffer_bytes(*facts.tensor, volume(copy_shape(input, access)),
                                                 model_.target, facts.compression);
  return handling;
}

Handling StageWork::outputs(std::span<const RegionId> homes) const {
  Handling handling{{homes.empty() ? model_.target.fast_region : homes[0]}};
  OperandWork& work = handling.work;
  for (int i = 0; i < homes.size(); ++i) {
    const Tensor& tensor = model_.graph.tensors[model_.part.outputs[i]];
    const double bytes = real(volume(tensor.shape)) * element_bytes(tensor.type) * repeats_;
    work.bytes += bytes * partial_steps_;
    if (homes[i] != external_region) continue;
    handling.bytes += staging_bytes(i);
    if (bytes == 0) continue;
    work.copies += steps_ / partial_steps_;
    work.copied_bytes += bytes;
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
