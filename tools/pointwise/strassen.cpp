#include "tools/pointwise/strassen.h"

#include <cstring>

namespace sluice::pointwise {
namespace {

/// The product that goes once into the left half of each pixel's results and nowhere else, and that for the
/// right half. They carry the biases.
constexpr int carriers[] = {3, 2};

/// Fills a zeroed panel from the plain ones of its left and right halves.
void pack_panel(const PackedFilter& filter, const std::array<const std::int32_t*, 2>& sides,
                std::int32_t* panel) {
  const std::int64_t half = filter.words / 2;
  const auto product = [&](int i) { return panel + i * (1 + half) * panel_channels; };
  const std::int64_t scale_words = (filter.rows - 1 - filter.words) * panel_channels;
  for (int side = 0; side < 2; ++side) {
    const std::int32_t* weights = sides[side] + panel_channels;
    std::copy_n(sides[side], panel_channels, product(carriers[side]));
    add_excess(weights, filter.words, 1, product(carriers[side]));
    std::copy_n(weights + filter.words * panel_channels, scale_words,
                product(strassen_products) + side * scale_words);
  }
  for (int i = 0; i < strassen_products; ++i) {
    std::int32_t* weights = product(i) + panel_channels;
    for (std::int64_t word = 0; word < half; ++word) {
      PairRow sum{};
      for (int q = 0; q < 4; ++q) {
        const int sign = strassen_weights[i][q];
        if (sign == 0) continue;
        const PairRow term = read_row(sides[q % 2], 1 + q / 2 * half + word);
        for (std::size_t j = 0; j < sum.size(); ++j)
          sum[j] = static_cast<std::int16_t>(sum[j] + sign * term[j]);
      }
      std::memcpy(weights + word * panel_channels, sum.data(), sizeof sum);
    }
    add_excess(weights, half, -1, product(i));
  }
}

}  // namespace

StrassenFilter::StrassenFilter(const PackedFilter& filter, std::int64_t group_channels)
    : half_(group_channels / 2),
      rows_(strassen_products * (1 + filter.words / 2) + 2 * (filter.rows - 1 - filter.words)) {
  const std::int64_t groups = std::ssize(filter.panels) / filter.rows / group_channels;
  panels_.resize(groups * half_ * rows_);
  for (std::int64_t left = 0; left < groups * group_channels; left += panel_channels) {
    if (left % group_channels >= half_) continue;
    pack_panel(filter, {&filter.panels[filter.column(left)], &filter.panels[filter.column(left + half_)]},
               &panels_[index(left)]);
  }
}

}  // namespace sluice::pointwise
