#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cstring>

#include "tools/pointwise/kernels.h"

namespace sluice::pointwise {

/// No vector that is loaded from it crosses a cache line.
using AlignedWords = std::vector<std::int32_t, boost::alignment::aligned_allocator<std::int32_t, 64>>;

/// Where an output channel's word is in the first row of its panel.
constexpr std::int64_t panel_column(std::int64_t channel, std::int64_t rows) {
  const std::int64_t lane = channel & (panel_channels - 1);
  return (channel - lane) * rows + lane;
}

/// A row of weights for the product of pairs.
using PairRow = std::array<std::int16_t, 2 * panel_channels>;

inline PairRow read_row(const std::int32_t* rows, std::int64_t index) {
  PairRow row;
  std::memcpy(row.data(), rows + index * panel_channels, sizeof row);
  return row;
}

/// Adds to a panel's biases `sign` times what the product of pairs makes of these rows of weights alone.
void add_excess(const std::int32_t* weights, std::int64_t words, int sign, std::int32_t* biases);

/// A filter as the kernels read it.
struct PackedFilter {
  /// Throws InputError if the filter makes no sense, or does not suit the product.
  PackedFilter(const Filter& filter, Product product);

  std::int64_t column(std::int64_t channel) const { return panel_column(channel, rows); }

  std::int64_t words;  ///< Of input, for each sum.
  std::int64_t rows;   ///< Of a panel.
  /// Kernels take unsigned inputs, and flipping the top bit makes signed ones so.
  std::uint8_t flip;
  /// A bias also takes off what the input's zero point and the product of pairs add.
  AlignedWords panels;
  Results results = Results::words;
  ByteLimits byte_limits{};
};

}  // namespace sluice::pointwise
