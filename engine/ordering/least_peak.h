#pragma once

#include "engine/ordering/dependencies.h"

namespace sluice::ordering {

/// See least_peak_order.
LeastPeak find_least_peak(const Dependencies& dependencies, std::int64_t effort);

}  // namespace sluice::ordering
