#pragma once

#include "engine/allocation/exact.h"

namespace sluice::allocation {

/// A beam search through time. Each item goes against one side of a gap, and only the addresses of the items
/// that are still alive tell two placements apart. Networks have few of those, so a beam of `width` often
/// misses nothing. It never proves that items do not fit.
Attempt place_in_time_order(const Problem& problem, Bytes capacity, int width, Effort& effort);

}  // namespace sluice::allocation
