#include "sluice/command_line.h"

#include <CLI/CLI.hpp>
#include <cstdio>

#include "sluice/files.h"
#include "tools/cli/commands.h"

namespace sluice::cli {
namespace {

enum class Status { done = 0, failure = 1, bad_input = 2, does_not_fit = 3, wrong_schedule = 4 };

Status report(Status status, const char* lead, const char* message) {
  std::fflush(stdout);
  std::fprintf(stderr, "sluice: %s%s\n", lead, message);
  return status;
}

Status parse_and_run(int argc, const char* const* argv) {
  CLI::App app("Fits neural networks into small memories.", "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  for (const auto add_command :
       {add_plan_command, add_verify_command, add_run_command, add_emit_command, add_export_command,
        add_allocate_command, add_partition_command, add_tables_command, add_layout_command,
        add_targets_command, add_sweep_command}) {
    add_command(app);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Status::done : Status::bad_input;
  }
  if (!app.get_subcommands().empty()) return Status::done;
  std::fputs(app.help().c_str(), stderr);
  return Status::bad_input;
}

Status run_and_report(int argc, const char* const* argv) {
  try {
    const Status status = parse_and_run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
      throw OutputError("cannot write the standard output");
    return status;
  } catch (const InputError& error) {
    return report(Status::bad_input, "", error.what());
  } catch (const DoesNotFit& error) {
    return report(Status::does_not_fit, "", error.what());
  } catch (const ScheduleError& error) {
    return report(Status::wrong_schedule, "the schedule is wrong: ", error.what());
  } catch (const InternalError& error) {
    return report(Status::failure, "internal error, please report it: ", error.what());
  } catch (const std::bad_alloc&) {
    return report(Status::failure, "", "out of memory");
  } catch (const std::exception& error) {
    return report(Status::failure, "", error.what());
  }
}

}  // namespace

int run(int argc, const char* const* argv) { return static_cast<int>(run_and_report(argc, argv)); }

}  // namespace sluice::cli
