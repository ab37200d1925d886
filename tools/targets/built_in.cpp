#include "tools/targets/built_in.h"

#include <functional>

#include "sluice/cpu.h"
#include "sluice/ethos_u.h"
#include "sluice/generic_model.h"
#include "sluice/pointwise.h"
#include "sluice/targets.h"

namespace sluice {
namespace {

struct Entry : BuiltInTarget {
  std::function<Target()> make;
};

Target this_cpu() {
  const std::vector<pointwise::InstructionSet> sets = pointwise::instruction_sets();
  return cpu(sets.empty() ? Simd{.lanes = 4} : sets[0].simd);
}

std::vector<Entry> entries() {
  std::vector<Entry> list;
  for (const std::string_view name : ethos_u_accelerators()) {
    const bool u55 = name.starts_with("ethos-u55");
    list.push_back({{std::string(name), u55 ? "Arm Ethos-U55 NPU, shared SRAM, constants in flash"
                                            : "Arm Ethos-U65 NPU, shared SRAM, constants in DRAM"},
                    [name] { return ethos_u(name); }});
  }
  for (const int core : {4, 7, 55}) {
    const std::string number = std::to_string(core);
    list.push_back({{"cortex-m" + number, "Arm Cortex-M" + number + " microcontroller, constants in flash"},
                    [core] { return cortex_m(core); }});
  }
  list.push_back(
      {{"ascend", "An Ascend-style core: NC1HWC0 activations, FRACTAL_Z weights in DDR"}, ascend_style});
  list.push_back({{"cpu", "One core of this processor, with a cache as its fast region"}, this_cpu});
  return list;
}

}  // namespace

std::vector<BuiltInTarget> built_in_targets() {
  const std::vector<Entry> list = entries();
  return {list.begin(), list.end()};
}

std::optional<Target> built_in_target(std::string name) {
  for (char& letter : name) {
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  for (const Entry& entry : entries()) {
    if (entry.name == name) return entry.make();
  }
  return {};
}

std::string built_in_names() {
  std::string names;
  for (const Entry& entry : entries()) names.append(names.empty() ? "" : ", ").append(entry.name);
  return names;
}

}  // namespace sluice
