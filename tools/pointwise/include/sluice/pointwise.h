#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sluice/pointwise_tiles.h"
#include "sluice/tensor.h"

/// Convolutions with a 1x1 kernel, in this processor's vector instructions.
namespace sluice::pointwise {

struct Kernels;

struct InstructionSet {
  std::string_view name;  ///< Such as "AVX2".
  Simd simd;
  const Kernels* kernels = nullptr;
};

/// Those that this processor runs, the best first. It is empty if there are kernels for none.
std::vector<InstructionSet> instruction_sets();

/// How 32-bit sums become bytes. It rounds as LiteRT's reference kernels do.
struct Requantization {
  /// A sum is scaled by multiplier * 2^(shift - 31). A multiplier is 0 or at least 2^30, and a shift is from
  /// -31 to 31. There is one of each for all output channels, or one for each channel.
  std::span<const std::int32_t> multipliers;
  std::span<const std::int8_t> shifts;
  std::int32_t zero_point = 0;  ///< These three are as stored, and either all int8 or all uint8.
  std::int32_t low = 0;
  std::int32_t high = 0;
};

/// A layer's constants. They are copied, so they need not outlive the constructor that takes them.
struct Filter {
  DataType input_type = DataType::float32;  ///< Or int8 or uint8.
  std::int64_t input_channels = 0;
  std::int64_t output_channels = 0;
  const void* weights = nullptr;  ///< [output][input]: float, or int8 for either integer type.
  const void* bias = nullptr;     ///< Float or int32, or null.
  Activation limits;              ///< For floats.
  std::int32_t input_zero_point = 0;
  std::int32_t weight_zero_point = 0;
  std::optional<Requantization> requantization;  ///< Without it, integers give their exact sums as int32.
};

/// Evenly spaced pixels. Nothing needs to be aligned, but no output may overlap an input.
struct Run {
  const void* input = nullptr;  ///< Channel 0 of the first pixel, or null for padding.
  Bytes input_pitch = 0;        ///< From one pixel to the next.
  void* output = nullptr;       ///< The first channel that is asked for.
  Bytes output_pitch = 0;
  std::int64_t pixels = 0;
};

/// Where a pixel's channels lie: `channels` together, and the next ones `pitch` bytes on. As it is, NHWC.
struct ChannelBlocks {
  std::int64_t channels = std::int64_t{1} << 40;
  Bytes pitch = 0;
};

enum class ImageLayout {
  nhwc,
  blocked,  ///< NCHWc, by the tiles' input and output blocks. A last block takes a whole one's room.
};

/// Packs [output][input] weights as [output / 16][input / 4][16][4], the operands of the 8-bit product. Both
/// counts are rounded up with zeros.
std::vector<std::int8_t> pack_quads(std::span<const std::int8_t> weights, std::int64_t input_channels);

/// One layer, with its weights packed. It serves one thread at a time.
class Convolution {
 public:
  /// `product` is for integers; see integer_product. Throws InputError if the filter makes no sense.
  Convolution(const Filter& filter, const InstructionSet& instructions, Product product = Product::pairs);
  Convolution(Convolution&&) noexcept;
  Convolution& operator=(Convolution&&) noexcept;
  ~Convolution();

  /// Computes these output channels of each pixel. Any tile gives the same results: it takes its pixels one
  /// after another across the runs, and is cut up if it does not fit the registers. The first tile that
  /// `takes_strassen` packs the weights a second time, in 3.5 bytes each.
  void run(std::span<const Run> runs, Range channels, const PointwiseTiles& tiles, ChannelBlocks input = {},
           ChannelBlocks output = {});

  /// Computes one whole image.
  void run(const PointwiseLayer& layer, const PointwiseTiles& tiles, ImageLayout layout, const void* input,
           void* output);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace sluice::pointwise
