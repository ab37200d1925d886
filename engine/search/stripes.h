#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>

namespace sluice::detail {

using Sizes = boost::container::small_vector<std::int64_t, 8>;

/// No loop has more ticks than this.
inline constexpr std::int64_t max_ticks = 1 << 20;

/// The sizes that an axis may be cut into, largest first. The first is the extent itself.
Sizes stripe_sizes(std::int64_t extent, std::int64_t quantum, int factors);

}  // namespace sluice::detail
