#include "engine/partition/likeness.h"
#include "engine/partition/names.h"
#include "sluice/cover.h"
#include "sluice/error.h"
#include "sluice/partitioning.h"
#include "sluice/storage.h"
#include "sluice/verify.h"

namespace sluice {
namespace {

template <class... Pieces>
void require(bool holds, const Pieces&... pieces) {
  if (!holds) throw ScheduleError(pieces...);
}

class Checker {
 public:
  explicit Checker(const Partitioning& whole)
      : whole_(whole),
        graph_(*whole.graph),
        system_(*whole.system),
        owners_(system_.device_backends()),
        flow_(graph_),
        subgraphs_(graph_),
        tally_(graph_),
        done_(graph_.parts.size()) {}

  void check(const Partition& partition) {
    require(partition.device >= 0 && partition.device < owners_.size() &&
                owners_[partition.device] == partition.backend,
            "its back end has no device ", partition.device);
    require(!partition.replicated || system_.backends.size() == 1,
            "it is copied to devices of other back ends");
    const Backend& backend = system_.backends[partition.backend];
    check_parts(partition.parts, backend);
    check_schedule(partition, backend);
    check_figures(partition, backend);
  }

  void finish() const {
    for (PartId id = 0; id < done_.size(); ++id) require(done_[id], describe(id), " is in no partition");
    const std::vector<DeviceUse> uses = whole_.devices();
    for (int device = 0; device < uses.size(); ++device) {
      const Bytes memory = system_.backends[owners_[device]].memory;
      require(uses[device].memory <= memory, "device '", system_.device_name(device), "' holds ",
              uses[device].memory, " bytes, but has only ", memory);
    }
  }

 private:
  std::string describe(PartId id) const { return partitioner::describe_operator(graph_.parts[id]); }

  void check_parts(const PartSet& parts, const Backend& backend) {
    require(
        !parts.empty() && std::ranges::is_sorted(parts) && parts.front() >= 0 && parts.back() < flow_.size(),
        "its parts must exist, and be listed in ascending order");
    for (const PartId id : parts) {
      const Part& part = graph_.parts[id];
      const std::string name = describe(id);
      require(!done_[id], name, " runs twice");
      for (const PartId from : flow_.producers[id]) {
        if (!done_[from]) throw ScheduleError(name, " runs before ", describe(from), ", which it waits for");
      }
      const auto pin = system_.pins.find(part.name);
      require(pin == system_.pins.end() || pin->second == backend.name, name,
              " is pinned to another back end");
      require(backend.admits(part.op) && part_cost(graph_, part, backend.target)->native(), "back end '",
              backend.name, "' does not run ", name);
      done_[id] = true;
    }
  }

  void check_schedule(const Partition& partition, const Backend& backend) const {
    const Subgraph expected = subgraphs_(partition.parts, backend);
    require(partition.schedule.graph && partition.schedule.target && partition.tensors == expected.tensors &&
                partitioner::alike(*partition.schedule.graph, expected.graph),
            "its schedule is for other parts");
    // The claims must hold on the back end's target, whichever the schedule came with.
    Schedule schedule = partition.schedule;
    Target target = backend.target;
    if (whole_.host_costs) {
      for (Region& region : target.regions) region.size = unlimited;
    }
    schedule.target = std::make_shared<Target>(std::move(target));
    verify(schedule);
    require(whole_.host_costs || schedule.arena() <= backend.budget, "its arena of ", schedule.arena(),
            " bytes is over the budget of ", backend.budget);
  }

  void check_figures(const Partition& partition, const Backend& backend) {
    require(partition.footprint == tally_.of(partition.parts), "its footprint is not as claimed");
    const Cycles transfer = system_.transfer_cycles(partition.backend, partition.footprint);
    require(partition.transfer_cycles == transfer, "its transfers take ", transfer, " cycles, not ",
            partition.transfer_cycles);
    if (whole_.host_costs) return;
    Cycles compute = 0;
    if (backend.roofline) {
      for (const PartId id : partition.parts) {
        compute = add_costs(
            compute, system_.common_cycles(partition.backend,
                                           roofline_cycles(graph_, graph_.parts[id], *backend.roofline)));
      }
    } else {
      compute = system_.common_cycles(partition.backend, static_cast<double>(partition.schedule.cycles));
    }
    require(partition.compute_cycles == compute, "it takes ", compute, " cycles, not ",
            partition.compute_cycles);
  }

  const Partitioning& whole_;
  const Graph& graph_;
  const System& system_;
  std::vector<int> owners_;
  Dataflow flow_;
  Subgraphs subgraphs_;
  FootprintTally tally_;
  std::vector<bool> done_;
};

}  // namespace

void verify(const Partitioning& partitioning) {
  require(partitioning.graph && partitioning.system, "the partitioning lacks its graph or its system");
  if (partitioning.shortfall) throw ScheduleError(to_string(*partitioning.shortfall));
  Checker checker(partitioning);
  for (int index = 0; index < partitioning.partitions.size(); ++index) {
    try {
      checker.check(partitioning.partitions[index]);
    } catch (const ScheduleError& error) {
      throw ScheduleError("partition ", index, ": ", error.what());
    }
  }
  checker.finish();
}

}  // namespace sluice
