#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "sluice/cpu.h"
#include "sluice/ethos_u.h"
#include "sluice/generic_model.h"
#include "sluice/targets.h"
#include "tools/targets/built_in.h"

namespace sluice {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::int64_t large = std::int64_t{1} << 30;

constexpr std::pair<const char*, bool Capabilities::*> capability_keys[] = {
    {"rolling_buffers", &Capabilities::rolling_buffers},
    {"copies", &Capabilities::copies},
    {"prefetch", &Capabilities::prefetch},
    {"reorder", &Capabilities::reorder},
    {"views", &Capabilities::views},
    {"in_place", &Capabilities::in_place},
    {"overwrite", &Capabilities::overwrite},
    {"streamed_reductions", &Capabilities::streamed_reductions},
};

Target read_built_in(const JsonValue& name) {
  std::optional<Target> target = built_in_target(name.text());
  if (!target) name.reject("unknown target '", name.text(), "'; the valid ones are ", built_in_names());
  return *target;
}

/// A misspelt name would add a region that nothing uses, and leave the one that was meant as it is.
void check_new_name(const JsonValue& value, const Target& target) {
  const std::string name = boost::trim_copy(value.text());
  if (name.empty()) value.reject("a region needs a name");
  for (const Region& region : target.regions) {
    if (boost::iequals(region.name, name)) value.reject("spell it \"", region.name, "\" to mean that region");
  }
}

/// A region with the name of one of the base's changes that one. Others are added.
void read_regions(const JsonValue& value, Target& target) {
  std::vector<std::string> seen;
  for (const JsonValue& item : value.items()) {
    const std::string& name = item["name"].text();
    if (std::count(seen.begin(), seen.end(), name) > 0) item.reject("two regions are called '", name, "'");
    seen.push_back(name);
    const auto known = std::find_if(target.regions.begin(), target.regions.end(),
                                    [&](const Region& region) { return region.name == name; });
    if (known != target.regions.end()) {
      read_region(item, *known);
      continue;
    }
    check_new_name(item["name"], target);
    const auto bandwidth = item.find(item.find("bandwidth") ? "bandwidth" : "read_bandwidth");
    if (!bandwidth) item.reject("a new region needs a \"bandwidth\", in bytes a cycle");
    read_region(item,
                target.regions.emplace_back(Region{.name = name, .write_bandwidth = bandwidth->rate()}));
    item.within([&] { validate(target); });  // At once, since it bounds their number.
  }
  if (target.regions.empty()) value.reject("a target needs a region");
}

std::vector<Kernel> read_kernels(const JsonValue& value) {
  std::vector<Kernel> kernels;
  for (const JsonValue& item : value.items()) {
    item.allow_keys({"operator", "name", "dynamic", "cycle_factor"});
    Kernel& kernel = kernels.emplace_back(Kernel{item["operator"].text(), item["name"].text()});
    if (const auto dynamic = item.find("dynamic")) kernel.dynamic = dynamic->boolean();
    if (const auto factor = item.find("cycle_factor")) kernel.cycle_factor = factor->rate();
  }
  return kernels;
}

std::shared_ptr<const CostModel> read_generic_model(const JsonValue& value, const CostModel& base) {
  value.allow_keys({"model", "macs_per_cycle", "float_macs_per_cycle", "depthwise_macs_per_cycle",
                    "elements_per_cycle", "quantum"});
  Throughput throughput;
  if (const auto* generic = dynamic_cast<const GenericModel*>(&base)) {
    throughput = generic->throughput();
  } else {
    const double macs = value["macs_per_cycle"].rate();
    throughput = {macs, macs, macs, macs};
  }
  if (const auto macs = value.find("macs_per_cycle")) throughput.macs_per_cycle = macs->rate();
  if (const auto macs = value.find("float_macs_per_cycle")) throughput.float_macs_per_cycle = macs->rate();
  if (const auto macs = value.find("depthwise_macs_per_cycle"))
    throughput.depthwise_macs_per_cycle = macs->rate();
  if (const auto elements = value.find("elements_per_cycle"))
    throughput.elements_per_cycle = elements->rate();
  if (const auto quantum = value.find("quantum")) {
    throughput.quantum.clear();
    for (const JsonValue& size : quantum->is_array() ? quantum->items() : std::vector{*quantum}) {
      if (throughput.quantum.size() == max_rank) quantum->reject("it has more than ", max_rank, " axes");
      throughput.quantum.push_back(size.integer(1, 65536));
    }
  }
  return std::make_shared<GenericModel>(throughput);
}

std::shared_ptr<const CostModel> read_cpu_model(const JsonValue& value, const CpuModel* base) {
  value.allow_keys({"model", "lanes", "registers", "vnni"});
  Simd simd = base != nullptr ? base->simd() : Simd{};
  if (const auto lanes = value.find("lanes")) simd.lanes = static_cast<int>(lanes->integer(4, 16));
  if (const auto count = value.find("registers")) simd.registers = static_cast<int>(count->integer(16, 32));
  if (const auto vnni = value.find("vnni")) simd.vnni = vnni->boolean();
  return value.within([&] { return std::make_shared<CpuModel>(simd); });
}

std::shared_ptr<const CostModel> read_cost_model(const JsonValue& value, const CostModel& base) {
  enum { generic, ethos_u, cpu, block_tables };
  const auto model = value.find("model");
  const auto* core = dynamic_cast<const CpuModel*>(&base);
  const int otherwise = core != nullptr ? cpu : generic;
  switch (model ? model->one_of({"generic", "ethos-u", "cpu", "block-tables"}) : otherwise) {
    case cpu:
      return read_cpu_model(value, core);
    case ethos_u:
      value.allow_keys({"model", "accelerator"});
      return value["accelerator"].parsed(
          [](const std::string& name) { return std::make_shared<EthosUModel>(name); });
    case block_tables:
      value.allow_keys({"model"});
      return std::make_shared<BlockTableModel>();
    default:
      return read_generic_model(value, base);
  }
}

Json cost_model_json(const CostModel* model) {
  if (const auto* generic = dynamic_cast<const GenericModel*>(model)) {
    const Throughput& throughput = generic->throughput();
    return {{"model", "generic"},
            {"macs_per_cycle", throughput.macs_per_cycle},
            {"float_macs_per_cycle", throughput.float_macs_per_cycle},
            {"depthwise_macs_per_cycle", throughput.depthwise_macs_per_cycle},
            {"elements_per_cycle", throughput.elements_per_cycle},
            {"quantum", std::vector(throughput.quantum.begin(), throughput.quantum.end())}};
  }
  if (const auto* npu = dynamic_cast<const EthosUModel*>(model)) {
    return {{"model", "ethos-u"}, {"accelerator", npu->accelerator()}};
  }
  if (const auto* core = dynamic_cast<const CpuModel*>(model)) {
    const Simd& simd = core->simd();
    return {{"model", "cpu"}, {"lanes", simd.lanes}, {"registers", simd.registers}, {"vnni", simd.vnni}};
  }
  if (dynamic_cast<const BlockTableModel*>(model) != nullptr) return {{"model", "block-tables"}};
  throw Error("a target file cannot describe the host's own cost model");
}

Json region_json(const Region& region) {
  Json json{{"name", region.name}};
  if (region.size != unlimited) json["size"] = region.size;
  json["read_bandwidth"] = region.read_bandwidth;
  json["write_bandwidth"] = region.write_bandwidth;
  json["read_latency"] = region.read_latency;
  json["write_latency"] = region.write_latency;
  json["burst_length"] = region.burst;
  return json;
}

}  // namespace

