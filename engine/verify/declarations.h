#pragma once

#include <vector>

#include "sluice/error.h"
#include "sluice/schedule.h"

// The checks that need no steps.

namespace sluice::replay {

/// Each part is in one plan, and plans use only what the target and their parts can do.
void check_plans(const Schedule& schedule);

/// Each buffer is well formed, large enough, aligned and in a region where it may be, and the arenas fit.
void check_buffers(const Schedule& schedule);

/// Live buffers overlap only where a plan declares reuse, and each plan's memory is the bytes that they
/// cover. Gives, for each buffer, those that it does overlap.
std::vector<std::vector<int>> check_occupancy(const Schedule& schedule);

/// "buffer 3 ('conv1')"
std::string name_of_buffer(const Schedule& schedule, int index);

/// The number of the last plan, which is 0 if there are none.
inline int final_plan(const Schedule& schedule) { return std::max<int>(schedule.plans.size(), 1) - 1; }

/// The parts of a plan are known to exist once `check_plans` has passed.
inline const Part& last_part(const Schedule& schedule, const Plan& plan) {
  return schedule.graph->parts[plan.stages.back().part];
}

}  // namespace sluice::replay
