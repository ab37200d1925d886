#include <cmath>
#include <map>

#include "engine/verify/declarations.h"
#include "engine/verify/memory.h"
#include "engine/verify/stage_meter.h"
#include "sluice/verify.h"

namespace sluice {

using namespace replay;

namespace {

/// Prints as "[0:1, 4:7]", and only if there is an error to report.
struct Printed {
  const Box& box;

  friend std::ostream& operator<<(std::ostream& text, const Printed& printed) {
    text << '[';
    for (const Range& range : printed.box) {
      text << (&range == printed.box.data() ? "" : ", ") << range.begin << ':' << range.end;
    }
    return text << ']';
  }
};

}  // namespace

class Replay::Machine {
 public:
  explicit Machine(const Schedule& schedule)
      : schedule_(schedule),
        graph_(*schedule.graph),
        target_(*schedule.target),
        memory_(schedule),
        state_writers_(graph_.tensors.size()),
        meter_of_(graph_.parts.size()),
        last_fills_(schedule.buffers.size(), -1) {
    for (PartId part = 0; part < graph_.parts.size(); ++part) {
      for (const TensorId id : graph_.parts[part].outputs) {
        if (graph_.tensors[id].role == Role::state) state_writers_[id].push_back(part);
      }
    }
    const auto load = [&](TensorId id) {
      if (const auto home = memory_.whole(id, 0)) memory_.write(*home, 0, 0);
    };
    std::for_each(graph_.inputs.begin(), graph_.inputs.end(), load);
    for (TensorId id = 0; id < graph_.tensors.size(); ++id) {
      if (graph_.tensors[id].role != Role::activation) load(id);
    }
  }

  void perform(const Step& step) {
    require(step.plan >= std::max(plan_, 0) && step.plan < std::ssize(schedule_.plans), "a step of plan ",
            step.plan, " is out of order");
    advance_to(step.plan);
    require(step.part >= 0 && step.part < std::ssize(meter_of_) && meter_of_[step.part] != nullptr,
            "it has no steps for part ", step.part);
    part_ = step.part;
    if (step.kind == Step::Kind::run) {
      run(step, *meter_of_[part_]);
      ++replayed_.runs;
    } else {
      copy(step, *meter_of_[part_]);
      ++replayed_.copies;
    }
    part_ = -1;
  }

  Replayed finish() {
    advance_to(static_cast<int>(schedule_.plans.size()));
    if (cycles_ != schedule_.cycles) {
      throw ScheduleError("it claims ", schedule_.cycles, " cycles, but its plans take ", cycles_);
    }
    std::vector<bool> wanted(graph_.tensors.size());
    const auto want_if_kept = [&](TensorId id) { wanted[id] = wanted[id] || graph_.tensors[id].kept; };
    for (const TensorId id : graph_.outputs) wanted[id] = true;
    std::for_each(graph_.inputs.begin(), graph_.inputs.end(), want_if_kept);
    for (const Part& part : graph_.parts)
      std::for_each(part.outputs.begin(), part.outputs.end(), want_if_kept);
    for (TensorId id = 0; id < graph_.tensors.size(); ++id) {
      const Tensor& tensor = graph_.tensors[id];
      const auto home = memory_.whole(id, final_plan(schedule_));
      if (!wanted[id] && tensor.role != Role::state && !(tensor.role == Role::constant && home)) continue;
      if (!home || !memory_.holds(*home, version(id, max_parts))) {
        throw ScheduleError("at the end, '", tensor.name, "' is not whole");
      }
    }
    return replayed_;
  }

 private:
  template <class... Pieces>
  void require(bool holds, const Pieces&... what) const {
    if (!holds) [[unlikely]] {
      throw ScheduleError(place(), what...);
    }
  }

  std::string place() const {
    const std::string plan = "plan " + std::to_string(std::max(plan_, 0));
    if (part_ < 0) return plan + ": ";
    return plan + ", step " + std::to_string(replayed_.runs + replayed_.copies) + ", part '" +
           graph_.parts[part_].name + "': ";
  }

  const Plan& plan() const { return schedule_.plans[plan_]; }
  const std::string& name(TensorId id) const { return graph_.tensors[id].name; }

  /// The value that a tensor has when the graph, run in its own order, is about to run this part.
  Version version(TensorId id, PartId part) const {
    const std::vector<PartId>& writers = state_writers_[id];
    return std::lower_bound(writers.begin(), writers.end(), part) - writers.begin();
  }

  void advance_to(int number) {
    while (plan_ < number) {
      if (plan_ >= 0) close_plan();
      if (++plan_ < schedule_.plans.size()) open_plan();
    }
  }

  void open_plan() {
    if (plan().reuse == Reuse::view) return view(plan().stages[0].part);
    for (const Stage& stage : plan().stages) {
      meter_of_[stage.part] = std::make_unique<StageMeter>(graph_, graph_.parts[stage.part], target_);
    }
  }

