#pragma once

#include <optional>

#include "sluice/frontier.h"
#include "sluice/search_options.h"

namespace sluice::testing {

/// The frontier, found by writing down every plan of the space and asking `derive` what it costs. Gives up
/// if there are more than `most_plans`.
std::optional<std::vector<Point>> brute_force(const Graph& graph, const Target& target,
                                              const SearchSpace& space, std::int64_t most_plans);

}  // namespace sluice::testing
