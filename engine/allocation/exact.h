#pragma once

#include "engine/allocation/effort.h"
#include "engine/allocation/problem.h"

namespace sluice::allocation {

enum class Verdict { fits, impossible, unknown };

struct Attempt {
  Verdict verdict = Verdict::unknown;
  std::vector<Bytes> addresses;  ///< One per item, if they fit.
};

/// Decides whether the items that are not pinned fit `capacity`. It gives up after `patience` steps per item.
Attempt place_exactly(const Problem& problem, Bytes capacity, std::int64_t patience, Effort& effort);

}  // namespace sluice::allocation
