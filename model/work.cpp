#include "sluice/work.h"

#include <cmath>

namespace sluice {
namespace {

/// The caller's memory is taken to be as quick as the fast region.
const Region& region_of(RegionId id, const Target& target) {
  return target.regions[id == external_region ? target.fast_region : id];
}

double copy_cycles(double copies, double bytes, const Region& from, const Region& to) {
  return std::max(bytes / from.read_bandwidth + copies * static_cast<double>(from.read_latency),
                  bytes / to.write_bandwidth + copies * static_cast<double>(to.write_latency));
}

Cycles whole_cycles(double cycles) {
  return static_cast<Cycles>(std::ceil(std::min(cycles, static_cast<double>(max_part_cycles))));
}

}  // namespace

Cycles part_cycles(const Work& work, const Rates& rates, const Target& target) {
  const Region& fast = target.regions[target.fast_region];
  double fast_traffic = 0;
  double slow_traffic = 0;
  double first_copy = 0;
  double all_copies = 0;
  const auto add = [&](const OperandWork& operand, const Traffic& traffic, bool written) {
    const Region& home = region_of(operand.home, target);
    const Region& touched = operand.copies > 0 ? fast : home;
    double cycles =
        operand.bytes * traffic.passes / (written ? touched.write_bandwidth : touched.read_bandwidth);
    if (traffic.contiguous < touched.burst) {
      cycles *=
          static_cast<double>(touched.burst) / static_cast<double>(std::max<Bytes>(traffic.contiguous, 1));
    }
    (&touched == &fast ? fast_traffic : slow_traffic) += cycles;
    if (operand.copies == 0) return;
    const Region& from = written ? fast : home;
    const Region& to = written ? home : fast;
    first_copy += copy_cycles(1, operand.largest_copy, from, to);
    all_copies += copy_cycles(operand.copies, operand.copied_bytes, from, to);
  };
  for (int i = 0; i < work.inputs.size(); ++i) {
    add(work.inputs[i], i < rates.inputs.size() ? rates.inputs[i] : Traffic{0}, false);
  }
  add(work.output, rates.output, true);

  const double compute = work.elements * rates.cycles_per_element + work.steps * rates.cycles_per_step;
  if (!target.capabilities.prefetch) first_copy = all_copies;
  // With a port of its own, a slow region still has to share it between reads in place and copies.
  const double moving = target.separate_ports
                            ? std::max(fast_traffic, slow_traffic + all_copies - first_copy)
                            : std::max(fast_traffic + slow_traffic, all_copies - first_copy);
  return whole_cycles(first_copy + std::max(compute, moving));
}

Cycles write_back_cycles(Bytes bytes, const Target& target) {
  const Region& fast = target.regions[target.fast_region];
  return whole_cycles(copy_cycles(1, static_cast<double>(bytes), fast, fast));
}

}  // namespace sluice
