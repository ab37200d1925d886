#include "tests/support/shared_files.h"

#include <doctest/doctest.h>

namespace sluice::testing {

std::optional<std::filesystem::path> shared_file(std::string_view relative) {
  if (SLUICE_ONNX == 0 && relative.starts_with("corpus/onnx")) {
    MESSAGE("skipped: this build cannot read ", std::string(relative));
    return std::nullopt;
  }
  const auto path = std::filesystem::path(SLUICE_SHARED_DIR) / relative;
  if (std::filesystem::exists(path)) return path;
  MESSAGE("skipped: ", path.string(), " is absent (set SLUICE_SHARED_DIR)");
  return std::nullopt;
}

std::filesystem::path source_file(std::string_view relative) {
  return std::filesystem::path(SLUICE_SOURCE_DIR) / relative;
}

}  // namespace sluice::testing
