#include "sluice/loop_nest.h"

#include <map>
#include <tuple>

#include "engine/cascade/lowering.h"
#include "sluice/error.h"

namespace sluice {

std::vector<LoopNest> loop_nests(const Schedule& schedule) {
  const auto use_of = [](const Buffer& b) { return std::tuple(b.tensor, b.kind, b.part, b.input); };
  std::map<decltype(use_of({})), int> indices;
  for (int i = 0; i < schedule.buffers.size(); ++i) indices.emplace(use_of(schedule.buffers[i]), i);

  const detail::Lowering lowering(schedule, [&](const Buffer& wanted) {
    const auto found = indices.find(use_of(wanted));
    if (found != indices.end()) {
      const Buffer& buffer = schedule.buffers[found->second];
      if (buffer.shape.size() == wanted.shape.size() && buffer.slots >= 1) return found->second;
    }
    if (wanted.tensor < 0)
      throw ScheduleError("part '", schedule.graph->parts[wanted.part].name, "' lacks its scratch");
    throw ScheduleError("a buffer for '", schedule.graph->tensors[wanted.tensor].name,
                        "' is missing or malformed");
  });
  std::vector<LoopNest> nests;
  nests.reserve(schedule.plans.size());
  for (int plan = 0; plan < schedule.plans.size(); ++plan) nests.push_back(lowering.lower(plan).nest);
  return nests;
}

}  // namespace sluice
