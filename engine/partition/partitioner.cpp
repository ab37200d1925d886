#include "engine/partition/partitioner.h"

#include "engine/partition/strategies.h"
#include "sluice/error.h"

namespace sluice::partitioner {
namespace {

Strategy choose_strategy(const Job& job) {
  const System& system = job.system;
  if (system.strategy != Strategy::automatic) return system.strategy;
  const Backend& first = system.backends[0];
  if (job.backends() > 1 || first.devices == 1 || !first.fusion.patterns.empty()) return Strategy::fastest;
  return dominated_by_tables(job) ? Strategy::tables : Strategy::balanced;
}

/// Follows `result.strategy`, and changes it if only another finds a fit.
Split follow_strategy(const Job& job, Estimator& estimator, Partitioning& result) {
  switch (result.strategy) {
    case Strategy::memory:
      return fill_devices(job, estimator);
    case Strategy::balanced: {
      if (Split split = balanced_split(job, estimator, result.candidates); !split.pieces.empty())
        return split;
      // A device that may hold several partitions can fit what no pipeline does.
      Split filled = fill_devices(job, estimator);
      if (filled) result.strategy = Strategy::memory;
      filled.exact = false;
      return filled;
    }
    case Strategy::tables: {
      Split split = spread_tables(job, estimator);
      if (split || job.system.strategy == Strategy::tables) return split;
      // A pipeline does not copy the other parts, so it may have room.
      result.strategy = Strategy::balanced;
      if (Split piped = follow_strategy(job, estimator, result)) return piped;
      result.strategy = Strategy::tables;
      return split;
    }
    default:
      return fastest_split(job, estimator, result.candidates);
  }
}

/// Whether the constants alone are more than all the devices hold.
bool too_many_constants(const Job& job) {
  FootprintTally tally(job.graph);
  for (PartId id = 0; id < job.flow.size(); ++id) tally.add(id);
  Bytes left = tally.footprint().constants;
  for (const int backend : job.system.device_backends())
    left -= std::min(left, job.system.backends[backend].memory);
  return left > 0;
}

}  // namespace

Partitioning partition(Graph graph, System system, const PartitionChoices& choices,
                       const Services& services) {
  validate(graph);
  validate(system);
  if (choices.max_candidates < 1) throw InputError("max_candidates must be positive");
  Partitioning result{std::make_shared<Graph>(std::move(graph)), std::make_shared<System>(std::move(system))};
  result.host_costs = choices.cost != nullptr;
  const Job job(*result.graph, *result.system, choices, services);
  result.strategy = choose_strategy(job);
  if (job.flow.size() == 0) return result;

  Estimator estimator(job);
  Split split = follow_strategy(job, estimator, result);
  result.shortfall = std::move(split.shortfall);
  result.partitions = estimator.finish(split.pieces);
  result.tables = std::move(split.tables);
  result.estimates = estimator.asked();
  result.candidates = std::max(result.candidates, result.estimates);
  result.exact = split.exact && estimator.exact() && !services.stop.stop_requested();
  if (result.shortfall) result.shortfall->proven |= too_many_constants(job);
  return result;
}

}  // namespace sluice::partitioner
