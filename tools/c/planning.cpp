#include "sluice/plan.h"
#include "sluice/schedule_file.h"
#include "sluice/targets.h"
#include "sluice/verify.h"
#include "tools/c/handles.h"

struct sluice_frontier {
  sluice_frontier(sluice::Frontier found) : frontier(std::move(found)) {
    for (const sluice::Point& point : frontier.points()) points.push_back({point.memory, point.cycles});
  }

  sluice::Frontier frontier;
  std::vector<sluice_point> points;
};

struct sluice_schedule {
  sluice_schedule(sluice::Schedule made) : schedule(std::make_shared<sluice::Schedule>(std::move(made))) {}

  std::shared_ptr<const sluice::Schedule> schedule;
};

struct sluice_steps {
  std::shared_ptr<const sluice::Schedule> schedule;
  sluice::Steps steps{*schedule};
  sluice_step step{};
  std::vector<sluice_operand> operands;
};

namespace sluice::c {
namespace {

PlanOptions options_of(const sluice_options& given) {
  if (given.goal < SLUICE_FRONTIER || given.goal > SLUICE_LEAST_MEMORY)
    throw InputError("there is no such goal");
  if (!(given.time_limit >= 0)) throw InputError("the time limit cannot be negative");
  PlanOptions options;
  options.goal = static_cast<Goal>(given.goal);
  options.threads.count = given.threads;
  if (given.budget != 0) options.budget = given.budget;
  if (given.max_cascade != 0) options.space.max_cascade = given.max_cascade;
  if (given.max_axes != 0) options.space.max_axes = given.max_axes;
  if (given.time_limit != 0) options.time_limit.emplace(given.time_limit);
  if (given.progress) {
    std::stop_source source;
    options.stop = source.get_token();
    options.progress = [=](double share) mutable {
      if (!given.progress(given.context, share)) source.request_stop();
    };
  }
  return options;
}

sluice_box box_of(const Box& box) {
  sluice_box result{static_cast<std::int32_t>(box.size())};
  std::ranges::transform(box, result.begin, &Range::begin);
  std::ranges::transform(box, result.end, &Range::end);
  return result;
}

sluice_operand operand_of(const Operand& operand) {
  return {operand.tensor,           operand.region,          operand.address,     box_of(operand.box),
          to_c(operand.pad_before), to_c(operand.pad_after), to_c(operand.shape), to_c(operand.start)};
}

const sluice_step* advance(sluice_steps& walk) {
  const Step* step = walk.steps.next();
  if (step == nullptr) return nullptr;
  walk.operands.clear();
  std::ranges::transform(step->inputs, std::back_inserter(walk.operands), operand_of);
  std::ranges::transform(step->outputs, std::back_inserter(walk.operands), operand_of);
  if (step->accumulator) walk.operands.push_back(operand_of(*step->accumulator));
  walk.step = {.kind = step->kind == Step::Kind::run ? SLUICE_RUN : SLUICE_COPY,
               .plan = step->plan,
               .part = step->part,
               .box = box_of(step->box),
               .block = to_c(step->block),
               .inputs = walk.operands.data(),
               .input_count = step->inputs.size(),
               .outputs = walk.operands.data() + step->inputs.size(),
               .output_count = step->outputs.size(),
               .accumulator = step->accumulator ? &walk.operands.back() : nullptr,
               .scratch = step->scratch ? walk.schedule->buffers[*step->scratch].address : -1};
  return &walk.step;
}

}  // namespace
}  // namespace sluice::c

using namespace sluice::c;

sluice_error* sluice_plan(const sluice_graph* graph, const sluice_target* target,
                          const sluice_options* options, sluice_frontier** frontier) {
  return create(frontier, [&] {
    const sluice::Model& model = required(graph, "graph").model;
    return sluice::plan(model.graph, target ? target->target : sluice::target_for(model),
                        options_of(options ? *options : sluice_options{}));
  });
}

const sluice_point* sluice_frontier_points(const sluice_frontier* frontier, size_t* count) {
  *count = frontier->points.size();
  return frontier->points.data();
}

bool sluice_frontier_exact(const sluice_frontier* frontier) { return frontier->frontier.exact(); }

sluice_error* sluice_frontier_schedule(const sluice_frontier* frontier, size_t point,
                                       sluice_schedule** schedule) {
  return create(schedule, [&] { return required(frontier, "frontier").frontier.schedule(point); });
}

sluice_error* sluice_frontier_fastest_within(const sluice_frontier* frontier, int64_t budget,
                                             sluice_schedule** schedule, int64_t* least_budget) {
  return create(schedule, [&] {
    sluice::Fit fit = required(frontier, "frontier").frontier.fastest_within(budget);
    if (fit) return std::move(fit.schedule);
    if (least_budget) *least_budget = fit.schedule.arena();
    throw DoesNotFit("no schedule fits; the smallest ", frontier->frontier.exact() ? "" : "so far ", "needs ",
                     fit.schedule.arena(), " bytes");
  });
}

void sluice_frontier_free(sluice_frontier* frontier) { delete frontier; }

sluice_point sluice_schedule_point(const sluice_schedule* schedule) {
  return {schedule->schedule->memory, schedule->schedule->cycles};
}

int64_t sluice_schedule_arena(const sluice_schedule* schedule) { return schedule->schedule->arena(); }

const int64_t* sluice_schedule_arenas(const sluice_schedule* schedule, size_t* count) {
  *count = schedule->schedule->arenas.size();
  return schedule->schedule->arenas.data();
}

sluice_error* sluice_schedule_locate(const sluice_schedule* schedule, int32_t tensor, int32_t* region,
                                     int64_t* address) {
  return guarded([&] {
    for (const sluice::Buffer& buffer : required(schedule, "schedule").schedule->buffers) {
      if (buffer.kind != sluice::BufferKind::whole || buffer.tensor != tensor) continue;
      std::tie(required(region, "region"), required(address, "address")) =
          std::pair(buffer.region, buffer.address);
      return;
    }
    throw sluice::InputError("the schedule never holds tensor ", tensor, " whole");
  });
}

sluice_error* sluice_schedule_verify(const sluice_schedule* schedule) {
  return guarded([&] { sluice::verify(*required(schedule, "schedule").schedule); });
}

sluice_error* sluice_schedule_json(const sluice_schedule* schedule, char** json) {
  return guarded([&] {
    char*& copy = required(json, "json");
    const std::string file = sluice::to_json(*required(schedule, "schedule").schedule);
    copy = new char[file.size() + 1];
    std::copy_n(file.c_str(), file.size() + 1, copy);
  });
}

void sluice_text_free(char* text) { delete[] text; }

void sluice_schedule_free(sluice_schedule* schedule) { delete schedule; }

sluice_error* sluice_steps_new(const sluice_schedule* schedule, sluice_steps** steps) {
  return create(steps, [&] { return required(schedule, "schedule").schedule; });
}

sluice_error* sluice_steps_next(sluice_steps* steps, const sluice_step** step) {
  return guarded([&] {
    const sluice_step*& next = required(step, "step");
    next = advance(required(steps, "steps"));
  });
}

void sluice_steps_free(sluice_steps* steps) { delete steps; }
