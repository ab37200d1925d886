#include "sluice/explain.h"
#include "sluice/files.h"
#include "sluice/model_file.h"
#include "sluice/schedule_file.h"
#include "sluice/targets.h"
#include "sluice/verify.h"
#include "tools/python/bindings.h"

namespace nanobind::detail {
SLUICE_WORDS(sluice::Step::Kind, "run", "copy");
}

namespace sluice::python {
namespace {

/// An Explanation with its cuts in words alone.
struct Account {
  int plan = 0;
  std::vector<Holder> holders;
  std::string starts_because;
  std::string ends_because;
};

void bind_choices(nb::module_& module) {
  record(module, "Stage", "One part's choices in a plan.", field("part", &Stage::part),
         field("making", &Stage::making), field("rows", &Stage::rows), field("access", &Stage::access));
  record(module, "Plan", "One cascade: parts that take turns on stripes.", quiet("stages", &Plan::stages),
         field("stripe", &Plan::stripe), field("reuse", &Plan::reuse), quiet("reused", &Plan::reused),
         field("memory", &Plan::memory), field("cycles", &Plan::cycles), quiet("looped", &Plan::looped));
  record(module, "Buffer", "A span of bytes with one use, alive from `first_plan` to `last_plan`, inclusive.",
         field("kind", &Buffer::kind), field("tensor", &Buffer::tensor), field("part", &Buffer::part),
         quiet("input", &Buffer::input), field("shape", &Buffer::shape), quiet("slots", &Buffer::slots),
         field("bytes", &Buffer::bytes), field("first_plan", &Buffer::first_plan),
         field("last_plan", &Buffer::last_plan), field("region", &Buffer::region),
         field("address", &Buffer::address));
  record(module, "Holder", "One buffer's share of a plan's memory.", field("name", &Holder::name),
         field("bytes", &Holder::bytes), field("use", &Holder::use), quiet("buffer", &Holder::buffer));
  record(module, "Explanation",
         "What fills the fast region during a plan, largest first, and why the plan is no longer.",
         field("plan", &Account::plan), field("holders", &Account::holders),
         field("starts_because", &Account::starts_because), field("ends_because", &Account::ends_because));
}

void bind_steps(nb::module_& module) {
  record(module, "Operand",
         "A box of a tensor, and where it lies. Position x on axis i is at\n"
         "(start[i] + x - box[i].start) % shape[i] in the row-major buffer at `address`.",
         field("tensor", &Operand::tensor), field("box", &Operand::box),
         quiet("pad_before", &Operand::pad_before), quiet("pad_after", &Operand::pad_after),
         quiet("buffer", &Operand::buffer), field("region", &Operand::region),
         field("address", &Operand::address), quiet("shape", &Operand::shape),
         quiet("start", &Operand::start));
  record(module, "Step", "Computes `box` of `part`, or copies inputs[0] to outputs[0] on its behalf.",
         field("kind", &Step::kind), field("plan", &Step::plan), field("part", &Step::part),
         field("box", &Step::box), quiet("block", &Step::block), quiet("inputs", &Step::inputs),
         quiet("outputs", &Step::outputs), quiet("accumulator", &Step::accumulator),
         quiet("scratch", &Step::scratch));
  nb::class_<Steps>(module, "Steps", "One pass over a schedule's steps, made as they are asked for.")
      .def(
          "__iter__", [](Steps& self) -> Steps& { return self; }, nb::rv_policy::reference)
      .def("__next__", [](Steps& self) {
        const Step* step = self.next();
        if (step == nullptr) throw nb::stop_iteration();
        return *step;
      });
}

void check(const Schedule& schedule) {
  interruptible([&](const std::stop_token& stop) {
    Replay replay(schedule);
    for (const Step& step : steps(schedule)) {
      if (stop.stop_requested()) return;
      replay.perform(step);
    }
    replay.finish();
  });
}

Account account(const Schedule& schedule, std::optional<int> plan, const std::optional<SearchSpace>& space) {
  if (plan && (*plan < 0 || *plan >= schedule.plans.size())) throw nb::index_error("there is no such plan");
  Explanation found = explain(schedule, plan.value_or(peak_plan(schedule)), space.value_or(SearchSpace()));
  return {found.plan, std::move(found.holders), found.start.why, found.end.why};
}

std::string file_text(const Schedule& schedule) { return to_json(schedule, settings_of(*schedule.graph)); }

Schedule load_schedule(const std::filesystem::path& path, const ModelArgument& given) {
  const ScheduleFile file(read_text_file(path), path.string());
  const auto* model_path = std::get_if<std::filesystem::path>(&given);
  Model model = model_path ? read_model(*model_path, file.settings().read_options()) : model_of(given);
  if (auto recorded = file.target()) model.target = std::move(recorded);
  const auto target = std::make_shared<Target>(target_for(model));
  Schedule schedule = file.schedule(std::make_shared<Graph>(std::move(model.graph)), target);
  check(schedule);
  return schedule;
}

}  // namespace

void bind_schedule(nb::module_& module) {
  const SearchSpace usual;
  record(module, "SearchSpace", "The schedules that are searched. A frontier is exact within these bounds.",
         field("max_cascade", &SearchSpace::max_cascade), field("max_axes", &SearchSpace::max_axes),
         field("max_open", &SearchSpace::max_open), field("stripe_factors", &SearchSpace::stripe_factors),
         field("max_recompute", &SearchSpace::max_recompute),
         field("through_waists", &SearchSpace::through_waists),
         field("max_spilled", &SearchSpace::max_spilled))
      .def(nb::init<int, int, int, int, int, bool, int>(), nb::kw_only(), "max_cascade"_a = usual.max_cascade,
           "max_axes"_a = usual.max_axes, "max_open"_a = usual.max_open,
           "stripe_factors"_a = usual.stripe_factors, "max_recompute"_a = usual.max_recompute,
           "through_waists"_a = usual.through_waists, "max_spilled"_a = usual.max_spilled);
  bind_choices(module);
  bind_steps(module);
  record(module, "Schedule", "Plans that cover a graph, in order, with an address for every buffer.",
         cached("graph", &Schedule::graph), cached("target", &Schedule::target),
         cached("plans", &Schedule::plans), quiet("spilled", &Schedule::spilled),
         cached("buffers", &Schedule::buffers), field("memory", &Schedule::memory),
         field("cycles", &Schedule::cycles), field("arenas", &Schedule::arenas),
         quiet("least_arena", &Schedule::least_arena))
      .def_prop_ro("arena", &Schedule::arena, "The bytes to set aside in the fast region.")
      .def(
          "steps", [](const Schedule& self) { return steps(self); }, nb::keep_alive<0, 1>())
      .def("verify", check, "Replays every step, and raises ScheduleError at the first that does not hold.")
      .def("explain", account, "plan"_a = nb::none(), "space"_a = nb::none(),
           "Of the peak, unless a plan is named.")
      .def("to_json", file_text, "The text of a schedule file.")
      .def(
          "save",
          [](const Schedule& self, const std::filesystem::path& path) { write_file(path, file_text(self)); },
          "path"_a);
  module.def("load_schedule", load_schedule, "path"_a, "model"_a, "Reads a schedule file, and verifies it.");
}

}  // namespace sluice::python
