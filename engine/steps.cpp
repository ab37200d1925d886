#include "sluice/steps.h"

#include "sluice/loop_nest.h"

namespace sluice {

/// Expands the loop nests a tick at a time.
class Steps::Walk {
 public:
  explicit Walk(const Schedule& schedule)
      : schedule_(schedule),
        graph_(*schedule.graph),
        nests_(loop_nests(schedule)),
        fills_(schedule.buffers.size()),
        filled_in_(schedule.buffers.size(), -1) {}

  const Step* next() {
    while (taken_ == ready_) {
      taken_ = ready_ = 0;
      if (!advance()) return nullptr;
    }
    return &steps_[taken_++];
  }

 private:
  using Transfer = OperandNest::Transfer;

  const LoopNest& nest() const { return nests_[plan_]; }

  /// Runs one more tick, or moves on to the next band or plan. False at the end of the schedule.
  bool advance() {
    if (plan_ >= 0 && plan_ < std::ssize(nests_)) {
      if (run_tick()) return true;
      if (!nest().bands.empty()) write_back_after(bands_[0] - (last_inner_band() ? 0 : 1));
      if (next_band()) return true;
      if (nest().write_back) write_back(unlimited);
    }
    if (plan_ + 1 >= std::ssize(nests_)) {
      plan_ = static_cast<int>(nests_.size());
      return ready_ > 0;
    }
    ++plan_;
    written_back_ = 0;
    bands_.assign(nest().bands.size(), 0);
    start_band();
    return true;
  }

  bool last_inner_band() const {
    for (int band = 1; band < bands_.size(); ++band) {
      if (bands_[band] + 1 < nest().bands[band]) return false;
    }
    return true;
  }

  bool next_band() {
    for (int band = static_cast<int>(bands_.size()) - 1; band >= 0; --band) {
      if (++bands_[band] < nest().bands[band]) {
        start_band();
        return true;
      }
      bands_[band] = 0;
    }
    return false;
  }

  void start_band() {
    ++band_count_;
    ticks_.clear();
    for (const Clock& clock : nest().clocks) ticks_.push_back(clock.ticks.begin);
    for (const StageNest& stage : nest().prologue) run_stage(stage, 0);
  }

  bool run_tick() {
    const std::vector<Clock>& clocks = nest().clocks;
    const auto has_ticks = [&](std::size_t c) {
      return c < clocks.size() && ticks_[c] < clocks[c].ticks.end;
    };
    std::size_t c = 0;
    while (c < clocks.size() && !has_ticks(c)) ++c;
    if (c == clocks.size()) return false;
    while (has_ticks(c + 1) && ticks_[c + 1] < clocks[c].feed.at(ticks_[c]).end) ++c;
    const std::int64_t tick = ticks_[c]++;
    for (const StageNest& stage : clocks[c].stages) run_stage(stage, tick);
    if (c == 0 && nest().bands.empty()) write_back_after(tick);
    return true;
  }

  void run_stage(const StageNest& stage, std::int64_t tick) {
    if (tick < stage.roll.ticks.begin || tick >= stage.roll.ticks.end) return;
    const Part& part = graph_.parts[stage.part];
    const Shape space = graph_.space(part);
    Box box = whole_box(space);
    const auto cut = [&](const Tiling& tiling, std::int64_t index) {
      if (tiling.moves()) box[tiling.axis] = tiling.at(index).clipped(space[tiling.axis]);
      return !tiling.moves() || !box[tiling.axis].empty();
    };
    for (int band = 0; band < bands_.size(); ++band) {
      if (!cut(stage.bands[band], bands_[band])) return;
    }
    if (!cut(stage.roll, tick)) return;

    inputs_.resize(part.inputs.size());
    for (int i = 0; i < part.inputs.size(); ++i) {
      inputs_[i] = read(stage, stage.inputs[i], graph_.needed(part, i, box), tick);
    }
    Step& step = add_step(Step::Kind::run, stage.part, box);
    step.block = stage.block;
    step.scratch = stage.scratch;
    step.inputs.swap(inputs_);
    const bool finishes = !stage.accumulator || box.back().end == space.back();
    if (part.reduction) box.pop_back();
    if (stage.accumulator) step.accumulator = slice(*stage.accumulator, box);
    const std::size_t run = ready_ - 1;
    for (int i = 0; i < part.outputs.size(); ++i) {
      const OperandNest& output = stage.outputs[i];
      if (i > 0) box = whole_box(graph_.tensors[part.outputs[i]].shape);
      const bool staged = output.transfer == Transfer::each_step;
      const Operand operand =
          staged ? slice(output.buffer, box) : locate(output.buffer, box, output.origins, tick);
      steps_[run].outputs.push_back(operand);
      if (staged && finishes) {
        copy(stage.part, operand, locate(*output.home, box));
        ++fills_[output.buffer];
      }
    }
  }

