#include <fmt/format.h>
#include <oneapi/tbb/concurrent_vector.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "sluice/explain.h"
#include "sluice/files.h"
#include "sluice/report.h"
#include "sluice/sizes.h"
#include "sluice/storage.h"
#include "sluice/verify.h"
#include "tools/cli/problem.h"
#include "tools/cli/summary.h"
#include "tools/cli/trace.h"

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;

struct PlanArguments {
  ProblemOptions problem;
  PlanOptions search;
  std::string output;
  std::string report;
  std::string trace;
  bool json = false;
  bool stats = false;
};

/// Adds a note that lists, by operator, the parts that the target leaves to its host.
void note_host_parts(Problem& problem) {
  std::map<std::string, int> counts;
  for (const Part& part : problem.graph->parts) {
    if (part_cost(*problem.graph, part, *problem.target)->native()) continue;
    ++counts[part.op.name.empty() ? std::string(to_string(part.op.kind)) : part.op.name];
  }
  if (counts.empty()) return;
  std::vector<std::string> entries;
  for (const auto& [name, count] : counts) entries.push_back(fmt::format("{} {}", count, name));
  problem.notes.push_back(fmt::format("{} cannot run these, so their cycles are a guess at the host's: {}",
                                      problem.target->name, fmt::join(entries, ", ")));
}

/// A schedule is replayed before it is saved. That of a vast tensor in tiny stripes would take hours, so
/// there the replay stops short, and `sluice verify` is left to finish it.
void check_before_saving(const Schedule& schedule) try {
  std::int64_t steps_left = 10'000'000;
  Replay replay(schedule);
  for (const Step& step : steps(schedule)) {
    if (--steps_left < 0) return;
    replay.perform(step);
  }
  replay.finish();
} catch (const ScheduleError& error) {
  throw InternalError("the chosen schedule does not verify: ", error.what());
}

Json schedule_json(const Schedule& schedule, const SearchSpace& space) {
  const Graph& graph = *schedule.graph;
  const Target& target = *schedule.target;
  Json json{{"memory", schedule.memory}, {"cycles", schedule.cycles}, {"arena", schedule.arena()}};
  if (target.clock_hz > 0) json["seconds"] = static_cast<double>(schedule.cycles) / target.clock_hz;
  for (RegionId id = 0; id < target.regions.size(); ++id)
    json["arenas"][target.regions[id].name] = schedule.arenas[id];
  json["spilled"] = Json::array();
  for (const TensorId id : schedule.spilled) json["spilled"].push_back(graph.tensors[id].name);
  json["plans"] = Json::array();
  for (const Plan& plan : schedule.plans) {
    Json parts = Json::array();
    for (const Stage& stage : plan.stages) parts.push_back(graph.parts[stage.part].name);
    json["plans"].push_back(
        {{"parts", parts}, {"stripe", plan.stripe}, {"memory", plan.memory}, {"cycles", plan.cycles}});
  }
  const Explanation peak = explain(schedule, peak_plan(schedule), space);
  Json holders = Json::array();
  for (const Holder& holder : peak.holders) {
    holders.push_back({{"name", holder.name}, {"bytes", holder.bytes}, {"use", holder.use}});
  }
  json["peak"] = {{"plan", peak.plan},
                  {"buffers", holders},
                  {"starts_because", peak.start.why},
                  {"ends_because", peak.end.why}};
  return json;
}

