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

/// The sums for some pixels and some vectors of output channels.
struct Products {
  // One per pixel.
  const std::byte* const* inputs;
  std::byte* const* outputs;
  // One per vector.
  const std::int32_t* const* weights;
  const Bytes* offsets;  ///< In an output.
  const std::int32_t* bias;
  Range vectors;  ///< A multiple of the kernel's own number.
  // Where an input's channels are. Only floats can have blocks before their last.
  Bytes block_bytes, block_pitch;
  Range last_block;
  Activation limits;
};

/// What is known of a filter's scales, from the quickest to apply to the most general.
enum class Scales {
  rectified,  ///< Also, the limits cut off all negative sums, so their rounding does not matter.
  lowering,   ///< Every shift is negative.
  any,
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
  std::byte* const* outputs;
  Bytes offset;
};

/// Takes a multiple of its own number of pixels.
using TileKernel = void (*)(const Products&, Range pixels);

/// By vectors and pixels, each less one. Null where they do not fit the registers.
using TileKernels = std::array<std::array<TileKernel, max_pixels>, max_vectors>;

struct Kernels {
  TileKernels floats, pairs, quads, vnni_quads;
  /// Copies bytes, exclusive-ored with `flip`, into unsigned integers of 8 or 16 bits.
  void (*stage_8)(const std::uint8_t* from, std::int64_t count, std::uint8_t flip, std::byte* to);
  void (*stage_16)(const std::uint8_t* from, std::int64_t count, std::uint8_t flip, std::byte* to);
  std::array<void (*)(const Scaling&), 3> requantize;  ///< By Scales.
};

}  // namespace sluice::pointwise
