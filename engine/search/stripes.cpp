#include "engine/search/stripes.h"

#include <functional>

#include "sluice/shape.h"

namespace sluice::detail {

Sizes stripe_sizes(std::int64_t extent, std::int64_t quantum, int factors) {
  Sizes sizes{extent};
  if (factors <= 0) return sizes;
  const auto add = [&](std::int64_t size) {
    if (size < extent && size * max_ticks >= extent &&
        std::find(sizes.begin(), sizes.end(), size) == sizes.end()) {
      sizes.push_back(size);
    }
  };
  for (int halvings = 1; halvings < factors - 1 && extent >> (halvings - 1) > 0; ++halvings) {
    add(round_up(ceil_div(extent, std::int64_t{1} << halvings), quantum));
  }
  for (const std::int64_t size : {4 * quantum, 2 * quantum, quantum, std::int64_t{1}}) add(size);
  std::sort(sizes.begin(), sizes.end(), std::greater{});
  return sizes;
}

}  // namespace sluice::detail
