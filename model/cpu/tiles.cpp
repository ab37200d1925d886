#include "sluice/error.h"
#include "sluice/pointwise_tiles.h"

namespace sluice {
namespace {

std::int64_t largest_divisor(std::int64_t number, std::int64_t limit) {
  while (number % limit != 0) --limit;
  return limit;
}

PointwiseTiles with_default_pixels(PointwiseTiles tiles, const PointwiseLayer& layer) {
  constexpr int most = 31;
  tiles.width = largest_divisor(layer.output_extent(1), most);
  tiles.height = largest_divisor(layer.output_extent(0), most / tiles.width);
  return tiles;
}

}  // namespace

std::int64_t PointwiseLayer::output_extent(int axis) const {
  const std::int64_t padded = (axis == 0 ? height : width) + window.padding[axis] + window.padding[axis + 2];
  if (std::min({padded, window.stride[axis], input_channels, output_channels}) < 1) {
    throw InputError("a 1x1 convolution needs a pixel, a channel and a positive stride");
  }
  return (padded - 1) / window.stride[axis] + 1;
}

PointwiseTiles default_tiles(const PointwiseLayer& layer, int lanes) {
  if (lanes < 1) throw InputError("a vector needs a lane");
  const std::int64_t output_block = largest_divisor(layer.output_channels, lanes);
  return with_default_pixels({largest_divisor(layer.input_channels, output_block), output_block}, layer);
}

PointwiseTiles default_8_bit_tiles(const PointwiseLayer& layer) {
  if (layer.output_channels % 16 != 0 || layer.input_channels % 4 != 0) {
    throw InputError("the default 8-bit tiles need output channels in 16s and input channels in 4s, not ",
                     layer.output_channels, " and ", layer.input_channels);
  }
  return with_default_pixels({4 * largest_divisor(layer.input_channels / 4, 4), 16}, layer);
}

Product integer_product(const Simd& simd, std::int64_t pixels, bool weights_have_zero_point) {
  // Such weights take nine bits.
  if (weights_have_zero_point) return Product::pairs;
  // A lone pixel waits for its weights, which widening would double.
  return simd.vnni || pixels == 1 ? Product::quads : Product::pairs;
}

TileSearch::TileSearch(const Simd& simd, Product product, std::int64_t input_channels)
    : simd_(simd), product_(product), input_channels_(input_channels) {}

/// A core starts two multiplications and two loads a cycle, and a sum is ready again after four cycles.
double TileSearch::tile_cycles(std::int64_t pixels, std::int64_t vectors) const {
  if (pixels == 0 || vectors == 0) return 0;
  constexpr double set_up = 12;
  const bool widens = product_ == Product::quads && !simd_.vnni;
  const bool fused = product_ == Product::floats || (product_ == Product::quads && !widens);
  const double latency = fused ? 4 : 1;
  const auto sums = static_cast<double>(pixels * vectors);
  // Products that are not fused need a register. Without one, a vector of weights is read for each pixel.
  const bool crowded = !fused && (pixels + 1) * vectors + 1 == simd_.registers;
  const auto loads = static_cast<double>(pixels + vectors + (crowded ? pixels - 1 : 0));
  // Loads and the loop itself also take issue slots from the multiplications.
  const double round = std::max({widens ? sums + loads : sums / 2, loads / 2, latency}) + (loads + 2) / 16;
  return round * static_cast<double>(ceil_div(input_channels_, terms_of(product_))) + sums + set_up;
}

TileSearch::Choice TileSearch::best(std::int64_t pixels, std::int64_t output_channels) const {
  const std::int64_t all_vectors = ceil_div(output_channels, simd_.lanes);
  Choice best{{}, std::numeric_limits<double>::infinity()};
  for (int vectors = 1; vectors <= all_vectors && max_tile_pixels(vectors, simd_.registers) > 0; ++vectors) {
    // The fewest tiles share the pixels out evenly.
    const std::int64_t tiles = ceil_div(pixels, max_tile_pixels(vectors, simd_.registers));
    const std::int64_t width = ceil_div(pixels, tiles);
    const std::int64_t short_tiles = tiles * width - pixels;
    const std::int64_t groups = all_vectors / vectors;
    const auto across = [&](std::int64_t size) {
      return static_cast<double>(groups) * tile_cycles(size, vectors) +
             tile_cycles(size, all_vectors - groups * vectors);
    };
    const double cycles = static_cast<double>(tiles - short_tiles) * across(width) +
                          static_cast<double>(short_tiles) * across(width - 1);
    if (cycles < best.cycles)
      best = {{input_channels_, std::int64_t{vectors} * simd_.lanes, 1, width}, cycles};
  }
  return best;
}

double TileSearch::least_cycles() const {
  double least = std::numeric_limits<double>::infinity();
  for (int vectors = 1; max_tile_pixels(vectors, simd_.registers) > 0; ++vectors) {
    for (int pixels = max_tile_pixels(vectors, simd_.registers); pixels > 0; --pixels) {
      least = std::min(least, tile_cycles(pixels, vectors) / (pixels * vectors));
    }
  }
  return least;
}

}  // namespace sluice
