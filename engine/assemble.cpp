#include "sluice/assemble.h"

#include <numeric>

#include "engine/cascade/lowering.h"
#include "sluice/error.h"
#include "sluice/frontier.h"
#include "sluice/work.h"

namespace sluice {
namespace {

/// A buffer whose address is `offset` past another's.
struct Tie {
  int buffer = 0;
  Bytes offset = 0;
};

/// For each buffer, those that share bytes with it.
std::vector<std::vector<Tie>> ties_of(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  std::vector<int> wholes(graph.tensors.size());
  for (int i = 0; i < schedule.buffers.size(); ++i) {
    if (schedule.buffers[i].kind == BufferKind::whole) wholes[schedule.buffers[i].tensor] = i;
  }
  std::vector<std::vector<Tie>> ties(schedule.buffers.size());
  const auto tie = [&](TensorId from, TensorId to, Bytes offset) {
    ties[wholes[from]].push_back({wholes[to], offset});
    ties[wholes[to]].push_back({wholes[from], -offset});
  };
  const auto end_to_end = [&](const std::vector<TensorId>& ids) {
    for (int i = 1; i < ids.size(); ++i) tie(ids[i - 1], ids[i], plain_bytes(graph.tensors[ids[i - 1]]));
  };
  for (const Plan& plan : schedule.plans) {
    const Part& last = graph.parts[plan.stages.back().part];
    if (plan.reuse == Reuse::view) {
      end_to_end(last.inputs);
      end_to_end(last.outputs);
      tie(last.inputs[0], last.outputs[0], last.view_offset);
    } else if (plan.reuse != Reuse::none) {
      tie(plan.reused, last.outputs[0], 0);
    }
  }
  return ties;
}

/// The buffers that are tied to `root`, with their offsets from the lowest.
std::vector<Tie> group_of(int root, const std::vector<std::vector<Tie>>& ties, std::vector<bool>& taken) {
  std::vector<Tie> group{{root}};
  taken[root] = true;
  Bytes lowest = 0;
  for (std::size_t i = 0; i < group.size(); ++i) {
    for (const Tie& tie : ties[group[i].buffer]) {
      if (taken[tie.buffer]) continue;
      taken[tie.buffer] = true;
      group.push_back({tie.buffer, group[i].offset + tie.offset});
      lowest = std::min(lowest, group.back().offset);
    }
  }
  for (Tie& member : group) member.offset -= lowest;
  return group;
}

}  // namespace

void derive(Schedule& schedule) {
  std::vector<Buffer> buffers;
  const detail::Lowering lowering(schedule, [&](const Buffer& buffer) {
    buffers.push_back(buffer);
    return static_cast<int>(buffers.size()) - 1;
  });
  std::vector<Point> costs;
  for (int plan = 0; plan < schedule.plans.size(); ++plan) {
    const auto lowered = lowering.lower(plan);
    costs.push_back({-lowered.shared, lowered.cycles});
  }
  std::vector<Bytes> live(schedule.plans.size() + 2);
  for (const Buffer& buffer : buffers) {
    if (buffer.region != schedule.target->fast_region) continue;
    live[buffer.first_plan] += buffer.bytes;
    live[buffer.last_plan + 1] -= buffer.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  schedule.buffers = std::move(buffers);
  schedule.memory = schedule.plans.empty() ? live[0] : 0;
  schedule.cycles = 0;
  for (int i = 0; i < schedule.plans.size(); ++i) {
    Plan& plan = schedule.plans[i];
    plan.memory = live[i] + costs[i].memory;
    plan.cycles = costs[i].cycles;
    schedule.memory = std::max(schedule.memory, plan.memory);
    schedule.cycles = add_cycles(schedule.cycles, plan.cycles);
  }
}

void assign_addresses(Schedule& schedule, const AllocationOptions& options) {
  const Target& target = *schedule.target;
  const auto ties = ties_of(schedule);
  std::vector<bool> taken(schedule.buffers.size());
  schedule.arenas.assign(target.regions.size(), 0);
  for (RegionId region = 0; region < target.regions.size(); ++region) {
    std::vector<std::vector<Tie>> groups;
    std::vector<AllocationRequest> requests;
    for (int i = 0; i < schedule.buffers.size(); ++i) {
      if (taken[i] || schedule.buffers[i].region != region) continue;
      AllocationRequest& request = requests.emplace_back(AllocationRequest{{}, target.alignment});
      for (const Tie& member : groups.emplace_back(group_of(i, ties, taken))) {
        const Buffer& buffer = schedule.buffers[member.buffer];
        request.pieces.push_back({{buffer.first_plan, buffer.last_plan + 1}, buffer.bytes, member.offset});
      }
    }
    AllocationOptions own = options;
    if (region != target.fast_region) own.capacity = target.regions[region].size;
    const Allocation allocation = allocate(requests, own);
    for (int i = 0; i < groups.size(); ++i) {
      for (const Tie& member : groups[i])
        schedule.buffers[member.buffer].address = allocation.addresses[i] + member.offset;
    }
    schedule.arenas[region] = allocation.arena;
    if (region == target.fast_region) schedule.least_arena = allocation.proven_least();
  }
}

bool Fitter::operator()(Schedule& schedule) {
  const std::vector<Region>& regions = schedule.target->regions;
  const Bytes room = std::min(budget_, regions[schedule.target->fast_region].size);
  if (schedule.arena() > room && schedule.memory <= room && !schedule.least_arena &&
      effort_ >= AllocationOptions{}.effort) {
    assign_addresses(schedule, {.capacity = room, .effort = effort_});
    effort_ /= 2;
  }
  for (RegionId id = 0; id < regions.size(); ++id) {
    if (schedule.arenas[id] > regions[id].size) return false;
  }
  return schedule.arena() <= room;
}

Schedule unstriped(std::shared_ptr<const Graph> graph, std::shared_ptr<const Target> target,
                   std::span<const PartId> order) {
  Schedule schedule{std::move(graph), std::move(target)};
  const auto parts = std::ssize(schedule.graph->parts);
  for (int position = 0; position < (order.empty() ? parts : std::ssize(order)); ++position) {
    Stage stage{order.empty() ? position : order[position]};
    if (stage.part < 0 || stage.part >= parts) throw ScheduleError("there is no part ", stage.part);
    const Part& part = schedule.graph->parts[stage.part];
    for (const TensorId id : part.inputs) {
      stage.access.push_back(schedule.graph->tensors[id].external ? Access::copy_whole : Access::in_place);
    }
    schedule.plans.push_back({{std::move(stage)}, schedule.graph->space(part)});
  }
  derive(schedule);
  assign_addresses(schedule);
  return schedule;
}

}  // namespace sluice
