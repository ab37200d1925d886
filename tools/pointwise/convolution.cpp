// The loops around the kernels, outermost first:
//
//     batch of pixels        its inputs are staged once, and stay in the second-level cache
//       slab of channels     its weights stay there too
//         tile of pixels     its inputs stay in the first-level cache
//           group of vectors

#include <cstring>

#include "sluice/error.h"
#include "tools/pointwise/kernels.h"
#include "tools/pointwise/packing.h"

namespace sluice::pointwise {
namespace {

constexpr Bytes slab_bytes = 128 << 10;
constexpr Bytes batch_bytes = 192 << 10;
/// Where one slab has all the weights, a batch is read only once, and fits the first-level cache.
constexpr Bytes small_batch_bytes = 8 << 10;
/// Sums that wait for their last step are gathered for this many pixels, and at most this many channels.
constexpr std::int64_t finished_together = 24;
constexpr std::int64_t max_slab_channels = 192;
constexpr std::int64_t max_slab_vectors = max_slab_channels / 4 + 1;

const TileKernels& tile_kernels(const InstructionSet& instructions, Product product) {
  if (instructions.kernels == nullptr) throw InputError("the instruction set has no kernels");
  if (product == Product::floats) return instructions.kernels->floats;
  if (product == Product::pairs) return instructions.kernels->pairs;
  return instructions.simd.vnni ? instructions.kernels->vnni_quads : instructions.kernels->quads;
}

/// Calls `visit(first, count, offset)` for each piece of the channels that lies in one block.
template <class Visit>
void for_each_block(Range channels, const ChannelBlocks& blocks, int element_bytes, Visit visit) {
  const std::int64_t index = channels.begin < blocks.channels ? 0 : channels.begin / blocks.channels;
  std::int64_t lane = channels.begin - index * blocks.channels;
  for (Bytes block = index * blocks.pitch; !channels.empty(); block += blocks.pitch, lane = 0) {
    const std::int64_t count = std::min(channels.size(), blocks.channels - lane);
    visit(channels.begin, count, block + lane * element_bytes);
    channels.begin += count;
  }
}

}  // namespace

class Convolution::Engine {
 public:
  Engine(const Filter& filter, const InstructionSet& instructions, Product product)
      : filter_(filter),
        product_(product),
        packed_(filter, product),
        tiles_(tile_kernels(instructions, product)),
        kernels_(*instructions.kernels),
        simd_(instructions.simd),
        sums_(finished_together * (max_slab_channels + panel_channels) + panel_channels) {}

  const Filter& filter() const { return filter_; }
  int output_bytes() const { return filter_.requantization ? 1 : word_bytes; }

  void run(std::span<const Run> runs, Range channels, const PointwiseTiles& tiles, ChannelBlocks input,
           ChannelBlocks output) {
    if (channels.empty()) return;
    if (channels.begin < 0 || channels.end > filter_.output_channels) {
      throw InputError("the filter has no channels ", channels.begin, " to ", channels.end - 1);
    }
    if (std::min({tiles.height, tiles.width, tiles.output_block, input.channels, output.channels}) < 1) {
      throw InputError("tiles and blocks must not be empty");
    }
    channels_ = channels;
    input_blocks_ = input;
    output_blocks_ = output;
    std::int64_t pixels = 0;
    for (const Run& run : runs) pixels += std::max<std::int64_t>(run.pixels, 0);
    if (pixels == 0) return;
    choose_sizes(tiles, pixels);
    describe_inputs(product_ == Product::floats ? input : ChannelBlocks{});
    for (const Run& run : runs) take(run);
  }

