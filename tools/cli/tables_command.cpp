#include "tools/cli/commands.h"

namespace sluice::cli {

void add_tables_command(CLI::App& /*app*/) {}

}  // namespace sluice::cli