void read_region(const JsonValue& value, Region& region) {
  value.allow_keys({"name", "size", "bandwidth", "read_bandwidth", "write_bandwidth", "read_latency",
                    "write_latency", "burst_length"});
  if (const auto size = value.find("size")) region.size = size->bytes();
  if (const auto both = value.find("bandwidth"))
    region.read_bandwidth = region.write_bandwidth = both->rate();
  if (const auto read = value.find("read_bandwidth")) region.read_bandwidth = read->rate();
  if (const auto write = value.find("write_bandwidth")) region.write_bandwidth = write->rate();
  if (const auto read = value.find("read_latency")) region.read_latency = read->integer(0, large);
  if (const auto write = value.find("write_latency")) region.write_latency = write->integer(0, large);
  if (const auto burst = value.find("burst_length")) region.burst = burst->integer(1, large);
}

void read_capabilities(const JsonValue& value, Capabilities& capabilities) {
  std::string valid;
  for (const auto& [key, member] : capability_keys) valid.append(valid.empty() ? "" : ", ").append(key);
  for (const auto& member : value.members()) {
    const auto* known = std::find_if(std::begin(capability_keys), std::end(capability_keys),
                                     [&](const auto& entry) { return entry.first == member.first; });
    if (known == std::end(capability_keys)) member.second.reject("unknown key; the valid ones are ", valid);
    capabilities.*known->second = member.second.boolean();
  }
}