  void close_plan() {
    Cycles cycles = 0;
    for (const Stage& stage : plan().stages) {
      if (const auto meter = std::move(meter_of_[stage.part])) cycles = add_cycles(cycles, meter->cycles());
    }
    if (plan().reuse == Reuse::overwrite) {
      const Tensor& output = graph_.tensors[last_part(schedule_, plan()).outputs[0]];
      cycles += write_back_cycles(plain_bytes(output), target_);
    }
    // Sums of doubles taken in another order may round the other way, once in each stage.
    const Cycles slack = plan().reuse == Reuse::view ? 0 : std::ssize(plan().stages) + (cycles >> 32);
    require(plan().cycles >= cycles - slack && plan().cycles <= cycles + slack, "it claims ", plan().cycles,
            " cycles, but its steps take ", cycles);
    cycles_ = add_cycles(cycles_, plan().cycles);
  }

  /// The outputs, end to end, must lie on the bytes of the inputs, end to end.
  void view(PartId id) {
    const Part& part = graph_.parts[id];
    std::optional<Operand> first;
    const auto locate = [&](TensorId tensor, Bytes offset) {
      const std::optional<Operand> home = memory_.whole(tensor, plan_);
      require(home && home->region != external_region, "'", name(tensor), "' has no bytes to share");
      if (!first) first = home;
      require(home->region == first->region && home->address == first->address + offset, "'", name(tensor),
              "' is not where the view '", part.name, "' needs it");
      return *home;
    };
    Bytes available = 0;
    for (const TensorId input : part.inputs) {
      require(memory_.holds(locate(input, available), version(input, id)), "the view '", part.name,
              "' does not find all of '", name(input), "'");
      available += plain_bytes(graph_.tensors[input]);
    }
    Bytes offset = part.view_offset;
    for (const TensorId output : part.outputs) {
      memory_.declare(locate(output, offset), version(output, id + 1));
      offset += plain_bytes(graph_.tensors[output]);
    }
    require(offset <= available, "the view '", part.name, "' reaches past its inputs");
  }

  const Buffer& live_buffer(int index) const {
    require(index >= 0 && index < std::ssize(schedule_.buffers), "there is no buffer ", index);
    const Buffer& buffer = schedule_.buffers[index];
    require(buffer.first_plan <= plan_ && plan_ <= buffer.last_plan, "buffer ", index, " is not alive");
    return buffer;
  }

  /// The operand must be this box of this tensor, in a live buffer that is meant for it.
  const Buffer& check_operand(const Operand& operand, TensorId tensor, const Box& box) const {
    require(operand.tensor == tensor && (operand.box == box || (is_empty(box) && is_empty(operand.box))),
            "it must use ", Printed{box}, " of '", name(tensor), "', not ", Printed{operand.box},
            " of tensor ", operand.tensor);
    const Buffer& buffer = live_buffer(operand.buffer);
    require(buffer.tensor == tensor && memory_.contains(operand), Printed{box}, " of '", name(tensor),
            "' does not lie within buffer ", operand.buffer);
    return buffer;
  }

  void check_kernel_operand(const Operand& operand, TensorId tensor, const Box& box) const {
    const Buffer& buffer = check_operand(operand, tensor, box);
    require(buffer.kind != BufferKind::accumulator, "it takes an accumulator for '", name(tensor), "'");
    require(buffer.region != external_region, "'", name(tensor), "' is external, so it must be copied");
  }

  void check_found(const Operand& operand, Version wanted) const {
    require(memory_.holds(operand, wanted), "it reads ", Printed{operand.box}, " of '", name(operand.tensor),
            "', which is not all in buffer ", operand.buffer, ": not made yet, or overwritten");
  }

  void check_box(const Step& step, const Part& part, const Shape& space) const {
    require(step.box.size() == space.size() && step.inputs.size() == part.inputs.size() &&
                step.outputs.size() == part.outputs.size(),
            "the step does not have the part's rank and operands");
    for (int axis = 0; axis < space.size(); ++axis) {
      if (step.box[axis] == Range{0, space[axis]}) continue;
      require(step.box[axis] == step.box[axis].clipped(space[axis]) && !step.box[axis].empty(),
              Printed{step.box}, " lies outside the part's space");
      const bool whole =
          !part.stripeable() || std::count(part.whole_axes.begin(), part.whole_axes.end(), axis);
      require(!whole, "axis ", axis, " cannot be cut");
      require(step.accumulator || !part.reduction || axis + 1 < space.size(),
              "it cuts its reduction, but has no accumulator");
    }
  }

  void read(const Step& step, const Part& part, int input) const {
    const Operand& operand = step.inputs[input];
    const Shape& shape = graph_.tensors[part.inputs[input]].shape;
    const Box needed = graph_.needed(part, input, step.box);
    Box box;
    for (int axis = 0; axis < shape.size(); ++axis) box.push_back(needed[axis].clipped(shape[axis]));
    check_kernel_operand(operand, part.inputs[input], box);
    if (is_empty(box)) return;
    bool padded = operand.pad_before.size() == box.size() && operand.pad_after.size() == box.size();
    for (int axis = 0; axis < box.size() && padded; ++axis) {
      padded = operand.pad_before[axis] == box[axis].begin - needed[axis].begin &&
               operand.pad_after[axis] == needed[axis].end - box[axis].end;
    }
    require(padded, "it pads '", name(operand.tensor), "' elsewhere than at the tensor's edges");
    check_found(operand, version(operand.tensor, part_));
  }

