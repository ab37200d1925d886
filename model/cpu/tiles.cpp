#include "sluice/error.h"
#include "sluice/pointwise_tiles.h"

namespace sluice {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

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

/// The fewest tiles share the pixels out evenly. Gives their width, and the sum of `cycles(width)` over them.
template <class Cycles>
std::pair<std::int64_t, double> share_out(std::int64_t pixels, std::int64_t most, Cycles cycles) {
  const std::int64_t tiles = ceil_div(pixels, most);
  const std::int64_t width = ceil_div(pixels, tiles);
  const std::int64_t short_tiles = tiles * width - pixels;
  return {width, static_cast<double>(tiles - short_tiles) * cycles(width) +
                     static_cast<double>(short_tiles) * cycles(width - 1)};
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

TileSearch::TileSearch(const Simd& simd, Product product, std::int64_t input_channels, Repetition repetition)
    : simd_(simd),
      product_(product),
      input_channels_(input_channels),
      tries_strassen_(product == Product::pairs && repetition == Repetition::often) {}

/// A core starts two multiplications, two more additions and two loads a cycle, and a sum that is fused with
/// its product is ready again after four cycles.
double TileSearch::tile_cycles(std::int64_t pixels, std::int64_t vectors, std::int64_t depth) const {
  if (pixels == 0 || vectors == 0) return 0;
  constexpr double set_up = 12;
  const auto sums = static_cast<double>(pixels * vectors);
  // Weights that have no register are read for each pixel.
  const std::int64_t weights = vectors * step_words(product_);
  const std::int64_t held = std::min<std::int64_t>(
      weights, weight_registers(product_, static_cast<int>(pixels * vectors), simd_.registers));
  const auto loads = static_cast<double>(pixels * (step_words(product_) + weights - held) + held);
  const bool pairs = product_ == Product::pairs;
  const bool widens = product_ == Product::quads && !simd_.vnni;
  const double arithmetic = pairs ? sums : widens ? sums + loads : std::max(sums / 2, 4.0);
  // Loads and the loop itself also take issue slots, and pairs leave none free.
  const double step = std::max(arithmetic, loads / 2) + (pairs ? (loads + 8) / 12 : (loads + 2) / 16);
  // Integers are narrowed up to four vectors at a time, of whole pixels.
  const auto narrowings =
      static_cast<double>(product_ == Product::floats ? 0 : ceil_div(pixels, 4 / vectors));
  return step * static_cast<double>(ceil_div(depth, step_terms(product_))) + sums + 4 * narrowings + set_up;
}

/// Adding up the seven products of a tile costs what storing three more tiles would.
double TileSearch::strassen_cycles(std::int64_t pairs) const {
  return strassen_products * tile_cycles(pairs, strassen_vectors, input_channels_ / 2);
}

TileSearch::Choice TileSearch::by_strassen(std::int64_t pixels, std::int64_t output_channels) const {
  const auto [pairs, column] =
      share_out(ceil_div(pixels, 2), usual_tile_pixels(product_, strassen_vectors, simd_),
                [&](std::int64_t size) { return strassen_cycles(size); });
  const PointwiseTiles tiles{input_channels_, strassen_channels(simd_), 1, std::min(2 * pairs, pixels)};
  if (!takes_strassen(product_, simd_, input_channels_, output_channels, tiles)) return {tiles, never};
  const std::int64_t columns = output_channels / (2 * strassen_vectors * simd_.lanes);
  // Its inputs and weights take 1.5 bytes more each, which move at about 24 and 32 bytes a cycle.
  const double moves = 1.5 * static_cast<double>(input_channels_) *
                       (static_cast<double>(pixels) / 24 + static_cast<double>(output_channels) / 32);
  return {tiles, static_cast<double>(columns) * column + moves};
}

TileSearch::Choice TileSearch::best(std::int64_t pixels, std::int64_t output_channels) const {
  const std::int64_t all_vectors = ceil_div(output_channels, simd_.lanes);
  Choice best = tries_strassen_ ? by_strassen(pixels, output_channels) : Choice{{}, never};
  for (int vectors = 1; vectors <= all_vectors && max_tile_pixels(product_, vectors, simd_) > 0; ++vectors) {
    const std::int64_t groups = all_vectors / vectors;
    const auto [width, cycles] =
        share_out(pixels, usual_tile_pixels(product_, vectors, simd_), [&](std::int64_t size) {
          return static_cast<double>(groups) * tile_cycles(size, vectors, input_channels_) +
                 tile_cycles(size, all_vectors - groups * vectors, input_channels_);
        });
    if (cycles < best.cycles)
      best = {{input_channels_, std::int64_t{vectors} * simd_.lanes, 1, width}, cycles};
  }
  return best;
}

double TileSearch::least_cycles() const {
  double least = never;
  for (int vectors = 1; max_tile_pixels(product_, vectors, simd_) > 0; ++vectors) {
    for (int pixels = max_tile_pixels(product_, vectors, simd_); pixels > 0; --pixels) {
      least = std::min(least, tile_cycles(pixels, vectors, input_channels_) / (pixels * vectors));
      if (tries_strassen_ && vectors == strassen_vectors)
        least = std::min(least, strassen_cycles(pixels) / (4 * pixels * vectors));
    }
  }
  return least;
}

}  // namespace sluice
