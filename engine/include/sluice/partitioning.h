#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sluice/dataflow.h"
#include "sluice/schedule.h"
#include "sluice/system.h"

namespace sluice {

/// Some parts of a graph, as a graph of their own. What crosses the cut is among its inputs and outputs.
struct Subgraph {
  Graph graph;
  std::vector<TensorId> tensors;  ///< For each of its tensors, the id in the whole graph.
};

/// Cuts subgraphs out of one graph, each in time that grows only with its own size. The graph must outlive
/// it. Threads may share it.
class Subgraphs {
 public:
  explicit Subgraphs(const Graph& graph);

  /// Homes that the back end's target lacks are left out, and so are source axes. A back end without a link
  /// gets no copy of its inputs, so those that others may still need are kept.
  Subgraph operator()(std::span<const PartId> parts, const Backend& backend) const;

 private:
  bool needed_later(TensorId input, std::span<const PartId> parts) const;

  const Graph& graph_;
  Uses uses_;
  std::vector<bool> wanted_;  ///< Per tensor: the caller reads it after the run.
};

/// Parts that one device runs in one go.
struct Partition {
  int backend = 0;
  int device = 0;                 ///< See System::device_backends.
  bool replicated = false;        ///< Every device has a copy, and any of them can run it.
  PartSet parts;                  ///< Part i of the schedule's graph is `parts[i]` of the whole.
  std::vector<TensorId> tensors;  ///< The same for tensors.
  Footprint footprint;
  Schedule schedule;
  Cycles compute_cycles = 0;   ///< Of System::clock_hz, as all here are but the schedule's.
  Cycles transfer_cycles = 0;  ///< Its launch, and the journeys of its inputs and outputs.

  Cycles cycles() const { return compute_cycles + transfer_cycles; }
};

struct DeviceUse {
  Bytes memory = 0;   ///< The footprints of its partitions.
  Bytes arena = 0;    ///< The largest of theirs.
  Cycles cycles = 0;  ///< For each request. Devices take turns on a replicated partition.
  int parts = 0;
};

struct PlacedTable {
  Table table;
  int device = 0;
};

/// What runs where.
struct Partitioning {
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const System> system;
  Strategy strategy = Strategy::fastest;  ///< Never `automatic`.
  std::optional<Shortfall> shortfall;     ///< If set, there are no partitions.
  std::vector<Partition> partitions;      ///< Each comes after those that it waits for.
  std::vector<PlacedTable> tables;        ///< With Strategy::tables.
  bool host_costs = false;  ///< A callback judged time and fit, so the schedules may disagree with it.
  /// The search left out nothing that the strategy allows: no limit or stop request cut it short.
  bool exact = true;
  std::int64_t candidates = 0;  ///< The sets of parts that were considered,
  std::int64_t estimates = 0;   ///< and those that the planner or the callback was asked about.

  explicit operator bool() const { return !shortfall; }

  /// For one request, with the partitions run one after another.
  Cycles cycles() const;
  /// Between two requests when all devices work at once: the cycles of the busiest.
  Cycles interval() const;
  /// One per device.
  std::vector<DeviceUse> devices() const;
  /// The most bytes that wait in the host's memory between one partition and the next.
  Bytes handover() const;
};

/// Throws ScheduleError unless each part runs once, on a back end that can run it; each partition follows
/// those that it reads from; its figures are true; its schedule is for its parts and survives `verify`; and
/// every arena and device is within its size.
void verify(const Partitioning& partitioning);

}  // namespace sluice
