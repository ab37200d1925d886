#include "tools/cli/commands.h"

namespace sluice::cli {

void add_targets_command(CLI::App& /*app*/) {}

}  // namespace sluice::cli
