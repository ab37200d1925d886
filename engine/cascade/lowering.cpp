#include "engine/cascade/lowering.h"

#include <map>

#include "engine/cascade/stage_work.h"
#include "sluice/error.h"
#include "sluice/storage.h"

namespace sluice::detail {
namespace {

/// The parts in the order of the plans, if that is an order of the graph.
std::vector<PartId> order_of(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  const Uses uses(graph);
  std::vector<PartId> order;
  std::vector<bool> seen(graph.parts.size());
  for (const Plan& plan : schedule.plans) {
    if (plan.stages.empty()) throw ScheduleError("a plan has no parts");
    for (const Stage& stage : plan.stages) {
      if (stage.part < 0 || stage.part >= std::ssize(seen))
        throw ScheduleError("there is no part ", stage.part);
      const Part& part = graph.parts[stage.part];
      if (seen[stage.part]) throw ScheduleError("part '", part.name, "' runs twice");
      for (const TensorId id : part.inputs) {
        const PartId producer = uses.producer[id];
        if (graph.tensors[id].role == Role::activation && producer != Uses::none && !seen[producer]) {
          throw ScheduleError("part '", part.name, "' runs before '", graph.parts[producer].name,
                              "', which makes its input");
        }
      }
      seen[stage.part] = true;
      order.push_back(stage.part);
    }
  }
  if (const auto missing = std::find(seen.begin(), seen.end(), false); missing != seen.end()) {
    throw ScheduleError("part '", graph.parts[missing - seen.begin()].name, "' never runs");
  }
  return order;
}

std::vector<OperandNest::Origin> band_origins(const Bands& bands) {
  std::vector<OperandNest::Origin> origins;
  for (int band = 0; band < bands.size(); ++band) {
    if (bands[band].moves()) origins.push_back({bands[band], band});
  }
  return origins;
}

}  // namespace

/// Walks one plan from its last part to its first, as the search does.
class Lowering::PlanLowering {
 public:
  PlanLowering(const Lowering& owner, int number)
      : owner_(owner),
        graph_(*owner.schedule_.graph),
        target_(*owner.schedule_.target),
        plan_(owner.schedule_.plans[number]),
        number_(number),
        first_(owner.starts_[number]),
        last_(owner.starts_[number + 1] - 1) {}

  Lowered run() && {
    check_reuse();
    if (plan_.reuse == Reuse::view) return std::move(result_);
    for (int position = last_; position >= first_; --position) add_stage(position);
    const auto finish = [&](std::vector<StageNest>& stages) {
      std::reverse(stages.begin(), stages.end());
      for (StageNest& stage : stages) {
        for (int i = 0; i < stage.inputs.size(); ++i) {
          const auto made = made_.find(graph_.parts[stage.part].inputs[i]);
          if (made != made_.end()) stage.inputs[i] = made->second;
        }
      }
    };
    finish(result_.nest.prologue);
    for (Clock& clock : result_.nest.clocks) finish(clock.stages);
    return std::move(result_);
  }

 private:
  template <class... Pieces>
  void require(bool holds, int position, const Pieces&... what) const {
    if (!holds) throw ScheduleError("plan ", number_, ", part '", part(position).name, "': ", what...);
  }

  const Part& part(int position) const { return owner_.timeline_.part(position); }
  bool fast(TensorId id) const { return owner_.home(id) == target_.fast_region; }
  bool interior(TensorId id) const { return owner_.timeline_.birth(id) >= first_; }

  int add_buffer(Buffer buffer) const {
    buffer.first_plan = buffer.last_plan = number_;
    buffer.region = target_.fast_region;
    return owner_.index_(buffer);
  }