 private:
  void choose_sizes(const PointwiseTiles& tiles, std::int64_t pixels) {
    const std::int64_t lanes = simd_.lanes;
    vectors_ = std::min<std::int64_t>(ceil_div(tiles.output_block, lanes), max_vectors);
    const std::int64_t asked = std::min(tiles.height, pixels) * std::min(tiles.width, pixels);
    const int fits = max_tile_pixels(static_cast<int>(vectors_), simd_.registers);
    tile_pixels_ = ceil_div(asked, ceil_div(asked, fits));

    const Bytes pixel_bytes = packed_.words * word_bytes;
    const std::int64_t unit =
        vectors_ == 3 ? 3 * panel_channels : std::max<std::int64_t>(vectors_ * lanes, panel_channels);
    slab_ = std::max<std::int64_t>(std::min(slab_bytes / pixel_bytes, max_slab_channels) / unit, 1) * unit;
    if (tiles.output_block % lanes != 0) slab_ = std::min(slab_, tiles.output_block);

    const Bytes bytes = channels_.size() * pixel_bytes <= slab_bytes ? small_batch_bytes : batch_bytes;
    const std::int64_t most = std::max<std::int64_t>(bytes / pixel_bytes / tile_pixels_, 1) * tile_pixels_;
    batch_ = std::min(round_up(ceil_div(pixels, ceil_div(pixels, most)), tile_pixels_), pixels);
    remaining_ = pixels;
    taken_ = 0;
    if (std::ssize(inputs_) < batch_) {
      inputs_.resize(batch_);
      outputs_.resize(batch_);
      if (product_ != Product::floats) staged_.resize(batch_ * staged_pitch());
    }
  }

  void describe_inputs(const ChannelBlocks& blocks) {
    const std::int64_t whole_blocks = (packed_.words - 1) / blocks.channels;
    if (whole_blocks > 0 && blocks.pitch == 0) throw InputError("blocks of channels need a pitch");
    const Bytes last = whole_blocks * blocks.pitch;
    job_ = {.block_bytes = std::min(blocks.channels, packed_.words) * word_bytes,
            .block_pitch = blocks.pitch,
            .last_block = {last, last + (packed_.words - whole_blocks * blocks.channels) * word_bytes},
            .limits = filter_.limits};
  }

  /// In words. Pixels that are a multiple of 4 KiB apart would fight for one set of the cache.
  std::int64_t staged_pitch() const { return packed_.words + (packed_.words % 128 == 0 ? 16 : 0); }

  void take(const Run& run) {
    const auto* input = run.input == nullptr ? padding() : static_cast<const std::byte*>(run.input);
    const Bytes input_pitch = run.input == nullptr ? 0 : run.input_pitch;
    for (std::int64_t done = 0; done < run.pixels;) {
      const std::int64_t count = std::min(run.pixels - done, batch_ - taken_);
      const std::byte** inputs = &inputs_[taken_];
      std::byte** outputs = &outputs_[taken_];
      const Run copy = run;
      for (std::int64_t i = 0; i < count; ++i) {
        inputs[i] = input + (done + i) * input_pitch;
        outputs[i] = static_cast<std::byte*>(copy.output) + (done + i) * copy.output_pitch;
      }
      if (product_ != Product::floats) stage(count, input_pitch);
      done += count;
      taken_ += count;
      remaining_ -= count;
      if (taken_ == batch_ || remaining_ == 0) compute_batch();
    }
  }

  /// A pixel of zeros, in the input's own layout.
  const std::byte* padding() {
    const std::int64_t channels = filter_.input_channels;
    const Bytes bytes = (channels - 1) / input_blocks_.channels * input_blocks_.pitch + channels * word_bytes;
    const int zero = product_ == Product::floats ? 0 : filter_.input_zero_point;
    // It grows only at the first padding of a call, when nothing points into it.
    if (std::ssize(padding_) < bytes) padding_.assign(bytes, static_cast<std::byte>(zero));
    return padding_.data();
  }

  /// Brings the newest pixels' bytes into the form that the product takes.
  void stage(std::int64_t pixels, Bytes input_pitch) {
    const bool wide = product_ == Product::pairs;
    const auto copy = wide ? kernels_.stage_16 : kernels_.stage_8;
    const std::int64_t channels = filter_.input_channels;
    const Bytes pitch = staged_pitch() * word_bytes;
    auto* to = reinterpret_cast<std::byte*>(staged_.data()) + taken_ * pitch;
    const auto* from = reinterpret_cast<const std::uint8_t*>(inputs_[taken_]);
    if (input_pitch == channels && input_blocks_.channels >= channels && pitch == channels << wide) {
      copy(from, pixels * channels, packed_.flip, to);
    } else {
      for (std::int64_t p = 0; p < pixels; ++p) {
        for_each_block(
            {0, channels}, input_blocks_, 1, [&](std::int64_t first, std::int64_t count, Bytes at) {
              copy(from + p * input_pitch + at, count, packed_.flip, to + p * pitch + (first << wide));
            });
      }
    }
    for (std::int64_t p = 0; p < pixels; ++p) inputs_[taken_ + p] = to + p * pitch;
  }

