#include "tests/support/shared_files.h"

#include <doctest/doctest.h>

namespace sluice::testing {

std::optional<std::filesystem::path> shared_file(std::string_view relative) {
  const auto path = std::filesystem::path(SLUICE_SHARED_DIR) / relative;
  if (std::filesystem::exists(path)) return path;
  MESSAGE("skipped: ", path.string(), " is absent (set SLUICE_SHARED_DIR)");
  return std::nullopt;
}

std::filesystem::path source_file(std::string_view relative) {
  return std::filesystem::path(SLUICE_SOURCE_DIR) / relative;
}

}  // namespace sluice::testing
