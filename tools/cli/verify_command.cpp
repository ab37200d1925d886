#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/sizes.h"
#include "sluice/verify.h"
#include "tools/cli/partitioning.h"
#include "tools/cli/summary.h"

namespace sluice::cli {
namespace {

struct VerifyArguments {
  ProblemOptions problem;
  std::string file;
  std::string output;
  std::string system;
  bool json = false;
};

void verify_partitions(const VerifyArguments& arguments) {
  const Partitioning whole = obtain_partitioning({arguments.problem, {}, arguments.file}, arguments.system);
  if (arguments.json)
    return fmt::print("{{\"cycles\":{},\"interval\":{}}}\n", whole.cycles(), whole.interval());
  fmt::print("The partitioning holds: {}, {}.\n", counted(std::ssize(whole.partitions), "partition"),
             counted(whole.cycles(), "cycle"));
}

/// Gives the number of shapes.
std::int64_t verify_range(const Problem& problem, const Schedule& schedule) {
  const std::vector<InputShapes> all = shapes_to_check(problem.asked);
  for (const InputShapes& shapes : all) {
    try {
      verify(at_shape(schedule, problem.ranged->at(shapes)));
    } catch (const ScheduleError& error) {
      throw ScheduleError("at ", to_string(shapes), ": ", error.what());
    }
  }
  return std::ssize(all);
}

void run_verify(const VerifyArguments& arguments) {
  if (!arguments.system.empty()) return verify_partitions(arguments);
  check_output(arguments.problem, arguments.output);
  protect_input(arguments.file, "the schedule", arguments.output);
  const Problem problem = load_problem(arguments.problem, arguments.file);
  const ScheduleFile& file = *problem.schedule_file;
  const Schedule schedule = saved_schedule(problem);
  const Replayed replayed = verify(schedule);
  const std::int64_t shapes = problem.ranged ? verify_range(problem, schedule) : 1;
  if (!arguments.output.empty()) write_file(arguments.output, to_json(schedule, problem.settings));
  if (arguments.json) {
    return fmt::print(
        "{{\"memory\":{},\"cycles\":{},\"arena\":{},\"runs\":{},\"copies\":{},\"shapes\":{}}}\n",
        schedule.memory, schedule.cycles, schedule.arena(), replayed.runs, replayed.copies, shapes);
  }
  fmt::print("The schedule holds on {}: every read found its element (runs: {}, copies: {}).\n",
             schedule.target->name, format_count(replayed.runs), format_count(replayed.copies));
  if (problem.ranged) fmt::print("It was replayed at {} in the same arena.\n", counted(shapes, "shape"));
  fmt::print("{}: peak {}, {}\n", file.choices_only() ? "Worked out from its choices" : "As claimed",
             describe_bytes(schedule.memory), describe_cost(schedule));
}

}  // namespace

void add_verify_command(CLI::App& app) {
  const auto arguments = std::make_shared<VerifyArguments>();
  CLI::App& command = *app.add_subcommand("verify", "Replay a schedule, to check it or to cost it");
  add_model_options(command, arguments->problem);
  command.add_option("SCHEDULE", arguments->file, "From `sluice plan -o`, or written by hand")
      ->required()
      ->check(CLI::Validator(CLI::ExistingPath).description(""))
      ->type_name("");
  add_target_options(command, arguments->problem);
  add_path_option(command, "-o,--output", arguments->output,
                  "Save it with all figures and addresses filled in");
  add_system_option(command, arguments->system)->excludes("--output");
  command.add_flag("--json", arguments->json, "Print the result as JSON");
  command.callback([arguments] { run_verify(*arguments); });
}

}  // namespace sluice::cli
