#pragma once

#include "sluice/error.h"

namespace CLI {
class App;
}

namespace sluice::cli {

/// Ends a command with status 3. The message gives the least that works.
class DoesNotFit : public Error {
  using Error::Error;
};

// Each adds one subcommand, with its options and its callback. A callback fails by throwing.
void add_plan_command(CLI::App& app);
void add_verify_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_emit_command(CLI::App& app);
void add_export_command(CLI::App& app);
void add_allocate_command(CLI::App& app);
void add_partition_command(CLI::App& app);
void add_tables_command(CLI::App& app);
void add_layout_command(CLI::App& app);
void add_targets_command(CLI::App& app);
void add_sweep_command(CLI::App& app);

}  // namespace sluice::cli
