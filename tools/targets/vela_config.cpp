#include "tools/targets/vela_config.h"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <span>

#include "sluice/ethos_u.h"
#include "sluice/sizes.h"
#include "tools/targets/vela_sections.h"

namespace sluice {
namespace {

constexpr int sram = 0;
constexpr int dram = 1;
constexpr int on_chip_flash = 2;

/// The region for each of `vela_memories`. Both kinds of flash share a name, so that a graph can name either.
constexpr const char* region_names[] = {"sram", "dram", "flash", "flash"};

double number(const Settings& settings, const std::string& key, double otherwise, double low, double high) {
  const auto found = settings.find(key);
  if (found == settings.end()) return otherwise;
  const auto& [text, place] = found->second;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !(value >= low && value <= high)) {
    throw InputError(place, ": expected a number from ", low, " to ", high, ", found '", text, "'");
  }
  return value;
}

/// The position of the key's value among `names`. The first is the default.
int choice(const Settings& settings, const std::string& key, std::span<const std::string_view> names) {
  const auto found = settings.find(key);
  if (found == settings.end()) return 0;
  const auto& [text, place] = found->second;
  for (int i = 0; i < names.size(); ++i) {
    if (boost::iequals(names[i], text)) return i;
  }
  throw InputError(place, ": unknown value '", text, "'; the valid ones are ",
                   boost::join(std::vector<std::string>(names.begin(), names.end()), ", "));
}

Region region(const Settings& system, int memory, int port_bytes) {
  const auto property = [&](const char* name, double otherwise, double low) {
    return number(system, std::string(vela_memories[memory]) + name, otherwise, low, 1e6);
  };
  const double bandwidth =
      port_bytes * std::max(property("_ports_used", 1, 0), 1.0) * property("_clock_scale", 1, 1e-6);
  return {region_names[memory],
          unlimited,
          bandwidth,
          bandwidth,
          static_cast<Cycles>(property("_read_latency", 0, 0)),
          static_cast<Cycles>(property("_write_latency", 0, 0)),
          static_cast<Bytes>(property("_burst_length", 1, 1))};
}

Bytes arena_cache_size(const Settings& mode) {
  const auto found = mode.find("arena_cache_size");
  if (found == mode.end()) return unlimited;
  try {
    return parse_size(found->second.value);
  } catch (const InputError& error) {
    throw InputError(found->second.place, ": ", error.what());
  }
}

/// The section that was asked for, else the files' only one, else the default.
std::string section_name(const VelaSections& sections, std::string_view part, const std::string& asked,
                         const char* option, const char* otherwise) {
  if (!asked.empty()) return asked;
  const std::vector<std::string> names = sections.names_in_files(part);
  if (names.size() > 1) throw InputError("choose with ", option, " among ", boost::join(names, ", "));
  return names.empty() ? otherwise : names[0];
}

}  // namespace

void apply_vela_config(const TargetRequest& request, Target& target) {
  const auto* model = dynamic_cast<const EthosUModel*>(target.cost_model.get());
  if (model == nullptr) {
    throw InputError("--config, --system-config and --memory-mode need an Ethos-U target, not '", target.name,
                     "'");
  }
  const bool u55 = model->accelerator().starts_with("ethos-u55");
  const VelaSections sections(request.config);
  const std::string system_name =
      section_name(sections, system_part, request.system_config, "--system-config",
                   u55 ? "Ethos_U55_High_End_Embedded" : "Ethos_U65_High_End");
  const std::string mode_name =
      section_name(sections, mode_part, request.memory_mode, "--memory-mode", "Shared_Sram");
  const Settings system = sections.resolve(system_part, system_name);
  const Settings mode = sections.resolve(mode_part, mode_name);

  const auto memory_of = [&](const char* area) {
    constexpr std::string_view ports[] = {"Axi0", "Axi1"};
    return choice(system, choice(mode, area, ports) == 0 ? "axi0_port" : "axi1_port", vela_memories);
  };
  const int constants = memory_of("const_mem_area");
  const int arena = memory_of("arena_mem_area");
  const auto require = [&](bool holds, const char* area, const char* kinds) {
    if (holds) return;
    throw InputError("memory mode ", mode_name, " puts ", area, " in the ", vela_memories[memory_of(area)],
                     " of ", system_name, ", but it must be in ", kinds);
  };
  require(memory_of("cache_mem_area") == sram, "cache_mem_area", "Sram");
  require(arena == sram || arena == dram, "arena_mem_area", "Sram or Dram");

  target.clock_hz = number(system, "core_clock", 0, 0, 1e12);
  target.regions = {region(system, sram, model->port_bytes()),
                    region(system, constants, model->port_bytes())};
  target.regions[0].size = arena_cache_size(mode);
  // Constants in SRAM lie outside the arena, so like Vela this calls their share of it flash.
  if (constants == sram) target.regions[1].name = region_names[on_chip_flash];
  target.fast_region = 0;
  target.constant_region = 1;
  target.spill_region.reset();
  if (arena == dram) {
    if (constants != dram) target.regions.push_back(region(system, dram, model->port_bytes()));
    target.spill_region = target.region(region_names[dram]);
  }
}

}  // namespace sluice
