#include "tools/targets/vela_sections.h"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/ini_parser.hpp>
#include <set>

#include "sluice/files.h"
#include "tools/targets/vela_config.h"

namespace sluice {
namespace {

/// What Vela's users call the file that it ships.
constexpr std::string_view shipped_file = "Arm/vela.ini";

/// The figures of its Ethos-U55 and U65 systems, and its memory modes.
constexpr const char* shipped_sections = R"(
[System_Config.Ethos_U55_High_End_Embedded]
core_clock = 500e6
axi0_port = Sram
axi1_port = OffChipFlash
Sram_burst_length = 32
Sram_read_latency = 32
Sram_write_latency = 32
OffChipFlash_clock_scale = 0.125
OffChipFlash_burst_length = 128
OffChipFlash_read_latency = 64

[System_Config.Ethos_U55_Deep_Embedded]
inherit = System_Config.Ethos_U65_Embedded
core_clock = 200e6

[System_Config.Ethos_U65_Embedded]
inherit = System_Config.Ethos_U55_High_End_Embedded
OffChipFlash_clock_scale = 0.0625

[System_Config.Ethos_U65_Mid_End]
inherit = System_Config.Ethos_U55_High_End_Embedded
axi1_port = Dram
Dram_clock_scale = 0.46875
Dram_burst_length = 128
Dram_read_latency = 500
Dram_write_latency = 250

[System_Config.Ethos_U65_High_End]
inherit = System_Config.Ethos_U65_Mid_End
core_clock = 1e9
Dram_clock_scale = 0.234375

[System_Config.Ethos_U65_Client_Server]
inherit = System_Config.Ethos_U65_High_End
Dram_clock_scale = 0.75

[Memory_Mode.Sram_Only]
const_mem_area = Axi0

[Memory_Mode.Shared_Sram]
const_mem_area = Axi1

[Memory_Mode.Dedicated_Sram]
const_mem_area = Axi1
arena_mem_area = Axi1

[Memory_Mode.Dedicated_Sram_256KB]
inherit = Memory_Mode.Dedicated_Sram
arena_cache_size = 262144

[Memory_Mode.Dedicated_Sram_384KB]
inherit = Memory_Mode.Dedicated_Sram
arena_cache_size = 393216

[Memory_Mode.Dedicated_Sram_512KB]
inherit = Memory_Mode.Dedicated_Sram
arena_cache_size = 524288
)";

std::vector<std::string> keys_of(const std::string& section) {
  if (section.starts_with(mode_part)) {
    return {"inherit", "const_mem_area", "arena_mem_area", "cache_mem_area", "arena_cache_size"};
  }
  std::vector<std::string> keys{"inherit", "core_clock", "axi0_port", "axi1_port"};
  for (const std::string_view memory : vela_memories) {
    for (const char* property : {"_clock_scale", "_ports_used", "_burst_length", "_read_latency",
                                 "_write_latency", "_max_reads", "_max_writes"}) {
      keys.push_back(std::string(memory) + property);
    }
  }
  return keys;
}

/// Vela's files are Python's dialect, in which a colon can stand for the equals sign. People also put
/// comments after values.
std::string plain_dialect(std::string text) {
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  std::string plain;
  for (std::string line; std::getline(lines, line); plain += line + '\n') {
    line.resize(std::min(line.find_first_of(";#"), line.size()));
    if (const auto sign = line.find_first_of("[=:"); sign != std::string::npos && line[sign] == ':') {
      line[sign] = '=';
    }
  }
  return plain;
}

template <class Sections>
std::vector<std::string> names_of(const Sections& sections, std::string_view part) {
  std::vector<std::string> names;
  for (const auto& [name, settings] : sections) {
    if (name.starts_with(part)) names.push_back(name.substr(part.size()));
  }
  return names;
}

}  // namespace

void VelaSections::parse(const std::string& text, const std::string& source, Sections& sections) {
  boost::property_tree::ptree tree;
  try {
    std::istringstream stream(plain_dialect(text));
    boost::property_tree::read_ini(stream, tree);
  } catch (const boost::property_tree::ini_parser_error& error) {
    throw InputError(source, ": line ", error.line(), ": ", error.message());
  }
  if (tree.empty()) throw InputError(source, ": it has no settings");
  for (const auto& [section, entries] : tree) {
    if (entries.empty()) throw InputError(source, ": '", section, "' comes before any section");
    if (!section.starts_with(system_part) && !section.starts_with(mode_part)) {
      throw InputError(source, ": unknown section [", section, "]; the valid ones are [", system_part,
                       "NAME] and [", mode_part, "NAME]");
    }
    const std::vector<std::string> keys = keys_of(section);
    for (const auto& entry : entries) {
      const auto key = std::find_if(keys.begin(), keys.end(), [&](const std::string& valid) {
        return boost::iequals(valid, entry.first);
      });
      const std::string place = source + ": [" + section + "] " + entry.first;
      if (key == keys.end())
        throw InputError(place, ": unknown key; the valid ones are ", boost::join(keys, ", "));
      sections[section][*key] = {entry.second.data(), place};
    }
  }
}

VelaSections::VelaSections(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (std::error_code ignored; path == shipped_file && !std::filesystem::exists(path, ignored)) continue;
    parse(read_text_file(path, max_config_bytes), path, from_files_);
  }
  // Shipped sections are resolved first, so that replacing one leaves those that inherit from it alone.
  parse(shipped_sections, std::string(shipped_file), all_);
  Sections merged = from_files_;
  for (const auto& [name, settings] : all_) merged.emplace(name, resolve("", name));
  all_ = std::move(merged);
}

std::vector<std::string> VelaSections::names_in_files(std::string_view part) const {
  return names_of(from_files_, part);
}

Settings VelaSections::resolve(std::string_view part, const std::string& name) const {
  auto section = all_.find(std::string(part) + name);
  if (section == all_.end()) {
    throw InputError("there is no section [", part, name, "]; the valid names are ",
                     boost::join(names_of(all_, part), ", "));
  }
  Settings settings;
  std::set<std::string> seen;
  while (true) {
    settings.insert(section->second.begin(), section->second.end());
    const auto inherit = settings.extract("inherit");
    if (!inherit) return settings;
    const auto& [parent, place] = inherit.mapped();
    seen.insert(section->first);
    if (seen.contains(parent)) throw InputError(place, ": [", parent, "] inherits from itself");
    section = all_.find(parent);
    if (section == all_.end() || !parent.starts_with(part)) {
      throw InputError(place, ": '", parent, "' is not a section of its kind; the valid ones are ", part,
                       boost::join(names_of(all_, part), ", " + std::string(part)));
    }
  }
}

}  // namespace sluice