  void check_reuse() {
    if (plan_.reuse == Reuse::none) return;
    const Part& last = part(last_);
    const auto all_fast = [&](const std::vector<TensorId>& ids) {
      return std::all_of(ids.begin(), ids.end(), [&](TensorId id) { return fast(id); });
    };
    require(all_fast(last.outputs), last_, "only outputs in the fast region can share bytes");
    if (plan_.reuse == Reuse::view) {
      require(first_ == last_ && owner_.rules_.view(last_) && all_fast(last.inputs), last_,
              "it cannot be a view");
      result_.shared = owner_.rules_.view_saving(last_);
      return;
    }
    const TensorId input = plan_.reused;
    bool allowed = input >= 0 && input < std::ssize(graph_.tensors) && last.outputs.size() == 1 &&
                   fast(input) && !interior(input);
    if (plan_.reuse == Reuse::in_place) {
      allowed = allowed && first_ == last_ && std::count(last.inputs.begin(), last.inputs.end(), input) > 0 &&
                owner_.rules_.in_place(last_, input);
    } else {
      allowed = allowed && owner_.rules_.overwrite(last_, input);
    }
    require(input >= 0 && input < std::ssize(graph_.tensors), last_, "there is no tensor ", input,
            " to reuse");
    require(allowed, last_, "its output cannot take the place of '", graph_.tensors[input].name, "'");
    result_.shared = std::min(whole_bytes(graph_.tensors[input], target_),
                              whole_bytes(graph_.tensors[last.outputs[0]], target_));
  }

  Tilings start(const PartModel& model) {
    require(plan_.stripe.size() == model.space.size(), last_, "the stripe ", to_string(plan_.stripe),
            " does not have the rank of ", to_string(model.space));
    int striped = 0;
    for (int axis = 0; axis < model.space.size(); ++axis) {
      if (plan_.stripe[axis] >= model.space[axis] && std::ranges::count(plan_.looped, axis) == 0) continue;
      require(plan_.stripe[axis] > 0 && model.divisible(axis), last_, "axis ", axis,
              " cannot be cut like that");
      require(++striped <= max_striped_axes, last_, "more than ", max_striped_axes, " axes are striped");
    }
    const Tilings loops = loops_of(model.space, plan_.stripe, plan_.looped);
    for (const Tiling& band : loops.bands) result_.nest.bands.push_back(band.ticks.size());
    result_.nest.clocks.push_back({loops.roll.ticks});
    return loops;
  }

  /// Decides how a producer moves, and gives its output a buffer.
  Tilings follow(int position, const PartModel& model, const Stage& stage) {
    const TensorId id = model.part.outputs[0];
    const Tensor& tensor = graph_.tensors[id];
    auto open = open_.extract(id);
    require(!open.empty(), position, "it does not feed the plan's last part");
    Tilings tilings = open.mapped();
    Buffer buffer{.kind = BufferKind::recompute, .tensor = id, .shape = tensor.shape};
    for (Tiling& band : tilings.bands) {
      band = model.band(band);
      if (band.moves()) buffer.shape[band.axis] = longest(band, tensor.shape[band.axis]);
    }
    OperandNest operand{.origins = band_origins(tilings.bands)};
    const bool escapes = owner_.wholes_[id] >= 0;
    const Tiling asked = tilings.roll;
    tilings.roll = {};
    if (asked.moves() && model.divisible(asked.axis)) {
      const bool rolls = stage.making == Making::rolling;
      require(!rolls || escapes || target_.capabilities.rolling_buffers, position,
              "the target has no rolling buffers");
      require(stage.rows >= 0 && (stage.rows <= tensor.shape[asked.axis] || !plan_.looped.empty()), position,
              "it cannot make ", stage.rows, " rows a step");
      const Production production = produce(asked, tensor.shape[asked.axis], stage.making, stage.rows);
      tilings.roll = production.made;
      buffer.shape[asked.axis] = production.rows;
      if (rolls) buffer.kind = BufferKind::rolling;
      if (!rolls) operand.origins.push_back({production.made});
      if (rolls && stage.rows > 0) start_clock(position, asked, production.made);
    }
    if (escapes) {
      require(fast(id), position, "its output outlives the plan, so it must be in the fast region");
      operand = {owner_.wholes_[id]};
    } else {
      buffer.shape = rounded(buffer.shape, stripe_granule(tensor, target_));
      buffer.bytes = buffer_bytes(tensor, volume(buffer.shape), target_);
      operand.buffer = add_buffer(buffer);
    }
    made_[id] = std::move(operand);
    return tilings;
  }

  void start_clock(int position, const Tiling& asked, const Tiling& made) {
    for (const auto& [id, tilings] : open_) {
      require(!tilings.roll.moves(), position, "it must move in step while '", graph_.tensors[id].name,
              "' is open");
    }
    result_.nest.clocks.back().feed = feed(asked, made);
    result_.nest.clocks.push_back({made.ticks});
  }

