#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <utility>

#include "sluice/files.h"
#include "sluice/firmware.h"
#include "sluice/sizes.h"
#include "sluice/verify.h"
#include "tools/cli/commands.h"
#include "tools/cli/problem.h"

namespace sluice::cli {
namespace {

struct EmitOptions {
  ScheduleOptions schedule;
  std::string folder;
  std::string prefix;
};

/// The fastest schedule within the budget that asks for each input row once, or else the smallest that does.
std::optional<Schedule> camera_schedule(Problem problem, PlanOptions options) {
  const Bytes budget = std::exchange(options.budget, std::nullopt).value_or(unlimited);
  problem.graph = std::make_shared<Graph>(striped_by_input_rows(*problem.graph));
  const Frontier frontier = search(problem, options);
  std::optional<Schedule> found;
  for (std::size_t point = frontier.points().size(); point-- > 0 && !(found && found->arena() <= budget);) {
    if (Schedule schedule = frontier.schedule(point); reads_rows_once(schedule)) found = std::move(schedule);
  }
  if (found) verify(*found);
  return found;
}

Schedule choose_schedule(ScheduleOptions options) {
  if (options.file.empty() && options.problem.target.empty()) options.problem.target.name = "cortex-m4";
  const Problem problem = load_problem(options.problem, options.file);
  if (varies(problem.settings.shapes)) {
    throw InputError("firmware is for one shape, not a range: give --shape a single one");
  }
  check_emittable(*problem.graph);
  Schedule schedule = obtain_schedule(options, problem);
  if (!options.file.empty() || reads_rows_once(schedule)) return schedule;
  // A camera cannot go back, so a schedule that never asks it to is worth more than a faster one.
  const std::optional<Schedule> in_order = camera_schedule(problem, options.search);
  if (in_order && in_order->arena() <= options.search.budget.value_or(unlimited)) return *in_order;
  if (in_order)
    fmt::print("Reading each input row once takes a budget of {} B.\n", format_count(in_order->arena()));
  return schedule;
}

void emit_model(const EmitOptions& options) {
  const Schedule schedule = choose_schedule(options.schedule);
  const std::string stem = std::filesystem::path(options.schedule.problem.model).stem().string();
  Firmware firmware = emit_firmware(schedule, options.prefix.empty() ? symbol_prefix(stem) : options.prefix);
  std::vector<OutputFile> files;
  for (auto& [name, text] : firmware.files) {
    files.push_back({std::filesystem::path(options.folder) / name, std::move(text)});
  }
  write_files(files);

  for (const OutputFile& file : files) fmt::print("{}\n", file.path.string());
  fmt::print("Arena: {} B of RAM, plus the stack\n", format_count(schedule.arena()));
  fmt::print("Flash: {} B of constants, plus the code\n", format_count(firmware.constant_bytes));
  if (!reads_rows_once(schedule)) {
    fmt::print("This schedule asks for input rows more than once, so all must stay within reach.\n");
  }
}

}  // namespace

void add_emit_command(CLI::App& app) {
  const auto options = std::make_shared<EmitOptions>();
  CLI::App& command = *app.add_subcommand("emit", "Write heap-free C99 for a microcontroller");
  command.footer("Here the default target is cortex-m4, since the code runs on a processor.");
  add_schedule_options(command, options->schedule);
  add_folder_option(command, options->folder, "Where to write the header and the sources");
  command.add_option("--prefix", options->prefix, "Of symbols and files (default: the model file's name)")
      ->type_name("NAME");
  command.callback([options] { emit_model(*options); });
}

}  // namespace sluice::cli
