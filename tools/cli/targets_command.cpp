#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "tools/cli/commands.h"
#include "tools/cli/problem.h"

namespace sluice::cli {
namespace {

void list_targets() {
  for (const BuiltInTarget& target : built_in_targets()) {
    fmt::print("{:<15}{}{}\n", target.name, target.summary,
               target.name == default_target ? " (default)" : "");
  }
}

}  // namespace

void add_targets_command(CLI::App& app) {
  const auto options = std::make_shared<ProblemOptions>();
  CLI::App& command =
      *app.add_subcommand("targets", "List the built-in targets, or print one as a target file");
  command.add_option("TARGET", options->target.name, "A built-in target or a target file");
  add_target_options(command, *options);
  command.footer("Edit what it prints to describe your own chip, and pass that file as --target.");
  command.callback([options] {
    if (options->target.empty()) return list_targets();
    fmt::print("{}", target_json(find_target(options->target)));
  });
}

}  // namespace sluice::cli
