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

/// The most pixels of a tile that has this many vectors for each. It is 0 if none fits the registers.
constexpr int max_tile_pixels(int vectors, int registers) {
  constexpr int max_vectors = 4;
  constexpr int pointers = 8;  // Each pixel has its address in a general register.
  // Besides the sums, there is a register for each vector of weights, and one for an input.
  return vectors > max_vectors ? 0 : std::min((registers - 1 - vectors) / vectors, pointers);
}

/// TVM's tiles for x86, in which each size divides its extent. Throws InputError if there is no output.
PointwiseTiles default_tiles(const PointwiseLayer& layer, int lanes);

/// The same for 8-bit integers. Also throws unless the channels come in whole blocks of 16 by 4.
PointwiseTiles default_8_bit_tiles(const PointwiseLayer& layer);

/// How a kernel multiplies. Each lane takes in 32 bits of input and of weights at a time.
enum class Product {
  floats,
  quads,  ///< Four unsigned bytes by four signed ones.
  pairs,  ///< Bytes that were widened beforehand, two by two.
};

/// The terms of a sum that one product takes in.
constexpr int terms_of(Product product) {
  return product == Product::floats ? 1 : product == Product::pairs ? 2 : 4;
}

/// The quickest exact product for a layer of 8-bit integers.
Product integer_product(const Simd& simd, std::int64_t pixels, bool weights_have_zero_point);

/// Finds the best tiles for the stripes of one layer.
class TileSearch {
 public:
  struct Choice {
    PointwiseTiles tiles;  ///< One row high: its pixels run on into the next row of the stripe.
    double cycles = 0;     ///< For the stripe's products.
  };

  TileSearch(const Simd& simd, Product product, std::int64_t input_channels);

  /// Tries every tile that fits the registers. Those at the stripe's edges may be partial.
  Choice best(std::int64_t pixels, std::int64_t output_channels) const;

  /// No stripe takes fewer cycles for one vector of one pixel.
  double least_cycles() const;

 private:
  double tile_cycles(std::int64_t pixels, std::int64_t vectors) const;

  Simd simd_;
  Product product_;
  std::int64_t input_channels_;
};

}  // namespace sluice
