#include "tools/formats/part_graph/pieces.h"

namespace sluice::part_graph {
namespace {

Region read_region(const JsonValue& source) {
  source.allow_keys(
      {"name", "size", "read_bandwidth", "write_bandwidth", "read_latency", "write_latency", "burst_length"});
  Region region{.name = source["name"].text()};
  if (const auto value = source.find("size")) region.size = value->bytes();
  if (const auto value = source.find("read_bandwidth")) region.read_bandwidth = value->number();
  if (const auto value = source.find("write_bandwidth")) region.write_bandwidth = value->number();
  if (const auto value = source.find("read_latency")) region.read_latency = value->integer(0);
  if (const auto value = source.find("write_latency")) region.write_latency = value->integer(0);
  if (const auto value = source.find("burst_length")) region.burst = value->integer(1);
  return region;
}

Capabilities read_capabilities(const std::optional<JsonValue>& source) {
  // A part graph's parts are another compiler's kernels, which may not be able to share bytes.
  Capabilities result{.views = false, .in_place = false, .overwrite = false, .streamed_reductions = false};
  if (!source) return result;
  source->allow_keys({"rolling_buffers", "copies", "prefetch", "reorder", "views", "in_place", "overwrite",
                      "streamed_reductions"});
  const auto read = [&](std::string_view key, bool& capability) {
    if (const auto value = source->find(key)) capability = value->boolean();
  };
  read("rolling_buffers", result.rolling_buffers);
  read("copies", result.copies);
  read("prefetch", result.prefetch);
  read("reorder", result.reorder);
  read("views", result.views);
  read("in_place", result.in_place);
  read("overwrite", result.overwrite);
  read("streamed_reductions", result.streamed_reductions);
  return result;
}

}  // namespace

Target read_target(const JsonValue& root) {
  Target target{.name = "part graph"};
  for (const JsonValue& region : root["regions"].items()) target.regions.push_back(read_region(region));
  if (target.regions.empty()) root["regions"].reject("there must be at least one");
  if (const auto name = root.find("cascade_region")) {
    target.fast_region = name->parsed([&](const std::string& text) { return target.region(text); });
  }
  target.constant_region = target.fast_region == 0 && target.regions.size() > 1 ? 1 : 0;
  if (const auto value = root.find("step_cycles")) target.step_cycles = value->integer(0);
  if (const auto value = root.find("alignment")) target.alignment = value->bytes();
  target.capabilities = read_capabilities(root.find("capabilities"));
  validate(target);
  return target;
}

}  // namespace sluice::part_graph
