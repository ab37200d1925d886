#include "sluice/sweep.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>

#include "sluice/explain.h"
#include "sluice/model_file.h"
#include "sluice/targets.h"

namespace sluice {
namespace {

using Rows = std::span<SweepRow>;

/// Rows leave in order, so this many models for each thread may wait behind a slow one.
constexpr int models_per_thread = 16;

/// Many single-threaded searches side by side get more done than one parallel search after another.
Frontier search(const Graph& graph, const Target& target, const SweepOptions& sweep, Goal goal,
                std::optional<Bytes> budget) {
  return plan(graph, target, {{sweep.space, goal, budget}, {.count = 1}, sweep.stop, sweep.time_limit});
}

void record(SweepRow& row, const Fit& fit, bool exact, const SearchSpace& space) {
  using enum SweepRow::Status;
  const Schedule& schedule = fit.schedule;
  row.status = fit ? fits : exact ? does_not_fit : stopped;
  row.arena = schedule.arena();
  row.memory = schedule.memory;
  row.cycles = schedule.cycles;
  if (const double hz = schedule.target->clock_hz; hz > 0)
    row.seconds = static_cast<double>(schedule.cycles) / hz;
  row.exact = exact;
  const Explanation peak = explain(schedule, peak_plan(schedule), space);
  if (!peak.holders.empty()) row.largest = peak.holders.front().name;
}

/// One search answers all the budgets.
void plan_rows(const Graph& graph, const Target& target, const SweepOptions& options, Rows rows) {
  const Goal goal = options.quick ? Goal::least_memory : rows.size() == 1 ? Goal::fastest : Goal::frontier;
  const auto most = options.quick ? std::nullopt : std::ranges::max(rows, {}, &SweepRow::budget).budget;
  const Frontier frontier = search(graph, target, options, goal, most);
  for (SweepRow& row : rows) {
    const Bytes budget = row.budget.value_or(unlimited);
    const Fit fit = frontier.fastest_within(budget);
    if (options.quick && !fit && fit.schedule.memory <= budget) {
      // Only the gaps between its buffers are in the way, and another schedule may have fewer.
      const Frontier wider = search(graph, target, options, Goal::frontier, row.budget);
      record(row, wider.fastest_within(budget), wider.exact(), options.space);
    } else {
      record(row, fit, frontier.exact(), options.space);
    }
  }
}

template <class Work>
bool attempt(Rows rows, Work work) try {
  work();
  return true;
} catch (const std::exception& error) {
  for (SweepRow& row : rows) {
    row = {row.index, row.model, row.target, row.budget};
    row.error = error.what();
  }
  return false;
}

/// `for_each(count, body)` calls the body for each target.
template <class ForEach>
std::vector<SweepRow> rows_of(std::int64_t index, const SweepModel& given, const SweepOptions& options,
                              ForEach for_each) {
  const auto* path = std::get_if<std::filesystem::path>(&given);
  const std::size_t targets = std::max<std::size_t>(options.targets.size(), 1);
  const std::size_t budgets = std::max<std::size_t>(options.budgets.size(), 1);
  std::vector<SweepRow> rows(targets * budgets,
                             {index, path ? path->string() : std::get<Model>(given).graph.name});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!options.targets.empty()) rows[i].target = options.targets[i / budgets].name;
    if (!options.budgets.empty()) rows[i].budget = options.budgets[i % budgets];
  }

  Model from_file;
  ReadOptions reading = options.reading;
  reading.weights = false;
  if (path && !attempt(rows, [&] { from_file = read_model(*path, reading); })) return rows;
  const Model& model = path ? from_file : std::get<Model>(given);

  for_each(targets, [&](std::size_t i) {
    const Rows own = Rows(rows).subspan(i * budgets, budgets);
    const Target target = !options.targets.empty() ? options.targets[i] : target_for(model);
    for (SweepRow& row : own) row.target = target.name;
    attempt(own, [&] { plan_rows(model.graph, target, options, own); });
  });
  if (options.stop.stop_requested()) rows.clear();
  return rows;
}

}  // namespace

std::vector<SweepRow> sweep_model(std::int64_t index, const SweepModel& model, const SweepOptions& options) {
  return rows_of(index, model, options, [](std::size_t count, const auto& body) {
    for (std::size_t i = 0; i < count; ++i) body(i);
  });
}

void sweep(const SweepSource& source, const SweepOptions& options,
           const std::function<void(const SweepRow&)>& sink) {
  struct Job {
    std::int64_t index = 0;
    SweepModel model;
    std::vector<SweepRow> rows;
  };
  using JobPointer = std::shared_ptr<Job>;

  std::int64_t count = 0;
  const auto take = [&](tbb::flow_control& flow) -> JobPointer {
    auto model = options.stop.stop_requested() ? std::nullopt : source();
    if (model) return std::make_shared<Job>(Job{count++, std::move(*model)});
    flow.stop();
    return nullptr;
  };
  const auto work = [&](JobPointer job) {
    job->rows = rows_of(job->index, std::exchange(job->model, {}), options,
                        [](std::size_t targets, const auto& body) { tbb::parallel_for({}, targets, body); });
    return job;
  };
  bool gap = false;  // After a model that a stop has cut short, later rows would leave a hole.
  const auto hand_over = [&](const JobPointer& job) {
    gap = gap || job->rows.empty();
    if (!gap) std::ranges::for_each(job->rows, std::cref(sink));
  };
  options.threads.execute([&] {
    tbb::parallel_pipeline(
        models_per_thread * tbb::this_task_arena::max_concurrency(),
        tbb::make_filter<void, JobPointer>(tbb::filter_mode::serial_in_order, take) &
            tbb::make_filter<JobPointer, JobPointer>(tbb::filter_mode::parallel, work) &
            tbb::make_filter<JobPointer, void>(tbb::filter_mode::serial_in_order, hand_over));
  });
}

}  // namespace sluice