  void compute_batch() {
    for (std::int64_t first = channels_.begin; first < channels_.end; first += slab_) {
      compute_slab({first, std::min(first + slab_, channels_.end)});
    }
    taken_ = 0;
  }

  void compute_slab(Range slab) {
    const std::int64_t lanes = simd_.lanes;
    const Range covered{slab.begin & -lanes, round_up(slab.end, lanes)};
    const bool direct = !filter_.requantization && covered == slab &&
                        ((channels_.begin | output_blocks_.channels) & (lanes - 1)) == 0;
    std::array<Bytes, max_slab_vectors> offsets;
    std::array<const std::int32_t*, max_slab_vectors> weights;
    std::int64_t vectors = 0;
    for_each_block(direct ? from_first_asked(slab) : Range{0, covered.size()},
                   direct ? output_blocks_ : ChannelBlocks{}, word_bytes,
                   [&](std::int64_t, std::int64_t count, Bytes at) {
                     for (std::int64_t i = 0; i < count; i += lanes, ++vectors) {
                       offsets[vectors] = at + i * word_bytes;
                       weights[vectors] = packed_.column(covered.begin + vectors * lanes);
                     }
                   });
    Products job = job_;
    job.weights = weights.data();
    job.offsets = offsets.data();
    job.bias = &packed_.bias[covered.begin];
    job.vectors = {0, vectors};
    if (direct) return multiply(job, {0, taken_}, outputs_.data());

    std::array<std::byte*, finished_together> rows;
    for (int p = 0; p < finished_together; ++p)
      rows[p] = reinterpret_cast<std::byte*>(&sums_[p * covered.size()]);
    // An equal share of the batch's tiles at a time.
    std::int64_t tiles = ceil_div(taken_, tile_pixels_);
    const std::int64_t together = finished_together / tile_pixels_;
    for (Range pixels; pixels.end < taken_; tiles -= together) {
      const std::int64_t left = taken_ - pixels.end;
      pixels = {pixels.end, tiles <= together ? taken_ : pixels.end + ceil_div(left * together, tiles)};
      multiply(job, pixels, rows.data());
      finish(slab, covered, pixels);
    }
  }

  Range from_first_asked(Range channels) const {
    return {channels.begin - channels_.begin, channels.end - channels_.begin};
  }

  /// The fewest tiles share the pixels out evenly. The vectors that whole groups leave make a partial one.
  void multiply(Products job, Range pixels, std::byte* const* outputs) const {
    job.inputs = &inputs_[pixels.begin];
    job.outputs = outputs;
    const std::int64_t tiles = ceil_div(pixels.size(), tile_pixels_);
    const std::int64_t narrow = pixels.size() / tiles;
    const std::int64_t in_wide_tiles = pixels.size() % tiles * (narrow + 1);
    const auto sweep = [&](Range vectors, std::int64_t at_once) {
      if (vectors.empty()) return;
      job.vectors = vectors;
      if (in_wide_tiles > 0) tiles_[at_once - 1][narrow](job, {0, in_wide_tiles});
      tiles_[at_once - 1][narrow - 1](job, {in_wide_tiles, pixels.size()});
    };
    const std::int64_t all = job.vectors.end;
    const std::int64_t left = all % vectors_;
    sweep({0, all - left}, vectors_);
    sweep({all - left, all}, left);
  }

