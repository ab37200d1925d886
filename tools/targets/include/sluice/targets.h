#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sluice/json.h"
#include "sluice/model.h"

namespace sluice {

inline constexpr std::string_view default_target = "ethos-u55-256";

/// A choice of target, as the command line makes it. All but `name` are Vela's options of the same names.
struct TargetRequest {
  std::string name;  ///< A built-in target or a target file. If empty, the accelerator or `default_target`.
  std::string accelerator_config;
  std::vector<std::string> config;  ///< .ini files. Vela's own sections need none.
  std::string system_config;
  std::string memory_mode;
  std::optional<Bytes> arena_cache_size;  ///< The size of the fast region, for any target.

  bool empty() const { return *this == TargetRequest{}; }
  bool operator==(const TargetRequest&) const = default;
};

/// Throws InputError for an unknown name, section or key, listing the valid ones.
Target find_target(const TargetRequest& request);

/// A part graph's own target, or else the default.
inline Target target_for(const Model& model) { return model.target ? *model.target : find_target({}); }

struct BuiltInTarget {
  std::string name;
  std::string summary;
};

std::vector<BuiltInTarget> built_in_targets();

/// Reads the contents of a target file, or the name of a built-in target.
Target read_target(const JsonValue& value);

/// Two pieces of a target file, which part graphs have too. Each changes only what the value names.
void read_region(const JsonValue& value, Region& region);
void read_capabilities(const JsonValue& value, Capabilities& capabilities);

/// A target file that stands alone: `read_target` makes the same target of it on any machine. Throws Error
/// if the cost model is the host's own.
std::string target_json(const Target& target);

}  // namespace sluice
