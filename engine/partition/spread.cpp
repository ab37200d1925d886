#include "engine/partition/strategies.h"
#include "sluice/error.h"

namespace sluice::partitioner {
namespace {

constexpr int everywhere = -1;

/// Parts by their phase, and then by their group or their device.
using Phases = std::map<std::pair<int, int>, PartSet>;

std::vector<int> groups_of_parts(const Job& job, std::span<const LookupGroup> groups) {
  std::vector<int> group_of(job.flow.size(), everywhere);
  for (int group = 0; group < groups.size(); ++group) {
    for (const PartId id : groups[group].parts) group_of[id] = group;
  }
  return group_of;
}

/// A state that a part outside the groups touches. Copies of it would drift apart.
const Tensor* copied_state(const Job& job, std::span<const int> group_of) {
  for (PartId id = 0; id < job.flow.size(); ++id) {
    if (group_of[id] != everywhere) continue;
    for (const auto* operands : {&job.graph.parts[id].inputs, &job.graph.parts[id].outputs}) {
      for (const TensorId tensor : *operands) {
        if (job.graph.tensors[tensor].role == Role::state) return &job.graph.tensors[tensor];
      }
    }
  }
  return nullptr;
}

/// Lookups run in odd phases and the rest in even ones, each as early as it can. Within a phase no group
/// waits for another, so any of them can share a partition.
Phases phases_of(const Job& job, std::span<const int> group_of) {
  std::vector<int> phase(job.flow.size());
  Phases phases;
  for (PartId id = 0; id < job.flow.size(); ++id) {
    for (const PartId from : job.flow.producers[id]) {
      phase[id] = std::max(phase[id], phase[from] + (group_of[from] != group_of[id]));
    }
    phase[id] += phase[id] % 2 != (group_of[id] != everywhere);
    phases[{phase[id], group_of[id]}].push_back(id);
  }
  return phases;
}

std::vector<Piece> pieces_of(const Phases& phases) {
  std::vector<Piece> pieces;
  for (const auto& [key, parts] : phases) {
    Piece& piece = pieces.emplace_back(Piece{0, parts, std::max(key.second, 0), key.second == everywhere});
    std::ranges::sort(piece.parts);
  }
  return pieces;
}

std::vector<Table> name_tables(const Job& job, std::span<const LookupGroup> groups) {
  const FootprintTally tally(job.graph);
  std::vector<Table> tables;
  for (const LookupGroup& group : groups) {
    Table& table = tables.emplace_back(Table{.cost = 0});
    for (const TensorId id : group.tables) {
      table.name += (table.name.empty() ? "" : "+") + job.graph.tensors[id].name;
      table.bytes += tally.bytes(id);
    }
    table.extra = -table.bytes;  // The constants of its pieces, which are added later, include these.
  }
  return tables;
}

}  // namespace

bool dominated_by_tables(const Job& job) {
  const std::vector<LookupGroup> groups = find_lookups(job.graph, job.system.neighbours);
  if (groups.size() < 2 || copied_state(job, groups_of_parts(job, groups)) != nullptr) return false;
  FootprintTally tally(job.graph);
  for (PartId id = 0; id < job.flow.size(); ++id) tally.add(id);
  Bytes in_tables = 0;
  for (const Table& table : name_tables(job, groups)) in_tables += table.bytes;
  return 2 * in_tables > tally.footprint().constants;
}

Split spread_tables(const Job& job, Estimator& estimator) {
  const System& system = job.system;
  const Backend& backend = system.backends[0];
  const std::vector<LookupGroup> groups = find_lookups(job.graph, system.neighbours);
  const std::vector<int> group_of = groups_of_parts(job, groups);
  if (const Tensor* state = copied_state(job, group_of)) {
    throw InputError("the strategy 'tables' would copy the state '", state->name, "' to every device");
  }
  const Phases phases = phases_of(job, group_of);
  const std::vector<Piece> apart = pieces_of(phases);
  estimator.prepare(apart);

  TableProblem problem{name_tables(job, groups), {}, system.contexts, system.table_threshold};
  Bytes room = backend.memory;
  for (const Piece& piece : apart) {
    const Estimate& estimate = estimator(piece);
    // Where a table is too large for a device, the placement names it.
    if (estimate.shortfall && (piece.replicated || job.holds(0, estimate.footprint))) {
      return {.shortfall = estimate.shortfall};
    }
    if (piece.replicated) {
      room -= estimate.footprint.total(system.contexts);
      continue;
    }
    Table& table = problem.tables[piece.device];
    table.extra += estimate.footprint.constants;
    table.io += estimate.footprint.inputs + estimate.footprint.outputs;
    // Tables on one device share their launch.
    if (!estimate.shortfall) table.cost += estimate.cycles() - system.transfer_cycles(0, {});
  }
  if (room < 0)
    return {.shortfall =
                Shortfall{"the copy of the operators outside the lookups", "'" + backend.name + "'", -room}};
  problem.capacities.assign(backend.devices, room);
  const TablePlacement placement = place_tables(problem, system.table_method);
  if (!placement) return {.shortfall = placement.shortfall};

  Phases placed;
  for (const auto& [key, parts] : phases) {
    PartSet& set = placed[{key.first, key.second == everywhere ? everywhere : placement.devices[key.second]}];
    set.insert(set.end(), parts.begin(), parts.end());
  }
  Split split{pieces_of(placed), {}, placement.max_cost == placement.lower_bound};
  estimator.prepare(split.pieces);
  for (const Piece& piece : split.pieces) {
    if (const auto& shortfall = estimator(piece).shortfall) return {.shortfall = shortfall};
  }
  for (int id = 0; id < groups.size(); ++id)
    split.tables.push_back({problem.tables[id], placement.devices[id]});
  return split;
}

}  // namespace sluice::partitioner
