#include "sluice/work.h"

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
  if (!(cycles < static_cast<double>(max_part_cycles))) return max_part_cycles;
  const auto whole = static_cast<Cycles>(std::max(cycles, 0.0));
  return whole + (static_cast<double>(whole) < cycles);
}

Load operand_load(const OperandWork& operand, const Traffic& traffic, bool written, const Target& target) {
  const Region& fast = target.regions[target.fast_region];
  const Region& home = region_of(operand.home, target);
  const Region& touched = operand.copies > 0 ? fast : home;
  double cycles =
      operand.bytes * traffic.passes / (written ? touched.write_bandwidth : touched.read_bandwidth);
  if (traffic.contiguous < touched.burst) {
    cycles *=
        static_cast<double>(touched.burst) / static_cast<double>(std::max<Bytes>(traffic.contiguous, 1));
  }
  Load load;
  (&touched == &fast ? load.fast_traffic : load.slow_traffic) = cycles;
  if (operand.copies > 0) {
    const Region& from = written ? fast : home;
    const Region& to = written ? home : fast;
    load.first_copy = copy_cycles(1, operand.largest_copy, from, to);
    load.all_copies = copy_cycles(operand.copies, operand.copied_bytes, from, to);
  }
  return load;
}

}  // namespace

Load input_load(const OperandWork& operand, const Rates& rates, int input, const Target& target) {
  return operand_load(operand, input < rates.inputs.size() ? rates.inputs[input] : Traffic{0}, false, target);
}

Load output_load(const OperandWork& operand, const Rates& rates, const Target& target) {
  return operand_load(operand, rates.output, true, target);
}

Cycles part_cycles(double compute, const Load& load, const Target& target) {
  const double exposed = target.capabilities.prefetch ? load.first_copy : load.all_copies;
  const double hidden = load.all_copies - exposed;
  // With a port of its own, a slow region still has to share it between reads in place and copies.
  const double moving = target.separate_ports ? std::max(load.fast_traffic, load.slow_traffic + hidden)
                                              : std::max(load.fast_traffic + load.slow_traffic, hidden);
  return whole_cycles(exposed + std::max(compute, moving));
}

Cycles part_cycles(const Work& work, const Rates& rates, const Target& target) {
  Load load = output_load(work.output, rates, target);
  for (int i = 0; i < work.inputs.size(); ++i) load = load + input_load(work.inputs[i], rates, i, target);
  return part_cycles(compute_cycles(work.steps, work.elements, rates), load, target);
}

Cycles write_back_cycles(Bytes bytes, const Target& target) {
  const Region& fast = target.regions[target.fast_region];
  return whole_cycles(copy_cycles(1, static_cast<double>(bytes), fast, fast));
}

}  // namespace sluice