  /// Takes the slab's sums from `sums_`, which has those of the `covered` channels, to the output.
  void finish(Range slab, Range covered, Range pixels) const {
    const auto piece = [&](std::int64_t first, std::int64_t count, Bytes at) {
      const std::int64_t channel = channels_.begin + first;
      const std::int32_t* sums = &sums_[channel - covered.begin];
      std::byte* const* outputs = &outputs_[pixels.begin];
      if (const auto& scaling = filter_.requantization) {
        return kernels_.requantize[static_cast<int>(packed_.scales)](
            {sums, covered.size(), pixels.size(), count, &packed_.multipliers[channel],
             &packed_.shifts[channel], scaling->zero_point, scaling->low, scaling->high, outputs, at});
      }
      for (std::int64_t p = 0; p < pixels.size(); ++p) {
        std::memcpy(outputs[p] + at, sums + p * covered.size(), count * word_bytes);
      }
    };
    for_each_block(from_first_asked(slab), output_blocks_, output_bytes(), piece);
  }

  const Filter filter_;  ///< Its arrays are not read after packing.
  const Product product_;
  const PackedFilter packed_;
  const TileKernels& tiles_;
  const Kernels& kernels_;
  const Simd simd_;

  // The call in hand.
  Range channels_;
  ChannelBlocks input_blocks_, output_blocks_;
  std::int64_t vectors_ = 0, tile_pixels_ = 0, slab_ = 0, batch_ = 0;
  Products job_{};              ///< What all slabs share.
  std::int64_t remaining_ = 0;  ///< Pixels that no batch has taken yet.

  // The batch in hand.
  std::int64_t taken_ = 0;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
  AlignedWords staged_;
  AlignedWords sums_;
  std::vector<std::byte> padding_;
};

Convolution::Convolution(const Filter& filter, const InstructionSet& instructions, Product product)
    : engine_(std::make_unique<Engine>(filter, instructions,
                                       filter.input_type == DataType::float32 ? Product::floats : product)) {}
Convolution::Convolution(Convolution&&) noexcept = default;
Convolution& Convolution::operator=(Convolution&&) noexcept = default;
Convolution::~Convolution() = default;

void Convolution::run(std::span<const Run> runs, Range channels, const PointwiseTiles& tiles,
                      ChannelBlocks input, ChannelBlocks output) {
  engine_->run(runs, channels, tiles, input, output);
}

void Convolution::run(const PointwiseLayer& layer, const PointwiseTiles& tiles, ImageLayout layout,
                      const void* input, void* output) {
  const Filter& filter = engine_->filter();
  if (layer.input_channels != filter.input_channels || layer.output_channels != filter.output_channels) {
    throw InputError("the layer's channels are not the filter's");
  }
  const bool blocked = layout == ImageLayout::blocked;
  const Bytes from = (blocked ? tiles.input_block : layer.input_channels) * element_bytes(filter.input_type);
  const Bytes to = (blocked ? tiles.output_block : layer.output_channels) * engine_->output_bytes();
  const std::int64_t down = layer.window.stride[0];
  const std::int64_t across = layer.window.stride[1];
  const std::int64_t left = layer.window.padding[1];
  const std::int64_t width = layer.output_extent(1);
  const Range inside = Range{ceil_div(left, across), ceil_div(left + layer.width, across)}.clipped(width);

  std::vector<Run> runs;
  for (std::int64_t y = 0, height = layer.output_extent(0); y < height; ++y) {
    const auto add = [&](Range columns, const std::byte* source) {
      if (columns.empty()) return;
      std::byte* row = static_cast<std::byte*>(output) + y * width * to;
      runs.push_back({source, across * from, row + columns.begin * to, to, columns.size()});
    };
    const std::int64_t row = y * down - layer.window.padding[0];
    const Range real = row >= 0 && row < layer.height && !inside.empty() ? inside : Range{};
    const std::int64_t first = real.empty() ? 0 : row * layer.width + real.begin * across - left;
    add({0, real.begin}, nullptr);
    add(real, static_cast<const std::byte*>(input) + first * from);
    add({real.end, width}, nullptr);
  }
  if (!blocked) return run(runs, {0, layer.output_channels}, tiles);
  run(runs, {0, layer.output_channels}, tiles, {tiles.input_block, layer.height * layer.width * from},
      {tiles.output_block, layer.output_pixels() * to});
}

}  // namespace sluice::pointwise
