#pragma once

#include <map>
#include <string>
#include <vector>

namespace sluice {

inline constexpr std::string_view system_part = "System_Config.";
inline constexpr std::string_view mode_part = "Memory_Mode.";

/// The memories that an .ini file can name, as it spells them.
inline constexpr std::string_view vela_memories[] = {"Sram", "Dram", "OnChipFlash", "OffChipFlash"};

struct Setting {
  std::string value;
  std::string place;  ///< "board.ini: [Memory_Mode.Mine] arena_cache_size"
};

/// By key, spelled as in Vela's manual.
using Settings = std::map<std::string, Setting>;

/// The sections of some .ini files, on top of those that Vela ships.
class VelaSections {
 public:
  /// A later file adds to the sections of an earlier one. Throws InputError for an unknown section or key.
  explicit VelaSections(const std::vector<std::string>& paths);

  /// The names, without `part`, of those sections of the files that begin with it.
  std::vector<std::string> names_in_files(std::string_view part) const;

  /// A section's settings, with those that it inherits. Throws InputError if it does not exist.
  Settings resolve(std::string_view part, const std::string& name) const;

 private:
  using Sections = std::map<std::string, Settings>;

  static void parse(const std::string& text, const std::string& source, Sections& sections);

  Sections from_files_;
  Sections all_;
};

}  // namespace sluice
