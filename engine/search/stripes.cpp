#include "engine/search/stripes.h"

#include <functional>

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

Shape stripe_of(StripeCode code, const PerAxis<Sizes>& sizes) {
  static_assert(PerAxis<Sizes>::static_capacity <= 8);
  Shape stripe;
  for (const Sizes& own : sizes) stripe.push_back(own[0]);
  for (; code != 0; code >>= 10) stripe[code >> 7 & 7] = sizes[code >> 7 & 7][code & 127];
  return stripe;
}

}  // namespace sluice::detail