void print_json(const PlanArguments& arguments, const Problem& problem, const Frontier& frontier,
                const Fit& fit) {
  Json json{{"model", problem.graph->name}, {"target", problem.target->name}, {"notes", problem.notes}};
  for (const Point& point : frontier.points()) {
    json["frontier"].push_back({{"memory", point.memory}, {"cycles", point.cycles}});
  }
  json["exact"] = frontier.exact();
  json["chosen"] = nullptr;
  json[fit ? "chosen" : "least"] = schedule_json(fit.schedule, arguments.search.space);
  if (const SearchStats& stats = frontier.stats(); arguments.stats) {
    json["stats"] = {{"search_seconds", stats.seconds}, {"threads", stats.threads},
                     {"orders", stats.orders},          {"stripes_costed", stats.stripes_costed},
                     {"open_plans", stats.open_plans},  {"closed_plans", stats.closed_plans}};
  }
  fmt::print("{}\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void print_text(const PlanArguments& arguments, const Problem& problem, const Frontier& frontier,
                const Fit& fit) {
  const Schedule& schedule = fit.schedule;
  fmt::print("{}", summarize_problem(problem));
  const auto chosen = fit ? std::optional(Point{schedule.memory, schedule.cycles}) : std::nullopt;
  if (arguments.search.goal == Goal::frontier || !frontier.exact()) {
    fmt::print("\n{}", summarize_frontier(frontier, *problem.target, chosen));
  }
  if (fit) {
    fmt::print("\nChosen: {}\n{}\n{}", describe_cost(schedule), summarize_plans(schedule),
               summarize_peak(schedule, arguments.search.space));
  }
  if (const SearchStats& stats = frontier.stats(); arguments.stats) {
    fmt::print(
        "\nSearch: {:.2f} ms; threads {}, orders {}, stripes costed {}, open plans {}, closed plans {}\n",
        1e3 * stats.seconds, stats.threads, stats.orders, format_count(stats.stripes_costed),
        format_count(stats.open_plans), format_count(stats.closed_plans));
  }
}

void check_outputs(const PlanArguments& arguments) {
  std::set<std::filesystem::path> named;
  for (const std::string& file : {arguments.output, arguments.report, arguments.trace}) {
    if (file.empty()) continue;
    check_output(arguments.problem, file);
    if (!named.insert(std::filesystem::absolute(file).lexically_normal()).second) {
      throw InputError(file, " is named for two outputs");
    }
  }
}

void run_plan(const PlanArguments& arguments) {
  check_outputs(arguments);
  Problem problem = load_problem(arguments.problem);
  PlanOptions options = arguments.search;
  if (options.goal == Goal::frontier) options.budget.reset();  // What more memory would buy is worth seeing.
  tbb::concurrent_vector<TracedTask> tasks;
  if (!arguments.trace.empty()) options.trace = [&](const TracedTask& task) { tasks.push_back(task); };
  const Frontier frontier = search(problem, options);
  const Fit fit = choose(problem, frontier, arguments.search);
  note_host_parts(problem);
  if (options.goal == Goal::least_memory) {
    problem.notes.emplace_back("the memory is the least, but a full search may find fewer cycles for it");
  }

  std::vector<OutputFile> files;
  if (fit && !arguments.output.empty()) {
    check_before_saving(fit.schedule);
    files.push_back({arguments.output, to_json(fit.schedule, arguments.problem.settings)});
  }
  if (!arguments.report.empty()) {
    files.push_back({arguments.report, report_page(frontier, {arguments.search.budget, problem.notes,
                                                              options.space, options.threads})});
  }
  if (!arguments.trace.empty()) {
    files.push_back({arguments.trace, chrome_trace(std::vector(tasks.begin(), tasks.end()))});
  }
  write_files(files);
  (arguments.json ? print_json : print_text)(arguments, problem, frontier, fit);
  require_fit(fit, frontier, arguments.search);
}

}  // namespace

void add_plan_command(CLI::App& app) {
  const auto arguments = std::make_shared<PlanArguments>();
  CLI::App& command = *app.add_subcommand(
      "plan", "Find every best trade-off of memory against cycles, and choose a schedule");
  add_model_options(command, arguments->problem);
  add_target_options(command, arguments->problem);
  add_search_options(command, arguments->search);
  const std::map<std::string, Goal> goals{
      {"frontier", Goal::frontier}, {"fastest", Goal::fastest}, {"least-memory", Goal::least_memory}};
  command
      .add_option_function<std::string>(
          "--goal", [=](const std::string& name) { arguments->search.goal = goals.at(name); },
          "frontier (the default), or only the fastest or least-memory point")
      ->transform(CLI::IsMember(goals, CLI::ignore_case).description(""))
      ->type_name("GOAL");
  add_path_option(command, "-o,--output", arguments->output, "Save the chosen schedule");
  add_path_option(command, "--report", arguments->report, "Draw the frontier and its schedules")
      ->type_name("PAGE.html");
  add_path_option(command, "--trace", arguments->trace, "Save the search's tasks in Chrome's trace format");
  command.add_flag("--json", arguments->json, "Print the result as JSON");
  command.add_flag("--stats", arguments->stats, "Add the search's time and counts");
  command.callback([arguments] { run_plan(*arguments); });
}

}  // namespace sluice::cli
