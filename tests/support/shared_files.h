#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace sluice::testing {

/// A path below SLUICE_SHARED_DIR. Where it is absent or this build cannot read it, reports the test as
/// skipped and gives nothing.
std::optional<std::filesystem::path> shared_file(std::string_view relative);

/// A path below the root of the source tree.
std::filesystem::path source_file(std::string_view relative);

}  // namespace sluice::testing
