#include "engine/search/least_cycles.h"

namespace sluice::detail {
namespace {

/// The axes of the space that the input follows.
unsigned followed_axes(const Part& part, int input) {
  unsigned axes = 0;
  if (!part.stripeable()) return axes;
  for (const AxisMap& map : part.propagators[input]) axes |= map.axis == AxisMap::whole ? 0 : 1U << map.axis;
  return axes;
}

}  // namespace

bool gapless(const Part& part, int input) {
  if (!part.stripeable()) return true;
  unsigned seen = 0;
  for (const AxisMap& map : part.propagators[input]) {
    if (map.axis == AxisMap::whole) continue;
    if (map.last - map.first + map.divisor < map.scale || (seen >> map.axis & 1) != 0) return false;
    seen |= 1U << map.axis;
  }
  return true;
}

LeastCycles::LeastCycles(const PartModel& model, const PerOperand<RegionId>& regions, bool spills) {
  const Target& target = model.target;
  Rates rates = model.cost->least_rates();
  for (Traffic& traffic : rates.inputs) traffic = {traffic.passes};
  rates.output = {rates.output.passes};
  const StageWork whole(model, {});
  compute_ = compute_cycles(0, whole.elements(), rates);
  cycles_per_step_ = rates.cycles_per_step;

  double fast_traffic = 0;
  const auto least_traffic = [&](bool stays, auto load_in) {
    double least = load_in(target.fast_region).fast_traffic;
    if (stays) {
      fast_traffic += least;
      return least;
    }
    // It may be in a region that is quicker than the fast one, so take the best of all.
    for (RegionId region = 0; region < target.regions.size(); ++region) {
      const Load load = load_in(region);
      least = std::min(least, load.fast_traffic + load.slow_traffic);
    }
    return least;
  };
  const PerOperand<RegionId> outputs(model.part.outputs.size(), target.fast_region);
  const double written = whole.outputs({outputs.data(), outputs.size()}).work.bytes;
  double traffic = least_traffic(!spills, [&](RegionId region) {
    return output_load({region, written}, rates, target);
  });
  double fetching = 0;
  for (int i = 0; i < regions.size(); ++i) {
    if (!gapless(model.part, i)) continue;
    const double bytes = whole.input(i, regions[i], Access::in_place).work.bytes;
    traffic += least_traffic(!spills && regions[i] == target.fast_region, [&](RegionId region) {
      return input_load({region, bytes}, rates, i, target);
    });
    if (regions[i] == target.fast_region) continue;
    const double copying = input_load({regions[i], bytes, 1, bytes, bytes}, rates, i, target).all_copies;
    const Load in_place = input_load({regions[i], bytes}, rates, i, target);
    const double reading = regions[i] == external_region ? copying : in_place.slow_traffic;
    if (std::min(copying, reading) <= fetching) continue;
    fetching = std::min(copying, reading);
    weight_axes_ = followed_axes(model.part, i);
    weight_reading_ = regions[i] == external_region ? std::numeric_limits<double>::infinity() : reading;
    weight_copying_ = copying;
  }
  // With separate ports, regions share the traffic.
  moving_ = target.separate_ports ? std::max(traffic / 2, fast_traffic) : traffic;
  anywhere_ = std::max({compute_ + cycles_per_step_, moving_, fetching});
}

}  // namespace sluice::detail
