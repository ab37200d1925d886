#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/partitioning_file.h"
#include "sluice/system_file.h"
#include "tools/cli/partitioning.h"
#include "tools/cli/summary.h"

namespace sluice::cli {
namespace {

struct PartitionArguments {
  ProblemOptions problem;
  std::string system;
  std::optional<Strategy> strategy;
  PartitionOptions options;
  std::string output;
  bool json = false;
};

void partition_model(const PartitionArguments& arguments) {
  check_output(arguments.problem, arguments.output);
  const Problem problem = load_problem(arguments.problem);
  require_one_shape(problem, "a partitioning");
  const auto protect = [&](const std::filesystem::path& file) {
    protect_input(file, "a file of the system", arguments.output);
  };
  System system = find_system(arguments.system, {.own_target = *problem.target, .before_reading = protect});
  system.strategy = arguments.strategy.value_or(system.strategy);
  const Partitioning whole = split(*problem.graph, std::move(system), arguments.options);
  if (whole && !arguments.output.empty()) write_file(arguments.output, to_json(whole));
  if (arguments.json) fmt::print("{}", to_json(whole));
  if (!whole) throw DoesNotFit(to_string(*whole.shortfall));
  if (!arguments.json) fmt::print("{}{}", summarize_partitioning(whole), summarize_notes(problem));
}

}  // namespace

void add_partition_command(CLI::App& app) {
  const auto arguments = std::make_shared<PartitionArguments>();
  CLI::App& command = *app.add_subcommand("partition", "Split a model between back ends and across devices");
  add_model_options(command, arguments->problem);
  add_system_option(command, arguments->system)->required();
  command
      .add_option_function<std::string>(
          "--strategy", [=](const std::string& name) { arguments->strategy = strategy_named(name); },
          "fastest, balanced, memory or tables (default: the system's)")
      ->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--prune", [=](const std::string& name) { arguments->options.prune = prune_named(name); },
          "safe (the default), full (Collage's; may lose the optimum) or none")
      ->type_name("NAME");
  add_space_options(command, arguments->options.space);
  add_threads_option(command, arguments->options.threads);
  add_path_option(command, "-o,--output", arguments->output, "Save the partitions and their schedules");
  command.add_flag("--json", arguments->json, "Print the same as JSON");
  command.callback([arguments] { partition_model(*arguments); });
}

}  // namespace sluice::cli
