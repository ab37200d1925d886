#pragma once

#include "tools/pointwise/kernels.h"

// The loops around the kernels, outermost first:
//
//     batch of pixels        its inputs are staged once, and stay in the second-level cache
//       slab of channels     its weights stay there too
//         tile of pixels     its inputs stay in the first-level cache
//           group of vectors

namespace sluice::pointwise {

inline constexpr std::int64_t max_slab_channels = 192;

/// The steps of those loops, for one call.
struct Blocking {
  /// `words` are those of a pixel's input. The tile is cut up if it does not fit the registers.
  Blocking(const Simd& simd, Product product, bool by_strassen, const PointwiseTiles& tiles,
           std::int64_t words, std::int64_t pixels);
  Blocking() = default;

  bool by_strassen = false;  ///< Then the kernels take pairs of pixels, and a tile's left half of channels.
  std::int64_t input_words = 0;  ///< That a kernel reads for each pixel or pair.
  std::int64_t vectors = 0;
  std::int64_t tile_pixels = 0;  ///< Or pairs.
  std::int64_t slab_channels = 0;
  std::int64_t batch_pixels = 0;
};

}  // namespace sluice::pointwise
