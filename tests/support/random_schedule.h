#pragma once

#include <cstdint>
#include <optional>

#include "sluice/schedule.h"

namespace sluice::testing {

/// Joins some plans of an unstriped schedule into one, with choices that no search would make. Gives nothing
/// if they cannot be followed, as most cannot.
std::optional<Schedule> random_schedule(const Schedule& plain, std::uint64_t seed);

}  // namespace sluice::testing
