#pragma once

#include <array>

#include "sluice/pointwise.h"

namespace sluice::pointwise {

/// A filter is packed in panels of this many output channels. A panel's rows have a word for each: first the
/// bias, then a row for each word of input, and then any ScaleRows.
inline constexpr int panel_channels = 16;

/// The 32 bits that a lane takes in or gives out.
inline constexpr int word_bytes = 4;

inline constexpr int max_pixels = max_tile_pixels(Product::floats, 1, {16, 32});
inline constexpr int max_vectors = 4;

/// The rows that turn sums into bytes. A sum is limited to `largest`, shifted left, multiplied and rounded in
/// 64 bits, and its upper half is shifted right. Even and odd lanes are multiplied apart, so each 64-bit
/// figure takes two rows. Putting the halves together swaps the middle two of each four lanes. To make up for
/// that, a panel has its channels swapped likewise in all rows but `right`.
struct ScaleRows {
  static constexpr int multiplier = 0;
  static constexpr int rounding = 2;
  static constexpr int right = 4;
  static constexpr int negative_rounding = 5;
  static constexpr int largest = 7;
  static constexpr int left = 8;
  static constexpr int count = 9;
};

/// What a kernel makes of its sums. Bytes go from the quickest to make to the most general.
enum class Results {
  words,            ///< Floats within their limits, or the integers as they are.
  rectified_bytes,  ///< Also, the limits cut off all negative sums, so their rounding does not matter.
  lowered_bytes,    ///< Every shift is negative.
  any_bytes,
};

/// Each is repeated to fill a word. Signed results are made as unsigned ones, 128 higher, and then flipped.
struct ByteLimits {
  std::uint32_t zero_point;  ///< Of 16 bits.
  std::uint32_t low, high, flip;
};

/// The sums for some pixels and some vectors of output channels.
struct Products {
  // One per pixel.
  const std::byte* const* inputs;
  std::byte* const* outputs;
  const std::int32_t* corrections;  ///< What the product of pairs adds too much.
  // One per vector.
  const std::int32_t* const* columns;  ///< In the first row of a panel.
  const Bytes* offsets;                ///< In an output. Bytes must lie together.
  Range vectors;                       ///< A multiple of the kernel's own number.
  // Where an input's channels are. Only floats can have blocks before their last.
  Bytes block_bytes, block_pitch;
  Range last_block;
  Results results;
  Activation limits;
  ByteLimits byte_limits;
  std::int64_t partner;  ///< For Strassen's product, from a pair's first output to its second.
};

/// The room for a pair of pixels' corrections, one for each of Strassen's products.
inline constexpr int strassen_corrections = 8;

/// Staging writes up to this many channels of four pixels at once, and needs room for whole such blocks.
inline constexpr int staged_together = 16;

/// Copies pixels whose bytes lie together, exclusive-ored with `flip`. For pairs, it widens them to 16 bits.
struct Staging {
  const std::byte* const* inputs;
  std::byte* output;
  Bytes output_pitch;
  std::int32_t* corrections;  ///< For pairs, it writes each pixel's.
  std::int64_t pixels;
  std::int64_t channels;
  std::uint8_t flip;
  std::int64_t partner;  ///< For Strassen's product, from a pair's first input to its second.
};

using StagingKernel = void (*)(const Staging&);

/// Takes a multiple of its own number of pixels.
using TileKernel = void (*)(const Products&, Range pixels);

/// By vectors and pixels, each less one. Null where they do not fit the registers.
using TileKernels = std::array<std::array<TileKernel, max_pixels>, max_vectors>;

struct Kernels {
  TileKernels floats, pairs, quads, vnni_quads;
  std::array<TileKernel, max_pixels> strassen;
  StagingKernel stage_pairs, stage_quads, stage_strassen;
};

}  // namespace sluice::pointwise
