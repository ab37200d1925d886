#pragma once

#include <filesystem>

#include "sluice/json.h"
#include "sluice/system.h"

// Systems as JSON; see docs/partitioning.md.

namespace sluice {

/// Reads the contents of a system file, and gives a valid system. A back end that names no target gets
/// `own_target`, which is a part graph's. Target files are sought in `folder`.
System read_system(const JsonValue& value, const std::optional<Target>& own_target = {},
                   const std::filesystem::path& folder = {});

/// A shipped system, or else the system in a file. Throws InputError, listing the shipped ones, if it is
/// neither.
System find_system(const std::string& name, const std::optional<Target>& own_target = {});

}  // namespace sluice
