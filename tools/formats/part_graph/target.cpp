#include "sluice/targets.h"
#include "tools/formats/part_graph/pieces.h"

namespace sluice::part_graph {

Target read_target(const JsonValue& root) {
  Target target{.name = "part graph"};
  for (const JsonValue& region : root["regions"].items()) {
    read_region(region, target.regions.emplace_back(Region{region["name"].text()}));
  }
  if (target.regions.empty()) root["regions"].reject("there must be at least one");
  if (const auto name = root.find("cascade_region")) {
    target.fast_region = name->parsed([&](const std::string& text) { return target.region(text); });
  }
  target.constant_region = target.fast_region == 0 && target.regions.size() > 1 ? 1 : 0;
  if (const auto value = root.find("step_cycles")) target.step_cycles = value->integer(0);
  if (const auto value = root.find("alignment")) target.alignment = value->bytes();
  // A part graph's parts are another compiler's kernels, which may not be able to share bytes.
  target.capabilities = {.views = false, .in_place = false, .overwrite = false, .streamed_reductions = false};
  if (const auto value = root.find("capabilities")) read_capabilities(*value, target.capabilities);
  validate(target);
  return target;
}

}  // namespace sluice::part_graph
