#include "tools/cli/commands.h"

namespace sluice::cli {

void add_verify_command(CLI::App& /*app*/) {}

}  // namespace sluice::cli
