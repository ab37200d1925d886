#pragma once

#include <optional>
#include <string>

#include "sluice/target.h"

namespace sluice {

/// Takes a name in any letter case, with dashes or underscores.
std::optional<Target> built_in_target(std::string name);

/// "ethos-u55-32, ethos-u55-64, ...", for messages.
std::string built_in_names();

}  // namespace sluice
