#include "model/ethos_u/accelerator.h"

#include "sluice/error.h"
#include "sluice/ethos_u.h"

namespace sluice {
namespace npu {
namespace {

// Arm's figures, as published with Vela.
constexpr Accelerator accelerators[] = {
    {"ethos-u55-32", 1, 8, {1, 1, 4}, 14, {2, 4, 4, 4}, {3, 3, 6, 1, 2, 1, 1}, 1},
    {"ethos-u55-64", 1, 8, {1, 1, 8}, 14, {2, 4, 4, 8}, {1.5, 1.5, 3, 0.5, 1, 1, 1}, 4},
    {"ethos-u55-128", 1, 8, {1, 2, 8}, 20, {4, 8, 8, 12}, {1.25, 0.75, 1.5, 0.25, 0.5, 0.5, 1}, 4},
    {"ethos-u55-256", 1, 8, {2, 2, 8}, 44, {8, 16, 16, 20}, {1.125, 0.375, 0.75, 0.125, 0.25, 0.25, 1}, 4},
    {"ethos-u65-256", 1, 16, {2, 2, 8}, 44, {8, 16, 16, 20}, {1.125, 0.375, 0.75, 0.125, 0.25, 0.25, 1}, 4},
    {"ethos-u65-512",
     2,
     16,
     {2, 2, 8},
     44,
     {8, 16, 16, 20},
     {0.5625, 0.1875, 0.375, 0.0625, 0.125, 0.125, 0.5},
     4},
};

}  // namespace

const Accelerator& find_accelerator(std::string_view name) {
  std::string valid;
  for (const Accelerator& accelerator : accelerators) {
    if (accelerator.name == name) return accelerator;
    valid.append(valid.empty() ? "" : ", ").append(accelerator.name);
  }
  throw InputError("unknown accelerator '", name, "'; the valid ones are ", valid);
}

}  // namespace npu

std::vector<std::string_view> ethos_u_accelerators() {
  std::vector<std::string_view> names;
  for (const npu::Accelerator& accelerator : npu::accelerators) names.push_back(accelerator.name);
  return names;
}

Target ethos_u(std::string_view accelerator) {
  Target target;
  target.name = accelerator;
  target.cost_model = std::make_shared<EthosUModel>(accelerator);
  if (accelerator.starts_with("ethos-u55")) {
    target.regions = {{"sram", unlimited, 8, 8, 32, 32, 32}, {"flash", unlimited, 1, 1, 64, 0, 128}};
    target.clock_hz = 500e6;
  } else {
    target.regions = {{"sram", unlimited, 16, 16, 32, 32, 32},
                      {"dram", unlimited, 3.75, 3.75, 500, 250, 128}};
    target.clock_hz = 1e9;
  }
  target.constant_region = 1;
  target.alignment = 16;
  target.buffer_channels = npu::brick;
  target.separate_ports = true;
  return target;
}

Target ethos_u55(int macs) { return ethos_u("ethos-u55-" + std::to_string(macs)); }
Target ethos_u65(int macs) { return ethos_u("ethos-u65-" + std::to_string(macs)); }

}  // namespace sluice