  void ask(TensorId id, const Tilings& made, const Propagator& propagator) {
    Tilings asked{{}, through(made.roll, propagator)};
    for (const Tiling& band : made.bands) asked.bands.push_back(through(band, propagator));
    const auto [known, added] = open_.emplace(id, asked);
    if (added) return;
    known->second.roll = hull(known->second.roll, asked.roll);
    for (int band = 0; band < asked.bands.size(); ++band) {
      known->second.bands[band] = hull(known->second.bands[band], asked.bands[band]);
    }
  }

  OperandWork add_input(int position, int input, const PartModel& model, const Tilings& tilings,
                        const StageWork& work, StageNest& nest) {
    const TensorId id = part(position).inputs[input];
    const std::string& name = graph_.tensors[id].name;
    const Access access = plan_.stages[position - first_].access_to(input);
    const RegionId home = interior(id) ? target_.fast_region : owner_.home(id);
    const Handling handling = work.input(input, home, access);
    OperandNest operand{owner_.wholes_[id]};
    if (access == Access::in_place) {
      require(home != external_region, position, "'", name, "' is external, so it must be copied");
    } else {
      require(copyable(home, target_), position, "'", name, "' cannot be copied");
      operand.home = operand.buffer;
      operand.transfer = handling.transfer;
      operand.buffer =
          add_buffer({BufferKind::copy, id, nest.part, input, copy_shape(model, tilings, input, access),
                      handling.slots, handling.bytes});
    }
    nest.inputs.push_back(std::move(operand));
    return handling.work;
  }

  OperandWork add_outputs(int position, const StageWork& work, StageNest& nest) {
    const std::vector<TensorId>& outputs = part(position).outputs;
    PerOperand<RegionId> homes;
    for (int i = 0; i < outputs.size(); ++i) {
      homes.push_back(position == last_ ? owner_.home(outputs[i]) : target_.fast_region);
      OperandNest operand = position == last_ ? OperandNest{owner_.wholes_[outputs[i]]} : made_[outputs[i]];
      if (homes.back() == external_region) {
        operand.home = operand.buffer;
        operand.transfer = OperandNest::Transfer::each_step;
        operand.buffer = add_buffer({BufferKind::staging, outputs[i], nest.part, -1, work.staging_shape(i),
                                     work.staging_slots(), work.staging_bytes(i)});
      }
      nest.outputs.push_back(std::move(operand));
    }
    return work.outputs({homes.data(), homes.size()}).work;
  }

  void add_write_back(const Tilings& loops, StageNest& nest) {
    const TensorId id = part(last_).outputs[0];
    const Tensor& output = graph_.tensors[id];
    const Tiling& outermost = loops.bands.empty() ? loops.roll : loops.bands[0];
    // At a small shape of a range there may be too few rows to trail by. Then all of them wait.
    const bool may_wait = outermost.moves() && !plan_.looped.empty();
    const bool on_rows = outermost.moves() && outermost.axis == row_axis(output.shape);
    require(on_rows || may_wait, last_,
            "to overwrite an input, the outermost loop must be on the output's rows");
    Trail trail(owner_.timeline_, target_, last_);
    for (int position = last_; position >= first_; --position) trail.prepend(position);
    const std::int64_t extent = output.shape[outermost.axis];
    const std::int64_t delay = on_rows ? trail.delay(plan_.reused).value_or(extent) : extent;
    require(delay < extent || may_wait, last_, "the plan does not finish with the rows of '",
            graph_.tensors[plan_.reused].name, "' in time to overwrite them");
    result_.nest.write_back = {outermost.axis, outermost.advance, delay};
    result_.cycles += write_back_cycles(plain_bytes(output), target_);
    Shape shape = rounded(output.shape, storage_granule(output, target_));
    Bytes bytes = whole_bytes(output, target_);
    if (delay < extent) {
      shape[outermost.axis] = outermost.advance + delay;
      bytes = row_bytes(output, outermost.advance, target_) + row_bytes(output, delay, target_);
    }
    nest.outputs[0].home = nest.outputs[0].buffer;
    nest.outputs[0].buffer = add_buffer({BufferKind::staging, id, nest.part, -1, shape, 1, bytes});
  }

