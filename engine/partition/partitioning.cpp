#include "sluice/partitioning.h"

#include "sluice/work.h"

namespace sluice {

Cycles Partitioning::cycles() const {
  Cycles sum = 0;
  for (const Partition& partition : partitions) sum = add_cycles(sum, partition.cycles());
  return sum;
}

Cycles Partitioning::interval() const { return std::ranges::max(devices(), {}, &DeviceUse::cycles).cycles; }

std::vector<DeviceUse> Partitioning::devices() const {
  std::vector<DeviceUse> uses(system->device_backends().size());
  for (const Partition& partition : partitions) {
    const auto hosts = partition.replicated ? std::span(uses) : std::span(uses).subspan(partition.device, 1);
    for (DeviceUse& use : hosts) {
      use.memory += partition.footprint.total(system->contexts);
      use.arena = std::max(use.arena, partition.schedule.arena());
      use.cycles = add_cycles(use.cycles, ceil_div(partition.cycles(), std::ssize(hosts)));
      use.parts += static_cast<int>(partition.parts.size());
    }
  }
  return uses;
}

Bytes Partitioning::handover() const {
  const int count = static_cast<int>(partitions.size());
  // Gap i is the one before partition i.
  std::vector<Range> gaps(graph->tensors.size());
  for (int index = 0; index < count; ++index) {
    const Partition& partition = partitions[index];
    for (const TensorId id : partition.schedule.graph->inputs) gaps[partition.tensors[id]].end = index + 1;
    for (const TensorId id : partition.schedule.graph->outputs) gaps[partition.tensors[id]].begin = index + 1;
  }
  for (const TensorId id : graph->outputs) gaps[id].end = count;
  const FootprintTally tally(*graph);
  std::vector<Bytes> changes(count + 1);
  for (TensorId id = 0; id < gaps.size(); ++id) {
    const Tensor& tensor = graph->tensors[id];
    if (tensor.kept) gaps[id].end = count;
    if (tensor.role != Role::activation || tensor.external || gaps[id].empty()) continue;
    changes[gaps[id].begin] += tally.bytes(id);
    changes[gaps[id].end] -= tally.bytes(id);
  }
  Bytes waiting = changes[0];
  Bytes most = 0;
  for (int gap = 1; gap < count; ++gap) most = std::max(most, waiting += changes[gap]);
  return most;
}

}  // namespace sluice
