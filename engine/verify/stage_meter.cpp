#include "engine/verify/stage_meter.h"

#include "sluice/error.h"
#include "sluice/storage.h"

namespace sluice::replay {
namespace {

double elements(const Box& box) {
  double count = 1;
  for (const Range range : box) count *= static_cast<double>(range.size());
  return count;
}

void add_copy(OperandWork& work, RegionId home, double bytes) {
  work.home = home;
  work.copies += 1;
  work.copied_bytes += bytes;
  work.largest_copy = std::max(work.largest_copy, bytes);
}

}  // namespace

StageMeter::StageMeter(const Graph& graph, const Part& part, const Target& target)
    : graph_(graph),
      part_(part),
      target_(target),
      cost_(part_cost(graph, part, target)),
      space_(graph.space(part)),
      quantum_(cost_->quantum()),
      scratch_(part.scratch + cost_->scratch()),
      largest_(space_.size()) {
  quantum_.resize(space_.size(), 1);
  for (std::int64_t& size : quantum_) size = std::clamp<std::int64_t>(size, 1, max_extent);
  work_.inputs.resize(part.inputs.size());
  for (int i = 0; i < part.inputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[part.inputs[i]];
    const double ratio = tensor.role == Role::constant ? tensor.compression * cost_->compression(i) : 1;
    element_bytes_.push_back(element_bytes(tensor.type) * ratio);
  }
}

double StageMeter::input_bytes(int input, const Box& box) const {
  return elements(box) * element_bytes_[input];
}

double StageMeter::plain_bytes(const Operand& operand) const {
  return elements(operand.box) * element_bytes(graph_.tensors[operand.tensor].type);
}

void StageMeter::add_run(const Step& step) {
  double rounded_elements = 1;
  for (int axis = 0; axis < space_.size(); ++axis) {
    largest_[axis] = std::max(largest_[axis], step.box[axis].size());
    rounded_elements *= static_cast<double>(round_up(step.box[axis].size(), quantum_[axis]));
  }
  work_.steps += 1;
  work_.elements += rounded_elements;
  for (int i = 0; i < step.inputs.size(); ++i) {
    work_.inputs[i].bytes += input_bytes(i, step.inputs[i].box);
    if (work_.inputs[i].copies == 0) work_.inputs[i].home = step.inputs[i].region;
  }
  for (const Operand& output : step.outputs) work_.output.bytes += plain_bytes(output);
  if (!step.outputs.empty() && work_.output.copies == 0) work_.output.home = step.outputs[0].region;
}

void StageMeter::add_copy_in(int input, const Operand& from) {
  add_copy(work_.inputs[input], from.region, input_bytes(input, from.box));
}

void StageMeter::add_copy_out(const Operand& to) {
  // All outputs count at the home of the first.
  add_copy(work_.output, to.tensor == part_.outputs[0] ? to.region : work_.output.home, plain_bytes(to));
}

Cycles StageMeter::cycles() const {
  if (work_.steps == 0) return 0;
  if (largest_ != space_ && !cost_->allows(largest_)) {
    throw ScheduleError("part '", part_.name, "': the target does not allow stripes of ",
                        to_string(largest_));
  }
  return part_cycles(work_, cost_->rates(largest_), target_);
}

}  // namespace sluice::replay
