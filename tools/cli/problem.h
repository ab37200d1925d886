#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sluice/schedule.h"
#include "tools/cli/options.h"

namespace sluice::cli {

/// What the command line says about a model and its target.
struct ProblemOptions {
  std::string model;
};

/// MODEL, --external-inputs, --external-outputs, --keep and --shape
void add_model_options(CLI::App& command, ProblemOptions& options);

/// --target, and Vela's flags
void add_target_options(CLI::App& command, ProblemOptions& options);

struct Problem {
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Target> target;
  std::vector<std::string> notes;  ///< What the reader assumed, for the user to see.
};

Problem load_problem(const ProblemOptions& options);

/// For subcommands that follow a schedule.
struct ScheduleOptions {
  ProblemOptions problem;
  PlanOptions search;
  std::string file;
};

/// --schedule, and the model, target and search options that make one if it is not given.
void add_schedule_options(CLI::App& command, ScheduleOptions& options);

/// The schedule in the file, verified, or else the fastest within the budget. Throws DoesNotFit.
Schedule obtain_schedule(const ScheduleOptions& options);

}  // namespace sluice::cli
