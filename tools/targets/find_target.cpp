#include "sluice/ethos_u.h"
#include "sluice/files.h"
#include "sluice/targets.h"
#include "tools/targets/built_in.h"
#include "tools/targets/vela_config.h"

namespace sluice {
namespace {

Target named_target(const std::string& name) {
  if (std::optional<Target> target = built_in_target(name)) return *target;
  const std::filesystem::path path = name;
  if (path.extension() == ".ini") {
    throw InputError(name, ": pass Vela's .ini files with --config, not as the target");
  }
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw InputError("'", name, "' is neither a file nor a built-in target; those are ", built_in_names());
  }
  const JsonValue file = parse_json(read_text_file(path, max_config_bytes), name);
  Target target = read_target(file);
  if (!file.is_text() && !file.find("name")) target.name = path.stem().string();
  return target;
}

}  // namespace

Target find_target(const TargetRequest& request) {
  const std::string& accelerator = request.accelerator_config;
  if (!accelerator.empty() && !request.name.empty() && request.name != accelerator) {
    throw InputError("--target ", request.name, " and --accelerator-config ", accelerator,
                     " name different targets; give one of them");
  }
  Target target = !accelerator.empty()
                      ? ethos_u(accelerator)
                      : named_target(request.name.empty() ? std::string(default_target) : request.name);
  if (!request.config.empty() || !request.system_config.empty() || !request.memory_mode.empty()) {
    apply_vela_config(request, target);
  }
  if (request.arena_cache_size) target.regions[target.fast_region].size = *request.arena_cache_size;
  validate(target);
  return target;
}

}  // namespace sluice
