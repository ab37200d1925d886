#include "sluice/target.h"

#include "sluice/error.h"

namespace sluice {

RegionId Target::region(std::string_view wanted) const {
  const auto found = std::ranges::find(regions, wanted, &Region::name);
  if (found != regions.end()) return static_cast<RegionId>(found - regions.begin());
  std::string valid;
  for (const Region& region : regions) valid.append(valid.empty() ? "" : ", ").append(region.name);
  throw InputError("target '", name, "' has no region '", wanted, "'; it has ", valid);
}

void validate(const Target& target) {
  const auto require = [&](bool holds, const auto&... what) {
    if (!holds) throw InputError("target '", target.name, "': ", what...);
  };
  const auto exists = [&](RegionId id) { return id >= 0 && id < std::ssize(target.regions); };
  constexpr std::int64_t large = std::int64_t{1} << 30;
  constexpr int max_regions = 64;  // They are found by name, one after another.
  require(target.regions.size() <= max_regions, "it has more than ", max_regions, " regions");
  require(exists(target.fast_region), "the fast region does not exist");
  require(exists(target.constant_region), "the constant region does not exist");
  require(!target.spill_region || (exists(*target.spill_region) && target.spill_region != target.fast_region),
          "the spill region must exist and differ from the fast region");
  require(target.alignment >= 1 && target.alignment <= large, "alignment must be from 1 to ", large);
  require(target.buffer_channels >= 1 && target.buffer_channels <= 1024,
          "buffer_channels must be from 1 to 1024");
  require(target.step_cycles >= 0 && target.step_cycles <= large, "step_cycles must be from 0 to ", large);
  require(target.cost_model != nullptr, "it has no cost model");
  for (const Kernel& kernel : target.kernels) {
    require(kernel.cycle_factor > 0 && kernel.cycle_factor <= 1e12, "kernel '", kernel.name,
            "' needs a positive cycle factor");
  }
  for (RegionId id = 0; id < target.regions.size(); ++id) {
    const Region& region = target.regions[id];
    require(target.region(region.name) == id, "two regions are called '", region.name, "'");
    require(region.size >= 0, "region '", region.name, "' has a negative size");
    require(region.read_bandwidth > 0 && region.write_bandwidth > 0, "region '", region.name,
            "' needs positive bandwidths");
    require(region.read_latency >= 0 && region.write_latency >= 0, "region '", region.name,
            "' has a negative latency");
    require(region.burst >= 1, "region '", region.name, "' needs a positive burst");
  }
}

Homes homes(const Tensor& tensor, const Target& target) {
  if (tensor.external) return {external_region};
  if (tensor.homes.empty()) {
    if (tensor.role == Role::constant) return {target.constant_region};
    return {target.fast_region, tensor.role == Role::activation ? target.spill_region : std::nullopt};
  }
  bool fast = false;
  std::optional<RegionId> slow;
  for (const std::string& name : tensor.homes) {
    const RegionId id = target.region(name);
    fast |= id == target.fast_region;
    if (id != target.fast_region && !slow) slow = id;
  }
  // A constant that may stay outside does: a plan copies it in where that pays.
  if (slow && (!fast || tensor.role == Role::constant)) return {*slow};
  return {target.fast_region, tensor.role == Role::activation ? slow : std::nullopt};
}

}  // namespace sluice
