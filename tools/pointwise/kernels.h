#pragma once

#include <array>

#include "sluice/pointwise.h"

namespace sluice::pointwise {

/// Weights are packed in panels of this many output channels, as [panel][word of input][16].
inline constexpr int panel_channels = 16;

/// The 32 bits that a lane takes in or gives out.
inline constexpr int word_bytes = 4;

inline constexpr int max_pixels = max_tile_pixels(1, 32);
inline constexpr int max_vectors = 4;

/// The sums for some pixels and some consecutive vectors of output channels.
struct Products {
  const std::byte* const* inputs;  ///< One per pixel.
  std::int64_t words;              ///< Of each input.
  ChannelBlocks input_blocks;      ///< In words.
  const std::int32_t* weights;     ///< Those of all channels.
  const std::int32_t* bias;
  std::int64_t first_channel;  ///< A multiple of the lanes.
  std::int64_t groups;         ///< Each has the kernel's own number of vectors.
  std::byte* const* outputs;   ///< One per pixel.
  const Bytes* offsets;        ///< Of each vector, in an output.
  Activation limits;
};

/// Turns each pixel's sums into bytes, `panel_channels` at a time. All arrays have room for that.
struct Scaling {
  const std::int32_t* sums;
  std::int64_t pitch;  ///< Sums from one pixel to the next.
  std::int64_t pixels;
  std::int64_t channels;
  const std::int32_t* multipliers;
  const std::int32_t* shifts;
  std::int32_t zero_point, low, high;
  /// Every shift is negative, and `low` cuts off all negative sums, so their rounding does not matter.
  bool rectified;
  std::byte* const* outputs;
  Bytes offset;
};

using TileKernel = void (*)(const Products&);

/// By vectors and pixels, each less one. Null where they do not fit the registers.
using TileKernels = std::array<std::array<TileKernel, max_pixels>, max_vectors>;

struct Kernels {
  TileKernels floats, pairs, quads, vnni_quads;
  /// Copies bytes, exclusive-ored with `flip`, into unsigned integers of 8 or 16 bits.
  void (*stage_8)(const std::uint8_t* from, std::int64_t count, std::uint8_t flip, std::byte* to);
  void (*stage_16)(const std::uint8_t* from, std::int64_t count, std::uint8_t flip, std::byte* to);
  void (*requantize)(const Scaling&);
};

}  // namespace sluice::pointwise
