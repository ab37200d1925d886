#pragma once

#include "sluice/operator.h"

namespace sluice {

/// A processor's vector unit.
struct Simd {
  int lanes = 8;       ///< Of 32 bits: 4, 8 or 16.
  int registers = 16;  ///< Vector registers.
  bool vnni = false;   ///< One instruction adds four 8-bit products to each lane.

  bool operator==(const Simd&) const = default;
};

/// A convolution with a 1x1 kernel.
struct PointwiseLayer {
  std::int64_t height = 1;  ///< Of the input.
  std::int64_t width = 1;
  std::int64_t input_channels = 1;
  std::int64_t output_channels = 1;
  Window window;  ///< Its stride and padding.

  /// Along the height (0) or the width (1). Throws InputError if there is no output.
  std::int64_t output_extent(int axis) const;
  std::int64_t output_pixels() const { return output_extent(0) * output_extent(1); }
};

/// A kernel keeps the sums of `height * width` pixels and `output_block` channels in registers.
struct PointwiseTiles {
  std::int64_t input_block = 1;  ///< The channels that lie together, if the input is channel-blocked.
  std::int64_t output_block = 1;
  std::int64_t height = 1;
  std::int64_t width = 1;

  bool operator==(const PointwiseTiles&) const = default;
};

/// TVM's tiles for x86, in which each size divides its extent. Throws InputError if there is no output.
PointwiseTiles default_tiles(const PointwiseLayer& layer, int lanes);

/// The same for 8-bit integers. Also throws unless the channels come in whole blocks of 16 by 4.
PointwiseTiles default_8_bit_tiles(const PointwiseLayer& layer);

/// How a kernel multiplies. In each step, a lane takes in some 32-bit words of input and as many of weights.
enum class Product {
  floats,
  quads,  ///< Four unsigned bytes by four signed ones.
  pairs,  ///< Two pairs of bytes that were widened beforehand, by Winograd's inner product.
};

constexpr int step_words(Product product) { return product == Product::pairs ? 2 : 1; }
constexpr int step_terms(Product product) { return product == Product::floats ? 1 : 4; }

/// The registers that a tile's sums, a step's input and the factors of a product leave for weights.
constexpr int weight_registers(Product product, int sums, int registers) {
  return registers - sums - (product == Product::pairs ? 4 : 1);
}

/// The most pixels of a tile that has this many vectors for each. It is 0 if none fits the registers.
constexpr int max_tile_pixels(Product product, int vectors, const Simd& simd) {
  constexpr int max_vectors = 4;
  constexpr int pointers = 8;  // Each pixel has its address in a general register.
  if (vectors > max_vectors) return 0;
  if (product == Product::quads && !simd.vnni) return 1;  // More pixels are better off with pairs.
  // Each vector needs a register for one word of its weights.
  return std::min(weight_registers(product, vectors, simd.registers) / vectors, pointers);
}

/// The pixels of the pieces that a larger tile is cut into. Pairs that have no register for the second word
/// of their weights read it again for each pixel, which pays only if it brings a tile up to eight sums.
constexpr int usual_tile_pixels(Product product, int vectors, const Simd& simd) {
  const int most = max_tile_pixels(product, vectors, simd);
  const bool reads_again =
      weight_registers(product, most * vectors, simd.registers) < vectors * step_words(product);
  return reads_again && (most - 1) * vectors >= 8 ? most - 1 : most;
}

/// Strassen's algorithm gets the four quarters of a large tile from seven products of half the depth. Each
/// fills the registers as a tile of pairs with this many vectors does.
inline constexpr int strassen_products = 7;
inline constexpr int strassen_vectors = 2;

/// It takes output channels in whole groups of this many.
constexpr int strassen_channels(const Simd& simd) { return std::max(2 * strassen_vectors * simd.lanes, 32); }

/// Whether it serves this tile, in a stripe with so many output channels: if the tile is one such group wide,
/// and too large for the registers.
constexpr bool takes_strassen(Product product, const Simd& simd, std::int64_t input_channels,
                              std::int64_t output_channels, const PointwiseTiles& tiles) {
  const int group = strassen_channels(simd);
  return product == Product::pairs && input_channels % 32 == 0 && output_channels % group == 0 &&
         tiles.output_block == group &&
         tiles.height * tiles.width > max_tile_pixels(product, group / simd.lanes, simd);
}

/// The quickest exact product for a layer of 8-bit integers.
Product integer_product(const Simd& simd, std::int64_t pixels, bool weights_have_zero_point);

/// How often a layer runs. Strassen's tile needs the weights packed again, which one run does not repay.
enum class Repetition { once, often };

/// Finds the best tiles for the stripes of one layer.
class TileSearch {
 public:
  struct Choice {
    PointwiseTiles tiles;  ///< One row high: its pixels run on into the next row of the stripe.
    double cycles = 0;     ///< For the stripe's products.
  };

  TileSearch(const Simd& simd, Product product, std::int64_t input_channels,
             Repetition repetition = Repetition::once);

  /// Tries every width that fits the registers, and Strassen's tile. Those at the stripe's edges may be
  /// partial.
  Choice best(std::int64_t pixels, std::int64_t output_channels) const;

  /// No stripe takes fewer cycles for one vector of one pixel.
  double least_cycles() const;

 private:
  double tile_cycles(std::int64_t pixels, std::int64_t vectors, std::int64_t depth) const;
  double strassen_cycles(std::int64_t pairs) const;
  Choice by_strassen(std::int64_t pixels, std::int64_t output_channels) const;

  Simd simd_;
  Product product_;
  std::int64_t input_channels_;
  bool tries_strassen_;
};

}  // namespace sluice
