#pragma once

#include <boost/align/aligned_allocator.hpp>

#include "tools/pointwise/kernels.h"

namespace sluice::pointwise {

/// No vector that is loaded from it crosses a cache line.
using AlignedWords = std::vector<std::int32_t, boost::alignment::aligned_allocator<std::int32_t, 64>>;

/// A filter as the kernels read it. Each array is padded with a panel of channels.
struct PackedFilter {
  /// Throws InputError if the filter makes no sense, or does not suit the product.
  PackedFilter(const Filter& filter, Product product);

  /// The first weight of an output channel. The next is `panel_channels` words on.
  const std::int32_t* column(std::int64_t channel) const {
    const std::int64_t lane = channel & (panel_channels - 1);
    return &weights[(channel - lane) * words + lane];
  }

  std::int64_t words;  ///< Of input, for each sum.
  /// Kernels take unsigned inputs, and flipping the top bit makes signed ones so.
  std::uint8_t flip;
  AlignedWords weights;
  AlignedWords bias;  ///< It also takes off what the input's zero point adds.
  AlignedWords multipliers;
  AlignedWords shifts;
  Scales scales = Scales::any;
};

}  // namespace sluice::pointwise
