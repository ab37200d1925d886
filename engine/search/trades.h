#pragma once

#include "engine/search/lane.h"

namespace sluice::detail {

/// A Pareto list for one level of a lane. However the roll moves its part, the part and its buffer take no
/// less memory and no fewer cycles than some entry.
using Trades = std::vector<StageOption>;

/// Costs each length that the longest step can have, as if the steps fell in the best way. That takes the
/// cost model's true rates, so it is far closer than LeastCycles, and far slower.
void list_trades(const Problem& problem, const Crossing& crossing, const Narrowest& roll, Trades& trades);

}  // namespace sluice::detail
