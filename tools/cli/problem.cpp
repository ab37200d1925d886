#include "tools/cli/problem.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "sluice/files.h"
#include "sluice/model_file.h"
#include "sluice/verify.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/summary.h"

namespace sluice::cli {
namespace {

/// One line on the terminal, which shows only if the search is long and is wiped when it ends.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

  void update(double share) {
    if (Clock::now() < due_) return;
    due_ = Clock::now() + std::chrono::milliseconds(100);
    shown_ = true;
    std::fprintf(stderr, "\rSearching: %3.0f%% (Ctrl-C settles for what has been found)", 100 * share);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point due_ = Clock::now() + std::chrono::milliseconds(400);
  bool shown_ = false;
};

/// Options that are added while it lives are listed under its heading.
class HelpSection {
 public:
  HelpSection(CLI::App& command, const std::string& heading)
      : defaults_(*command.option_defaults()), outer_(defaults_.get_group()) {
    defaults_.group(heading);
  }
  ~HelpSection() { defaults_.group(outer_); }

 private:
  CLI::OptionDefaults& defaults_;
  std::string outer_;
};

/// Addresses hold only for the graph that they were given for.
void check_settings(const ModelSettings& given, const ModelSettings& recorded) {
  if (given.external_inputs > recorded.external_inputs)
    throw ScheduleError("it was made without --external-inputs");
  if (given.external_outputs > recorded.external_outputs)
    throw ScheduleError("it was made without --external-outputs");
  for (const std::string& name : given.keep) {
    if (std::ranges::count(recorded.keep, name) == 0)
      throw ScheduleError("it was made without --keep ", name);
  }
}

ModelSettings merged(ModelSettings given, const ModelSettings& recorded) {
  given.external_inputs |= recorded.external_inputs;
  given.external_outputs |= recorded.external_outputs;
  for (const std::string& name : recorded.keep) {
    if (std::ranges::count(given.keep, name) == 0) given.keep.push_back(name);
  }
  given.shapes.insert(recorded.shapes.begin(), recorded.shapes.end());
  return given;
}

/// Beside a schedule for a range, --shape picks some of its shapes.
void check_narrowing(const InputRanges& recorded, const InputRanges& asked) try {
  if (asked == recorded) return;
  for (const InputShapes& shapes : shapes_to_check(asked)) require_within(recorded, shapes);
} catch (const InputError& error) {
  throw ScheduleError(error.what());
}

void read_range(const ModelReader& read, const ReadOptions& reading, Problem& problem) {
  const auto builder = [&](bool weights) {
    return [read, reading, weights](const InputShapes& shapes) {
      ReadOptions options = reading;
      options.shapes = shapes;
      options.weights = weights;
      options.any_shape = true;
      return read(options).graph;
    };
  };
  problem.ranged = std::make_shared<const RangedGraph>(problem.settings.shapes, builder(false));
  problem.graph = {problem.ranged, &problem.ranged->largest()};
  problem.graph_at = builder(reading.weights);
}

std::string describe_range(const RangedGraph& ranged) {
  const auto dynamic = std::ranges::count(ranged.largest().parts, true, &Part::dynamic);
  const std::string count = counted(std::ssize(ranged.shapes()), "shape");
  return "one arena holds " +
         (enumerable(ranged.ranges()) ? "all " + count : "the " + count + " that vary one axis at a time") +
         ", and cycles are those of " + to_string(largest(ranged.ranges())) + "; " + std::to_string(dynamic) +
         " of " + counted(std::ssize(ranged.largest().parts), "part") + " are dynamic";
}

Target choose_target(const TargetRequest& request, std::optional<Target> own) {
  if (!own || request != TargetRequest{.arena_cache_size = request.arena_cache_size})
    return find_target(request);
  if (request.arena_cache_size) own->regions[own->fast_region].size = *request.arena_cache_size;
  return std::move(*own);
}

}  // namespace

void add_model_options(CLI::App& command, ProblemOptions& options) {
  ModelSettings& settings = options.settings;
  command.add_option("MODEL", options.model, "A .tflite or .onnx file, or a part graph in JSON")
      ->required()
      ->type_name("");
  const HelpSection section(command, "Model");
  command.add_flag("--external-inputs", settings.external_inputs,
                   "The caller holds the inputs; only stripes count");
  command.add_flag("--external-outputs", settings.external_outputs, "The same for the outputs");
  command.add_option("--keep", settings.keep, "A tensor whose bytes must survive the run")
      ->allow_extra_args(false)
      ->type_name("TENSOR");
  const auto read_shapes = [&](const std::vector<std::string>& texts) {
    settings.shapes = parse_input_ranges(texts);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--shape", read_shapes, "An input's shape or range, as in image=1x3x96..320:32x320")
      ->allow_extra_args(false)
      ->type_name("NAME=SHAPE");
}

void add_target_options(CLI::App& command, ProblemOptions& options) {
  TargetRequest& target = options.target;
  const HelpSection section(command, "Target");
  command
      .add_option("--target", target.name,
                  "See `sluice targets` (default: a part graph's own, else ethos-u55-256)")
      ->type_name("NAME|FILE");
  command.add_option("--accelerator-config", target.accelerator_config, "As in Vela, such as ethos-u65-512")
      ->type_name("NAME");
  command.add_option("--config", target.config, "A Vela .ini file")
      ->allow_extra_args(false)
      ->type_name("FILE");
  command.add_option("--system-config", target.system_config, "A System_Config section")->type_name("NAME");
  command.add_option("--memory-mode", target.memory_mode, "A Memory_Mode section")->type_name("NAME");
  add_size_option(command, "--arena-cache-size", target.arena_cache_size, "The size of the fast region");
}

Problem load_problem(const ProblemOptions& options, const std::string& schedule_file) {
  Problem problem{.settings = options.settings};
  std::optional<Target> recorded;
  if (!schedule_file.empty()) {
    const ScheduleFile& file = problem.schedule_file.emplace(read_text_file(schedule_file), schedule_file);
    if (!file.choices_only()) check_settings(options.settings, file.settings());
    problem.settings = merged(options.settings, file.settings());
    recorded = file.target();
  }
  problem.asked = problem.settings.shapes;
  if (problem.schedule_file && varies(problem.schedule_file->settings().shapes)) {
    problem.settings.shapes = problem.schedule_file->settings().shapes;
    check_narrowing(problem.settings.shapes, problem.asked);
  }
  ReadOptions reading = problem.settings.read_options();
  reading.weights = options.weights;
  if (!problem.schedule_file) reading.fed = options.fed;
  const ModelReader read = open_model(options.model);
  if (varies(problem.settings.shapes)) {
    read_range(read, reading, problem);
    reading.weights = false;
  }
  Model model = read(reading);
  problem.notes = std::move(model.notes);
  if (problem.ranged) {
    problem.notes.push_back(describe_range(*problem.ranged));
  } else {
    problem.graph = std::make_shared<Graph>(std::move(model.graph));
  }

  const Target target = choose_target(options.target, std::move(model.target));
  if (recorded && !options.target.empty() && target_json(*recorded) != target_json(target)) {
    throw ScheduleError("it was made for another target, '", recorded->name, "', not for this '", target.name,
                        "'");
  }
  problem.target = std::make_shared<Target>(recorded.value_or(target));
  return problem;
}

void check_output(const ProblemOptions& options, const std::string& output) {
  check_model_output(options.model, output);
  protect_input(options.target.name, "the target", output);
  for (const std::string& config : options.target.config) protect_input(config, "the target", output);
}

Frontier search(const Problem& problem, PlanOptions options) {
  const Interrupt interrupt;
  ProgressLine line;
  options.stop = interrupt.token();
  if (isatty(STDERR_FILENO)) options.progress = [&](double share) { line.update(share); };
  return plan(*problem.graph, *problem.target, options);
}

Fit choose(const Problem& problem, const Frontier& frontier, const SearchOptions& options) {
  const Bytes budget = options.budget.value_or(unlimited);
  return problem.ranged ? fastest_within(frontier, *problem.ranged, budget) : frontier.fastest_within(budget);
}

Schedule saved_schedule(const Problem& problem) {
  Schedule schedule = problem.schedule_file->schedule(problem.graph, problem.target);
  if (!problem.ranged || !problem.schedule_file->choices_only()) return schedule;
  return cover(std::move(schedule), *problem.ranged);
}

void require_one_shape(const Problem& problem, std::string_view work) {
  if (problem.ranged) throw InputError(work, " needs one shape, not a range");
}

const Schedule& require_fit(const Fit& fit, const Frontier& frontier, const SearchOptions& options) {
  if (fit) return fit.schedule;
  if (frontier.exact()) {
    throw DoesNotFit(summarize_shortfall(fit.schedule, options.budget.value_or(unlimited), options.space));
  }
  throw DoesNotFit(
      "the search was stopped before it found a schedule that fits, though there may be one. The ",
      "smallest so far needs ", describe_bytes(fit.schedule.arena()), ".");
}

void add_schedule_options(CLI::App& command, ScheduleOptions& options) {
  options.problem.weights = true;
  add_model_options(command, options.problem);
  add_target_options(command, options.problem);
  add_path_option(command, "--schedule", options.file, "From `sluice plan -o` (default: plan now)");
  add_search_options(command, options.search);
}

Schedule obtain_schedule(const ScheduleOptions& options, const Problem& problem) {
  const Bytes budget = options.search.budget.value_or(unlimited);
  Schedule schedule;
  if (problem.schedule_file) {
    schedule = saved_schedule(problem);
  } else {
    const Frontier frontier = search(problem, options.search);
    schedule = require_fit(choose(problem, frontier, options.search), frontier, options.search);
  }
  verify(schedule);
  if (schedule.arena() > budget) {
    throw DoesNotFit(options.file, " needs ", describe_bytes(schedule.arena()), ", which is over the budget");
  }
  return schedule;
}

}  // namespace sluice::cli