  /// Finds an input, copying it in first if that is due.
  Operand read(const StageNest& stage, const OperandNest& input, const Box& box, std::int64_t tick) {
    if (!input.home) return locate(input.buffer, box, input.origins, tick);
    std::int64_t& filled_in = filled_in_[input.buffer];
    if (input.transfer == Transfer::once) {
      const Box whole = whole_box(graph_.tensors[schedule_.buffers[input.buffer].tensor].shape);
      if (filled_in < 0) copy(stage.part, locate(*input.home, whole), locate(input.buffer, whole));
      filled_in = band_count_;
      return locate(input.buffer, box);
    }
    if (input.transfer == Transfer::each_step || filled_in != band_count_) {
      const Operand source = locate(*input.home, box);
      if (volume(shape_of(source.box)) == 0) return slice(input.buffer, box);
      if (filled_in >= 0) ++fills_[input.buffer];
      filled_in = band_count_;
      copy(stage.part, locate(*input.home, source.box), slice(input.buffer, source.box));
    }
    return slice(input.buffer, box);
  }

  void write_back_after(std::int64_t tick) {
    if (!nest().write_back) return;
    const WriteBack& rule = *nest().write_back;
    write_back(std::min((tick + 1) * rule.rows, staged_tensor().shape[rule.axis]) - rule.delay);
  }

  const StageNest& last_stage() const { return nest().clocks[0].stages.back(); }
  const Tensor& staged_tensor() const { return graph_.tensors[graph_.parts[last_stage().part].outputs[0]]; }

  /// Sends the staged rows below `end` home.
  void write_back(std::int64_t end) {
    Box box = whole_box(staged_tensor().shape);
    Range& rows = box[nest().write_back->axis];
    rows = {written_back_, std::min(end, rows.end)};
    if (rows.empty()) return;
    written_back_ = rows.end;
    const OperandNest& output = last_stage().outputs[0];
    copy(last_stage().part, locate(output.buffer, box), locate(*output.home, box));
  }

  void copy(PartId part, const Operand& from, const Operand& to) {
    if (std::any_of(from.box.begin(), from.box.end(), [](Range range) { return range.empty(); })) return;
    Step& step = add_step(Step::Kind::copy, part, {});
    step.inputs.push_back(from);
    step.outputs.push_back(to);
  }

  Step& add_step(Step::Kind kind, PartId part, const Box& box) {
    if (ready_ == steps_.size()) steps_.emplace_back();
    Step& step = steps_[ready_++];
    step.kind = kind;
    step.plan = plan_;
    step.part = part;
    step.box = box;
    step.block.clear();
    step.inputs.clear();
    step.outputs.clear();
    step.accumulator.reset();
    step.scratch.reset();
    return step;
  }

  /// A box, padding included, that starts where the buffer's current slot does.
  Operand slice(int index, const Box& box) const {
    const Buffer& buffer = schedule_.buffers[index];
    const Shape& shape = graph_.tensors[buffer.tensor].shape;
    Operand operand{.tensor = buffer.tensor,
                    .box = box,
                    .buffer = index,
                    .region = buffer.region,
                    .address = buffer.address,
                    .shape = buffer.shape,
                    .start = Shape(box.size())};
    if (buffer.slots > 1) operand.address += fills_[index] % buffer.slots * (buffer.bytes / buffer.slots);
    for (int axis = 0; axis < box.size(); ++axis) {
      const Range range = box[axis];
      operand.box[axis] = range.clipped(shape[axis]);
      operand.pad_before.push_back(std::clamp<std::int64_t>(-range.begin, 0, range.size()));
      operand.pad_after.push_back(range.size() - operand.pad_before[axis] - operand.box[axis].size());
    }
    return operand;
  }

  /// A box, padding included, in a buffer that is addressed by position.
  Operand locate(int index, const Box& box, std::span<const OperandNest::Origin> origins = {},
                 std::int64_t tick = 0) const {
    Operand operand = slice(index, box);
    for (int axis = 0; axis < box.size(); ++axis) operand.start[axis] = operand.box[axis].begin;
    for (const auto& [tiling, band] : origins) {
      operand.start[tiling.axis] -= std::max<std::int64_t>(tiling.at(band ? bands_[*band] : tick).begin, 0);
    }
    for (int axis = 0; axis < box.size(); ++axis) {
      std::int64_t& start = operand.start[axis];
      const std::int64_t extent = operand.shape[axis];
      if (start < 0 || start >= extent) start = extent > 0 ? floor_mod(start, extent) : 0;
    }
    return operand;
  }

  const Schedule& schedule_;
  const Graph& graph_;
  std::vector<LoopNest> nests_;

  int plan_ = -1;
  std::vector<std::int64_t> bands_;  ///< The index of each band loop.
  std::vector<std::int64_t> ticks_;  ///< The next of each clock.
  std::int64_t band_count_ = 0;      ///< Bands started so far, in all plans.
  std::int64_t written_back_ = 0;
  std::vector<std::int64_t> fills_;      ///< Per buffer: how often it has moved on to its next slot.
  std::vector<std::int64_t> filled_in_;  ///< Per buffer: the `band_count_` of its last fill.

  std::vector<Step> steps_;  ///< Those below `ready_` are current; the rest are kept for their storage.
  std::size_t ready_ = 0;
  std::size_t taken_ = 0;
  std::vector<Operand> inputs_;
};

Steps::Steps(const Schedule& schedule) : walk_(std::make_unique<Walk>(schedule)) {}
Steps::Steps(Steps&&) noexcept = default;
Steps& Steps::operator=(Steps&&) noexcept = default;
Steps::~Steps() = default;

const Step* Steps::next() { return walk_->next(); }

}  // namespace sluice
