#include "tools/pointwise/blocking.h"

namespace sluice::pointwise {
namespace {

constexpr Bytes slab_bytes = 64 << 10;
constexpr Bytes batch_bytes = 96 << 10;
/// Each batch reads all the weights, which takes too long for fewer pixels.
constexpr std::int64_t least_batch_pixels = 64;

}  // namespace

Blocking::Blocking(const Simd& simd, Product product, bool by_strassen, const PointwiseTiles& tiles,
                   std::int64_t words, std::int64_t pixels)
    : by_strassen(by_strassen),
      input_words(by_strassen ? words / 2 * strassen_products : words),
      vectors(by_strassen ? strassen_vectors
                          : std::min<std::int64_t>(ceil_div(tiles.output_block, simd.lanes), max_vectors)) {
  const std::int64_t together = by_strassen ? 2 : 1;
  const std::int64_t asked =
      ceil_div(std::min(tiles.height, pixels) * std::min(tiles.width, pixels), together);
  tile_pixels = ceil_div(asked, ceil_div(asked, usual_tile_pixels(product, static_cast<int>(vectors), simd)));

  // A pixel's input takes as many bytes as an output channel's weights.
  const Bytes bytes = input_words * word_bytes / together;
  const std::int64_t unit = by_strassen    ? strassen_channels(simd)
                            : vectors == 3 ? 3 * panel_channels
                                           : std::max<std::int64_t>(vectors * simd.lanes, panel_channels);
  slab_channels = std::max<std::int64_t>(std::min(slab_bytes / bytes, max_slab_channels) / unit, 1) * unit;
  if (tiles.output_block % simd.lanes != 0) slab_channels = std::min(slab_channels, tiles.output_block);

  const std::int64_t batches = ceil_div(pixels, std::max(batch_bytes / bytes, least_batch_pixels));
  batch_pixels = std::min(round_up(ceil_div(pixels, batches), together * tile_pixels), pixels);
}

}  // namespace sluice::pointwise