Target read_target(const JsonValue& value) {
  if (value.is_text()) return read_built_in(value);
  value.allow_keys({"name", "base", "regions", "fast_region", "constant_region", "spill_region", "compute",
                    "clock_hz", "alignment", "buffer_channels", "step_cycles", "separate_ports",
                    "activation_layout", "weight_layout", "kernels", "capabilities"});
  const auto base = value.find("base");
  Target target = base ? read_built_in(*base) : Target{};
  if (const auto name = value.find("name")) target.name = name->text();
  if (!base || value.find("regions")) read_regions(value["regions"], target);
  if (!base || value.find("compute"))
    target.cost_model = read_cost_model(value["compute"], *target.cost_model);
  if (!base) target.constant_region = static_cast<RegionId>(target.regions.size()) - 1;

  const auto region = [&](const JsonValue& name) {
    return name.parsed([&](const std::string& text) { return target.region(text); });
  };
  if (const auto name = value.find("fast_region")) target.fast_region = region(*name);
  if (const auto name = value.find("constant_region")) target.constant_region = region(*name);
  if (const auto name = value.find("spill_region")) target.spill_region = region(*name);
  if (const auto clock = value.find("clock_hz")) target.clock_hz = clock->rate();
  if (const auto bytes = value.find("alignment")) target.alignment = bytes->integer(1, large);
  if (const auto channels = value.find("buffer_channels"))
    target.buffer_channels = channels->integer(1, 1024);
  if (const auto cycles = value.find("step_cycles")) target.step_cycles = cycles->integer(0, large);
  if (const auto separate = value.find("separate_ports")) target.separate_ports = separate->boolean();
  if (const auto layout = value.find("activation_layout"))
    target.activation_layout = layout->parsed(layout_named);
  if (const auto layout = value.find("weight_layout")) target.weight_layout = layout->parsed(layout_named);
  if (const auto kernels = value.find("kernels")) target.kernels = read_kernels(*kernels);
  if (const auto capabilities = value.find("capabilities"))
    read_capabilities(*capabilities, target.capabilities);
  value.within([&] { validate(target); });
  return target;
}

std::string target_json(const Target& target) {
  Json json{{"name", target.name}};
  for (const Region& region : target.regions) json["regions"].push_back(region_json(region));
  json["fast_region"] = target.regions[target.fast_region].name;
  json["constant_region"] = target.regions[target.constant_region].name;
  if (target.spill_region) json["spill_region"] = target.regions[*target.spill_region].name;
  json["compute"] = cost_model_json(target.cost_model.get());
  if (target.clock_hz > 0) json["clock_hz"] = target.clock_hz;
  json["alignment"] = target.alignment;
  json["buffer_channels"] = target.buffer_channels;
  json["step_cycles"] = target.step_cycles;
  json["separate_ports"] = target.separate_ports;
  if (!target.activation_layout.plain()) json["activation_layout"] = to_string(target.activation_layout);
  if (!target.weight_layout.plain()) json["weight_layout"] = to_string(target.weight_layout);
  for (const Kernel& kernel : target.kernels) {
    json["kernels"].push_back({{"operator", kernel.operation},
                               {"name", kernel.name},
                               {"dynamic", kernel.dynamic},
                               {"cycle_factor", kernel.cycle_factor}});
  }
  for (const auto& [key, member] : capability_keys) json["capabilities"][key] = target.capabilities.*member;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sluice
