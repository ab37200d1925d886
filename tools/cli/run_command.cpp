#include "tools/cli/commands.h"

namespace sluice::cli {

void add_run_command(CLI::App& /*app*/) {}

}  // namespace sluice::cli
