#pragma once

#include <span>

#include "sluice/plan.h"

namespace sluice::bench {

/// The seconds that a call would take on `cores`, from the trace of a call that took `seconds` on one thread.
/// Tasks keep their lengths and their dependencies, and time outside any task stays serial. With as many
/// cores as tasks, this is the critical path. It is not for searches whose merges run one at a time.
double simulate(std::span<const TracedTask> tasks, double seconds, int cores);

}  // namespace sluice::bench
