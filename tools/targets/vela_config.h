#pragma once

#include "sluice/targets.h"

namespace sluice {

/// The limit on a target file or an .ini file.
inline constexpr Bytes max_config_bytes = Bytes{1} << 20;

/// Gives an Ethos-U target the clock and the memories of the request's system and memory mode.
void apply_vela_config(const TargetRequest& request, Target& target);

}  // namespace sluice