  void add_stage(int position) {
    const Stage& stage = plan_.stages[position - first_];
    const PartModel model(graph_, stage.part, target_);
    require(first_ == last_ || cascadable(graph_, model.part), position, "it can only run alone");
    const Tilings tilings = position == last_ ? start(model) : follow(position, model, stage);
    const StageWork work = StageWork::of(model, tilings);
    require(work.stripe() == model.space || model.cost->allows(work.stripe()), position,
            "the target does not allow stripes of ", to_string(work.stripe()));
    const Rates rates = model.cost->rates(work.stripe());
    StageNest nest{
        stage.part, {tilings.bands.begin(), tilings.bands.end()}, tilings.roll, work.stripe(), rates.block};
    Work total{work.steps(), work.elements(), {}, add_outputs(position, work, nest)};
    for (int i = 0; i < model.part.inputs.size(); ++i) {
      total.inputs.push_back(add_input(position, i, model, tilings, work, nest));
      if (interior(model.part.inputs[i])) ask(model.part.inputs[i], tilings, model.part.propagators[i]);
    }
    result_.cycles = add_cycles(result_.cycles, part_cycles(total, rates, target_));
    if (const Bytes bytes = work.accumulator_bytes(); bytes > 0) {
      nest.accumulator = add_buffer(
          {BufferKind::accumulator, model.part.outputs[0], stage.part, -1, work.output_stripe(), 1, bytes});
    }
    if (model.scratch > 0) {
      nest.scratch = add_buffer({BufferKind::scratch, -1, stage.part, -1, {model.scratch}, 1, model.scratch});
    }
    if (position == first_ && plan_.reuse == Reuse::overwrite) {
      // Only now is it known that every part feeds the last.
      StageNest& last = position == last_ ? nest : result_.nest.clocks[0].stages[0];
      add_write_back({{last.bands.begin(), last.bands.end()}, last.roll}, last);
    }
    if (position != last_ && !tilings.roll.moves()) return result_.nest.prologue.push_back(std::move(nest));
    Clock& clock = result_.nest.clocks.back();
    clock.ticks = {std::min(clock.ticks.begin, tilings.roll.ticks.begin),
                   std::max(clock.ticks.end, tilings.roll.ticks.end)};
    clock.stages.push_back(std::move(nest));
  }

  const Lowering& owner_;
  const Graph& graph_;
  const Target& target_;
  const Plan& plan_;
  int number_;
  int first_;
  int last_;
  std::map<TensorId, Tilings> open_;      ///< What has been asked of producers still to come.
  std::map<TensorId, OperandNest> made_;  ///< Where producers put their outputs.
  Lowered result_;
};

Lowering::Lowering(const Schedule& schedule, BufferIndex index)
    : schedule_(schedule),
      index_(std::move(index)),
      timeline_(*schedule.graph, order_of(schedule)),
      rules_(timeline_, *schedule.target),
      spilled_(schedule.graph->tensors.size()),
      wholes_(spilled_.size(), -1) {
  const Graph& graph = *schedule.graph;
  const Target& target = *schedule.target;
  std::vector<int> plan_at;
  for (int plan = 0; plan < schedule.plans.size(); ++plan) {
    starts_.push_back(static_cast<int>(plan_at.size()));
    plan_at.insert(plan_at.end(), schedule.plans[plan].stages.size(), plan);
  }
  starts_.push_back(timeline_.size());
  plan_at.push_back(plan_at.empty() ? 0 : plan_at.back());
  for (const TensorId id : schedule.spilled) {
    if (id < 0 || id >= std::ssize(spilled_)) throw ScheduleError("there is no tensor ", id, " to spill");
    if (!homes(graph.tensors[id], target).spill) {
      throw ScheduleError("'", graph.tensors[id].name, "' has no region to spill to");
    }
    spilled_[id] = true;
  }
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (!timeline_.used(id)) continue;
    const int birth = timeline_.birth(id);
    const int first = birth < 0 ? 0 : plan_at[birth];
    if (birth >= 0 && birth + 1 < starts_[first + 1] && timeline_.death(id) < starts_[first + 1]) continue;
    const Tensor& tensor = graph.tensors[id];
    wholes_[id] =
        index_({BufferKind::whole, id, -1, -1, rounded(tensor.shape, storage_granule(tensor, target)), 1,
                whole_bytes(tensor, target), first, plan_at[timeline_.death(id)], home(id)});
  }
}

RegionId Lowering::home(TensorId tensor) const {
  const Homes choices = homes(schedule_.graph->tensors[tensor], *schedule_.target);
  return spilled_[tensor] ? *choices.spill : choices.usual;
}

Lowering::Lowered Lowering::lower(int plan) const { return PlanLowering(*this, plan).run(); }

}  // namespace sluice::detail
