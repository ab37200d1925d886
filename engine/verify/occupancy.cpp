#include <map>
#include <numeric>

#include "engine/verify/declarations.h"

namespace sluice::replay {
namespace {

/// Which buffers lie on each byte of one region.
class AddressMap {
 public:
  /// Gives the buffers that were already on any of the bytes.
  std::vector<int> add(int buffer, Range span) {
    std::vector<int> others;
    visit(span, [&](std::vector<int>& owners, Bytes size) {
      if (owners.empty()) covered_ += size;
      others.insert(others.end(), owners.begin(), owners.end());
      owners.push_back(buffer);
    });
    std::sort(others.begin(), others.end());
    others.erase(std::unique(others.begin(), others.end()), others.end());
    return others;
  }

  void remove(int buffer, Range span) {
    visit(span, [&](std::vector<int>& owners, Bytes size) {
      std::erase(owners, buffer);
      if (owners.empty()) covered_ -= size;
    });
  }

  Bytes covered() const { return covered_; }

 private:
  using Segments = std::map<Bytes, std::vector<int>>;  // Each reaches up to the next key.

  Segments::iterator split(Bytes at) {
    return segments_.try_emplace(at, std::prev(segments_.upper_bound(at))->second).first;
  }

  template <class Change>
  void visit(Range span, const Change& change) {
    if (span.empty()) return;
    const auto first = split(span.begin);
    const auto last = split(span.end);
    for (auto at = first; at != last; ++at) change(at->second, std::next(at)->first - at->first);
    for (const auto edge : {first, last}) {
      if (edge->second == std::prev(edge)->second) segments_.erase(edge);
    }
  }

  Segments segments_{{-1, {}}};
  Bytes covered_ = 0;
};

/// The sets of tensors that the plans' reuse links together.
class Families {
 public:
  explicit Families(const Schedule& schedule) : parents_(schedule.graph->tensors.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const Plan& plan : schedule.plans) {
      const Part& part = last_part(schedule, plan);
      if (plan.reuse == Reuse::none || part.outputs.empty()) continue;
      const auto link = [&](TensorId id) { parents_[root(id)] = root(part.outputs[0]); };
      if (plan.reuse == Reuse::view) {
        std::for_each(part.inputs.begin(), part.inputs.end(), link);
        std::for_each(part.outputs.begin(), part.outputs.end(), link);
      } else {
        link(plan.reused);
      }
    }
  }

  TensorId root(TensorId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

 private:
  std::vector<TensorId> parents_;
};

}  // namespace

std::vector<std::vector<int>> check_occupancy(const Schedule& schedule) {
  const std::vector<Buffer>& buffers = schedule.buffers;
  std::vector<std::vector<int>> born(final_plan(schedule) + 1);
  std::vector<std::vector<int>> dying(born.size());
  for (int index = 0; index < buffers.size(); ++index) {
    if (buffers[index].region == external_region) continue;
    born[buffers[index].first_plan].push_back(index);
    dying[buffers[index].last_plan].push_back(index);
  }
  const auto span = [&](int i) { return Range{buffers[i].address, buffers[i].address + buffers[i].bytes}; };
  const auto shareable = [&](int i) {
    return buffers[i].kind == BufferKind::whole &&
           schedule.graph->tensors[buffers[i].tensor].role != Role::state;
  };

  Families families(schedule);
  std::vector<AddressMap> regions(schedule.target->regions.size());
  std::vector<std::vector<int>> overlaps(buffers.size());
  Bytes peak = 0;
  for (int plan = 0; plan < born.size(); ++plan) {
    for (const int index : born[plan]) {
      for (const int other : regions[buffers[index].region].add(index, span(index))) {
        if (!shareable(index) || !shareable(other) ||
            families.root(buffers[index].tensor) != families.root(buffers[other].tensor)) {
          throw ScheduleError("plan ", plan, ": ", name_of_buffer(schedule, index), " and ",
                              name_of_buffer(schedule, other), " collide at address ",
                              std::max(buffers[index].address, buffers[other].address));
        }
        overlaps[index].push_back(other);
        overlaps[other].push_back(index);
      }
    }
    const Bytes memory = regions[schedule.target->fast_region].covered();
    if (!schedule.plans.empty() && schedule.plans[plan].memory != memory) {
      throw ScheduleError("plan ", plan, " claims ", schedule.plans[plan].memory,
                          " bytes of memory, but its live buffers cover ", memory);
    }
    peak = std::max(peak, memory);
    for (const int index : dying[plan]) regions[buffers[index].region].remove(index, span(index));
  }
  if (schedule.memory != peak) {
    throw ScheduleError("it claims ", schedule.memory, " bytes of memory, but its peak is ", peak);
  }
  return overlaps;
}

}  // namespace sluice::replay
