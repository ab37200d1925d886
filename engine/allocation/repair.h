#pragma once

#include "engine/allocation/exact.h"

namespace sluice::allocation {

/// Tries to bring a placement within `capacity`. Around each item that sticks out, it searches ever wider
/// windows of time, in which items that cross the window's edge keep their addresses. The placement stays
/// valid whatever the verdict.
Verdict repair(const Problem& problem, Placement& placement, Bytes capacity, std::int64_t patience,
               Effort& effort);

}  // namespace sluice::allocation