  /// An accumulator's version is the number of terms that it has taken in. Gives whether that is all of them.
  bool accumulate(const Step& step, const Part& part, const Box& made) {
    require(part.reduction && part.stripeable(), "it has an accumulator but no reduction");
    const Buffer& buffer = check_operand(*step.accumulator, part.outputs[0], made);
    require(buffer.kind == BufferKind::accumulator, "buffer ", step.accumulator->buffer,
            " is no accumulator");
    const Range terms = step.box.back();
    require(terms.begin == 0 || memory_.holds(*step.accumulator, terms.begin), "the accumulators of ",
            Printed{made}, " do not hold the first ", terms.begin, " terms");
    memory_.write(*step.accumulator, plan_, terms.end);
    return terms.end == part.reduction->extent;
  }

  void run(const Step& step, StageMeter& meter) {
    const Part& part = graph_.parts[part_];
    check_box(step, part, meter.space());
    if (meter.scratch() > 0) {
      const Buffer* scratch = step.scratch ? &live_buffer(*step.scratch) : nullptr;
      require(scratch && scratch->kind == BufferKind::scratch && scratch->bytes >= meter.scratch(),
              "it needs ", meter.scratch(), " bytes of scratch");
    }
    const Box made(step.box.begin(), step.box.end() - (part.reduction ? 1 : 0));
    // A kernel reads and writes in any order, so unless it runs in place, its inputs must outlast its writes.
    for (int i = 0; i < part.outputs.size(); ++i) {
      const TensorId id = part.outputs[i];
      check_kernel_operand(step.outputs[i], id, i == 0 ? made : whole_box(graph_.tensors[id].shape));
      memory_.destroy_under(step.outputs[i], plan_, plan().reuse == Reuse::in_place ? plan().reused : -1);
    }
    for (int i = 0; i < part.inputs.size(); ++i) read(step, part, i);
    meter.add_run(step);
    if (step.accumulator && !accumulate(step, part, made)) return;
    for (const Operand& output : step.outputs)
      memory_.write(output, plan_, version(output.tensor, part_ + 1));
  }

  void copy(const Step& step, StageMeter& meter) {
    require(step.inputs.size() == 1 && step.outputs.size() == 1, "a copy has one source and one destination");
    const Operand& from = step.inputs[0];
    const Operand& to = step.outputs[0];
    const TensorId tensor = live_buffer(from.buffer).tensor;
    require(tensor >= 0, "it copies scratch");
    const Buffer& source = check_operand(from, tensor, from.box);
    const Buffer& destination = check_operand(to, tensor, from.box);
    const bool inward =
        source.kind == BufferKind::whole && destination.kind == BufferKind::copy && destination.part == part_;
    const bool outward = source.kind == BufferKind::staging && destination.kind == BufferKind::whole;
    require(inward || outward, "it copies '", name(tensor), "' neither in from its home nor out to it");

    const Version value = version(tensor, inward ? part_ : part_ + 1);
    check_found(from, value);
    memory_.write(to, plan_, value);
    if (inward) {
      const double bytes = meter.input_bytes(destination.input, from.box);
      const Bytes room = destination.bytes / destination.slots;
      require(std::floor(bytes) <= static_cast<double>(room), "the copy of '", name(tensor),
              "' overflows buffer ", to.buffer);
      require(!target_.capabilities.prefetch || last_fills_[to.buffer] != to.address, "it prefetches '",
              name(tensor), "' into the slot that is being read");
      last_fills_[to.buffer] = to.address;
      meter.add_copy_in(destination.input, from);
    } else if (plan().reuse != Reuse::overwrite) {
      meter.add_copy_out(to);
    }
  }

  const Schedule& schedule_;
  const Graph& graph_;
  const Target& target_;
  Memory memory_;
  std::vector<std::vector<PartId>> state_writers_;     ///< Per tensor, ascending.
  std::vector<std::unique_ptr<StageMeter>> meter_of_;  ///< Per part; set while its plan runs.
  std::vector<Bytes> last_fills_;                      ///< Per buffer: the address last copied to.
  int plan_ = -1;
  PartId part_ = -1;  ///< That of the step being checked, if any.
  Cycles cycles_ = 0;
  Replayed replayed_;
};

Replay::Replay(const Schedule& schedule) : machine_(std::make_unique<Machine>(schedule)) {}
Replay::~Replay() = default;
void Replay::perform(const Step& step) { machine_->perform(step); }
Replayed Replay::finish() { return machine_->finish(); }

Replayed verify(const Schedule& schedule) {
  Replay replay(schedule);
  for (const Step& step : steps(schedule)) replay.perform(step);
  return replay.finish();
}

}  // namespace sluice
