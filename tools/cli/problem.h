#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sluice/ranged.h"
#include "sluice/schedule_file.h"
#include "sluice/targets.h"
#include "tools/cli/options.h"

namespace sluice::cli {

/// What the command line says about a model and its target.
struct ProblemOptions {
  std::string model;
  ModelSettings settings;
  TargetRequest target;
  bool weights = false;    ///< See ReadOptions::weights.
  std::vector<Shape> fed;  ///< See ReadOptions::fed.
};

/// MODEL, --external-inputs, --external-outputs, --keep and --shape
void add_model_options(CLI::App& command, ProblemOptions& options);

/// --target, and Vela's flags
void add_target_options(CLI::App& command, ProblemOptions& options);

struct Problem {
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Target> target;
  std::vector<std::string> notes;  ///< What the reader assumed, for the user to see.
  ModelSettings settings;
  std::optional<ScheduleFile> schedule_file;
  /// Set if the shapes vary. Then `graph` is the largest, and has no weights.
  std::shared_ptr<const RangedGraph> ranged;
  RangedGraph::Build graph_at;  ///< With weights, if they were asked for.
  InputRanges asked;            ///< The ranges, narrowed by --shape if they come from the schedule file.
};

/// Reads the model and finds the target. A schedule file, if one is named, supplies the settings and the
/// target that it was made with, and throws ScheduleError if the options name another target.
Problem load_problem(const ProblemOptions& options, const std::string& schedule_file = {});

/// Throws InputError if `output` is the model's file or the target's.
void check_output(const ProblemOptions& options, const std::string& output);

/// Plans, with progress on a terminal. Ctrl-C ends the search with what it has found.
Frontier search(const Problem& problem, PlanOptions options);

/// The fastest schedule within the budget that holds for all of the problem's shapes.
Fit choose(const Problem& problem, const Frontier& frontier, const SearchOptions& options);

/// The schedule in the problem's file, yet to be verified.
Schedule saved_schedule(const Problem& problem);

/// Throws InputError, saying that `work` cannot take a range, if the problem has one.
void require_one_shape(const Problem& problem, std::string_view work);

/// The schedule of a fit. Throws DoesNotFit, with the least budget that works and what fills it.
const Schedule& require_fit(const Fit& fit, const Frontier& frontier, const SearchOptions& options);

/// For subcommands that follow a schedule.
struct ScheduleOptions {
  ProblemOptions problem;
  PlanOptions search;
  std::string file;
};

/// --schedule, and the model, target and search options that make one if it is not given.
void add_schedule_options(CLI::App& command, ScheduleOptions& options);

/// The schedule in the problem's file, or else the fastest within the budget, verified.
Schedule obtain_schedule(const ScheduleOptions& options, const Problem& problem);

}  // namespace sluice::cli
