#pragma once

#include <filesystem>
#include <functional>

#include "sluice/json.h"
#include "sluice/system.h"

// Systems as JSON; see docs/partitioning.md.

namespace sluice {

struct SystemContext {
  /// A part graph's. A back end that names no target gets it, or else the default.
  std::optional<Target> own_target;
  std::filesystem::path folder;  ///< Where target files are sought. `find_system` takes that of its file.
  std::function<void(const std::filesystem::path&)> before_reading;  ///< If set, it is told of each file.
};

/// Reads the contents of a system file, and gives a valid system.
System read_system(const JsonValue& value, const SystemContext& context = {});

/// A shipped system, or else the system in a file. Throws InputError, listing the shipped ones, if it is
/// neither.
System find_system(const std::string& name, const SystemContext& context = {});

}  // namespace sluice
