#pragma once

#include <boost/container/small_vector.hpp>

#include "sluice/shape.h"

namespace sluice::detail {

using Sizes = boost::container::small_vector<std::int64_t, 8>;

/// No loop has more ticks than this.
inline constexpr std::int64_t max_ticks = 1 << 20;

/// The sizes that an axis may be cut into, largest first. The first is the extent itself.
Sizes stripe_sizes(std::int64_t extent, std::int64_t quantum, int factors);

/// A stripe as one number, with ten bits for each loop. Those with fewer loops, then with earlier axes, then
/// with larger sizes are less, and 0 is the whole.
using StripeCode = std::int32_t;

/// Adds an inner loop, which cuts `axis` into its size of that index.
inline StripeCode with_loop(StripeCode code, int axis, int index) { return code << 10 | axis << 7 | index; }

Shape stripe_of(StripeCode code, const PerAxis<Sizes>& sizes);

}  // namespace sluice::detail
