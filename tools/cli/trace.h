#pragma once

#include <span>
#include <string>

#include "sluice/plan.h"

namespace sluice::cli {

/// The tasks in Chrome's trace format, which Perfetto opens.
std::string chrome_trace(std::span<const TracedTask> tasks);

}  // namespace sluice::cli
