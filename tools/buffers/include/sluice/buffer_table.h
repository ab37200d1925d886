#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/allocate.h"

namespace sluice {

/// An allocation problem in MiniMalloc's CSV columns, which docs/allocation.md lists.
struct BufferTable {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
  std::vector<AllocationRequest> requests;  ///< One per row.
};

/// Throws InputError, naming `source`, the line and the column.
BufferTable parse_buffer_table(std::string_view text, std::string_view source);

/// The table as CSV, with one address per row in its `offset` column.
std::string to_csv(const BufferTable& table, std::span<const Bytes> addresses);

}  // namespace sluice
