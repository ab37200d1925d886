#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/allocate.h"

namespace sluice {

/// An allocation problem in MiniMalloc's CSV columns, which docs/allocation.md lists.
struct BufferTable {
  std::string source;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> ids;             ///< One per row.
  std::vector<AllocationRequest> requests;  ///< The same.
};

/// Throws InputError, naming `source`, the line and the column.
BufferTable parse_buffer_table(std::string_view text, std::string_view source);

/// Allocates its requests. Errors name the source, and a buffer by its id.
Allocation allocate(const BufferTable& table, const AllocationOptions& options = {});

/// The table as CSV, with one address per row in its `offset` column.
std::string to_csv(const BufferTable& table, std::span<const Bytes> addresses);

}  // namespace sluice
