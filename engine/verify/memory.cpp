#include "engine/verify/memory.h"

#include "engine/verify/declarations.h"

namespace sluice::replay {
namespace {

/// From the first to the last element of a box, counted row-major through a buffer of this shape.
Range flat_span(const Box& box, const Shape& shape) {
  Range span;
  for (int axis = 0; axis < box.size(); ++axis) {
    span = {span.begin * shape[axis] + box[axis].begin, span.end * shape[axis] + box[axis].end - 1};
  }
  return {span.begin, span.end + 1};
}

}  // namespace

Memory::Memory(const Schedule& schedule)
    : schedule_(schedule), homes_(schedule.graph->tensors.size(), -1), contents_(schedule.buffers.size()) {
  check_plans(schedule);
  check_buffers(schedule);
  overlaps_ = check_occupancy(schedule);
  for (int index = 0; index < schedule.buffers.size(); ++index) {
    if (schedule.buffers[index].kind != BufferKind::whole) continue;
    int& home = homes_[schedule.buffers[index].tensor];
    if (home >= 0) throw ScheduleError(name_of_buffer(schedule, index), ": the tensor already has a home");
    home = index;
  }
}

bool Memory::contains(const Operand& operand) const {
  const Buffer& buffer = schedule_.buffers[operand.buffer];
  const bool in_second_slot = buffer.slots == 2 && operand.address == buffer.address + buffer.bytes / 2;
  if (operand.region != buffer.region || (operand.address != buffer.address && !in_second_slot) ||
      operand.shape != buffer.shape || operand.box.size() != buffer.shape.size() ||
      operand.start.size() != buffer.shape.size()) {
    return false;
  }
  if (is_empty(operand.box)) return true;
  for (int axis = 0; axis < buffer.shape.size(); ++axis) {
    const std::int64_t start = operand.start[axis];
    if (operand.box[axis].size() > buffer.shape[axis] || start < 0 || start >= buffer.shape[axis] ||
        (buffer.kind == BufferKind::whole && start != operand.box[axis].begin)) {
      return false;
    }
  }
  return true;
}

std::optional<Operand> Memory::whole(TensorId tensor, int plan) const {
  if (homes_[tensor] < 0) return std::nullopt;
  const Buffer& buffer = schedule_.buffers[homes_[tensor]];
  if (plan < buffer.first_plan || plan > buffer.last_plan) return std::nullopt;
  return Operand{.tensor = tensor,
                 .box = whole_box(schedule_.graph->tensors[tensor].shape),
                 .buffer = homes_[tensor],
                 .region = buffer.region,
                 .address = buffer.address,
                 .shape = buffer.shape,
                 .start = Shape(buffer.shape.size())};
}

bool Memory::holds(const Operand& operand, Version version) const {
  return contents_[operand.buffer][slot(operand)].holds(operand, version);
}

void Memory::declare(const Operand& operand, Version version) {
  contents_[operand.buffer][slot(operand)].put(operand, version);
}

int Memory::element_size(int buffer) const {
  return element_bytes(schedule_.graph->tensors[schedule_.buffers[buffer].tensor].type);
}

void Memory::destroy_under(const Operand& operand, int plan, TensorId spared) {
  if (overlaps_[operand.buffer].empty() || is_empty(operand.box)) return;
  const int size = element_size(operand.buffer);
  for (const int index : overlaps_[operand.buffer]) {
    const Buffer& other = schedule_.buffers[index];
    if (plan < other.first_plan || plan > other.last_plan) continue;
    const int other_size = element_size(index);
    if (other.address == operand.address && other.shape == operand.shape && other_size == size) {
      if (other.tensor != spared) contents_[index][0].erase(operand.box);
      continue;
    }
    // Gaps between the rows of the box count as written, which can only make the check stricter.
    const Range span = flat_span(operand.box, operand.shape);
    const Bytes shift = operand.address - other.address;
    const Range lost{floor_div(span.begin * size + shift, other_size),
                     ceil_div(span.end * size + shift, other_size)};
    contents_[index][0].erase(other.shape, lost.clipped(volume(other.shape)));
  }
}

void Memory::write(const Operand& operand, int plan, Version version) {
  destroy_under(operand, plan);
  declare(operand, version);
}

}  // namespace sluice::replay
