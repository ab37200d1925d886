#pragma once

#include "sluice/json.h"
#include "sluice/tables.h"

// Embedding tables and their placements as JSON; see docs/partitioning.md.

namespace sluice {

TableProblem read_table_problem(const JsonValue& value);

/// One line. Where nothing fits, `devices` and `max_cost` are null.
std::string to_json(const TablePlacement& placement);

}  // namespace sluice
