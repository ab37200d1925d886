#include "tools/cli/problem.h"

#include <CLI/CLI.hpp>

namespace sluice::cli {

void add_model_options(CLI::App& command, ProblemOptions& options) {
  command.add_option("MODEL", options.model, "A .tflite or .onnx file, or a part graph")->required();
}

void add_target_options(CLI::App& /*command*/, ProblemOptions& /*options*/) {}

Problem load_problem(const ProblemOptions& options) { throw InputError("no reader for ", options.model); }

void add_schedule_options(CLI::App& command, ScheduleOptions& options) {
  add_model_options(command, options.problem);
  add_target_options(command, options.problem);
  add_search_options(command, options.search);
}

Schedule obtain_schedule(const ScheduleOptions& options) {
  throw InputError("no reader for ", options.problem.model);
}

}  // namespace sluice::cli
