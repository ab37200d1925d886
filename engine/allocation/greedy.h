#pragma once

#include "engine/allocation/problem.h"

namespace sluice::allocation {

/// The best of a few passes that place one item after another. It stops once the arena is within `goal`.
Placement place_greedily(const Problem& problem, Bytes goal);

}  // namespace sluice::allocation
