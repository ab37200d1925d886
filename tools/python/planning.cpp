#include "sluice/files.h"
#include "sluice/plan.h"
#include "sluice/report.h"
#include "sluice/sweep.h"
#include "sluice/targets.h"
#include "tools/python/bindings.h"

namespace nanobind::detail {
SLUICE_WORDS(sluice::SweepRow::Status, "fits", "does_not_fit", "stopped", "error");
}

namespace sluice::python {
namespace {

using TargetArgument = std::optional<std::variant<const Target*, std::filesystem::path>>;

/// A frontier that remembers what it was asked.
struct Found {
  Frontier frontier;
  std::optional<Bytes> budget;
  SearchSpace space;
};

Found search(const ModelArgument& given, const TargetArgument& chip,
             const std::optional<SizeArgument>& budget, Goal goal, const std::optional<SearchSpace>& space,
             int threads, std::optional<double> time_limit) {
  PlanOptions options{{space.value_or(SearchSpace()), goal}, {threads}, {}, time_limit_of(time_limit)};
  if (budget) options.budget = bytes_of(*budget);
  std::optional<Frontier> frontier;
  interruptible([&](const std::stop_token& stop) {
    Model model = model_of(given);
    Target target = !chip                ? target_for(model)
                    : chip->index() == 0 ? *std::get<0>(*chip)
                                         : find_target({std::get<1>(*chip).string()});
    options.stop = stop;
    frontier = plan(std::move(model.graph), std::move(target), options);
  });
  return {*frontier, options.budget, options.space};
}

std::optional<Bytes> budget_of(const Found& found, const std::optional<SizeArgument>& budget) {
  return budget ? bytes_of(*budget) : found.budget;
}

Schedule fastest_within(const Found& found, const std::optional<SizeArgument>& budget) {
  Fit fit;
  {
    const nb::gil_scoped_release release;
    fit = found.frontier.fastest_within(budget_of(found, budget).value_or(unlimited));
  }
  if (fit) return std::move(fit.schedule);
  const Error error("no schedule fits; the smallest ", found.frontier.exact() ? "" : "so far ", "needs ",
                    fit.schedule.arena(), " bytes");
  raise_does_not_fit(error.what(), nb::cast(std::move(fit.schedule)));
}

/// The search's state stays behind: only the choices of each point travel.
nb::tuple state_of(const Found& found) {
  const std::vector<Point>& points = found.frontier.points();
  std::vector<Schedule> choices;
  for (std::size_t i = 0; i < points.size(); ++i) {
    Schedule schedule = found.frontier.schedule(i);
    choices.push_back({schedule.graph,
                       schedule.target,
                       std::move(schedule.plans),
                       schedule.spilled,
                       {},
                       points[i].memory,
                       points[i].cycles});
  }
  return nb::make_tuple<nb::rv_policy::copy>(std::move(choices), found.frontier.exact(),
                                             found.frontier.stats(), found.budget, found.space);
}

void restore(Found& self, const nb::tuple& state) {
  const Frontier frontier(nb::cast<std::vector<Schedule>>(state[0]), nb::cast<bool>(state[1]),
                          nb::cast<SearchStats>(state[2]));
  new (&self) Found{frontier, nb::cast<std::optional<Bytes>>(state[3]), nb::cast<SearchSpace>(state[4])};
}

void bind_frontier(nb::module_& module) {
  const auto schedule = [](const Found& self, std::int64_t point) {
    const auto count = std::ssize(self.frontier.points());
    if (point < -count || point >= count) throw nb::index_error("there is no such point");
    return self.frontier.schedule(floor_mod(point, count));
  };
  const auto report = [](const Found& self, const std::filesystem::path& path,
                         const std::optional<SizeArgument>& budget) {
    write_file(path, report_page(self.frontier, {.budget = budget_of(self, budget), .space = self.space}));
  };
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<Found>(module, "Frontier", "The schedules that no other beats in both memory and cycles.")
      .def_prop_ro(
          "points", [](const Found& self) { return self.frontier.points(); }, "Least memory first.")
      .def_prop_ro(
          "exact", [](const Found& self) { return self.frontier.exact(); },
          "False if a limit ended the search.")
      .def_prop_ro("stats", [](const Found& self) { return self.frontier.stats(); })
      .def("schedule", schedule, "point"_a, without_gil, "Spells out one of `points`, by its index.")
      .def("fastest_within", fastest_within, "budget"_a = nb::none(),
           "Within this budget, or else the one given to `plan`. Raises DoesNotFit.")
      .def("report", report, "path"_a, "budget"_a = nb::none(), without_gil,
           "Writes one self-contained HTML page.")
      .def("__getstate__", state_of)
      .def("__setstate__", restore)
      .def("__repr__", [](const Found& self) {
        const std::vector<Point>& points = self.frontier.points();
        return nb::str("<Frontier of {} points, from {} to {} bytes>")
            .format(points.size(), points.front().memory, points.back().memory);
      });
}

std::vector<SweepRow> rows_of(std::int64_t index, const ModelArgument& model, std::vector<Target> targets,
                              std::vector<Bytes> budgets, bool quick, bool external_inputs,
                              bool external_outputs, const SearchSpace& space,
                              std::optional<double> time_limit, const std::stop_source* stop) {
  const auto* path = std::get_if<std::filesystem::path>(&model);
  return sweep_model(index, path ? SweepModel(*path) : SweepModel(model_of(model)),
                     {std::move(targets),
                      std::move(budgets),
                      quick,
                      {external_inputs, external_outputs},
                      space,
                      time_limit_of(time_limit),
                      {},
                      stop ? stop->get_token() : std::stop_token()});
}

void write_rows(const nb::typed<nb::iterable, SweepRow>& rows, const std::filesystem::path& path) {
  const RowFormat format = row_format_for(path);
  stream_file(path, [&](const Append& append) {
    append(format_header(format));
    for (const nb::handle row : rows) {
      if (!nb::isinstance<SweepRow>(row)) throw nb::type_error("each row must be a SweepRow");
      const auto& cells = nb::cast<const SweepRow&>(row);
      protect_input(cells.model, "the model", path);
      append(format_row(cells, format));
    }
  });
}

}  // namespace

void bind_planning(nb::module_& module) {
  record(module, "Point", "The peak of live bytes in the fast region, and the cycles.",
         field("memory", &Point::memory), field("cycles", &Point::cycles));
  record(module, "SearchStats", "What a search took.", field("seconds", &SearchStats::seconds),
         field("threads", &SearchStats::threads), field("orders", &SearchStats::orders),
         field("stripes_costed", &SearchStats::stripes_costed), field("open_plans", &SearchStats::open_plans),
         field("closed_plans", &SearchStats::closed_plans));
  bind_frontier(module);
  module.def("plan", search, "model"_a, "target"_a = nb::none(), nb::kw_only(), "budget"_a = nb::none(),
             "goal"_a = "frontier", "space"_a = nb::none(), "threads"_a = 0, "time_limit"_a = nb::none(),
             "Finds every best trade-off of memory against cycles, leaving out those above `budget`.\n\n"
             "The default target is a part graph's own, or else ethos-u55-256.");
}

void bind_sweep(nb::module_& module) {
  record(module, "SweepRow", "One model on one target with one budget.", field("index", &SweepRow::index),
         field("model", &SweepRow::model), field("target", &SweepRow::target),
         field("budget", &SweepRow::budget), field("status", &SweepRow::status),
         field("arena", &SweepRow::arena), field("memory", &SweepRow::memory),
         field("cycles", &SweepRow::cycles), field("seconds", &SweepRow::seconds),
         field("exact", &SweepRow::exact), field("largest", &SweepRow::largest),
         field("error", &SweepRow::error))
      .def(
          "to_dict",
          [](const SweepRow& row) {
            const nb::object cells =
                nb::module_::import_("json").attr("loads")(format_row(row, RowFormat::json_lines));
            return nb::borrow<nb::typed<nb::dict, nb::str, nb::object>>(cells);
          },
          "By column.");
  nb::class_<std::stop_source>(module, "Stop", "Ends the calls of `sweep_model` that were given it.")
      .def(nb::init<>())
      .def("request", [](std::stop_source& self) { self.request_stop(); });
  module.def("sweep_model", rows_of, "index"_a, "model"_a, "targets"_a, "budgets"_a, "quick"_a,
             "external_inputs"_a, "external_outputs"_a, "space"_a, "time_limit"_a.none(),
             "stop"_a = nb::none(), nb::call_guard<nb::gil_scoped_release>(),
             "One model's share of `sweep`.");
  module.def("write_rows", write_rows, "rows"_a, "path"_a,
             "Writes rows as they come: JSON Lines if the name ends in .jsonl, .ndjson or .json, and "
             "otherwise CSV.");
}

}  // namespace sluice::python
