#include <cstring>

#include "sluice/error.h"
#include "tools/pointwise/blocking.h"
#include "tools/pointwise/packing.h"
#include "tools/pointwise/staging.h"
#include "tools/pointwise/strassen.h"

namespace sluice::pointwise {
namespace {

/// Results that cannot go straight to the output wait in the first-level cache.
constexpr Bytes waiting_bytes = 12 << 10;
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

template <class Pointer>
void space_evenly(Pointer* pointers, std::int64_t count, Pointer first, Bytes pitch) {
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) pointers[i] = first + i * pitch;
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
        stager_(filter.input_channels, packed_.flip) {}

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
    const bool by_strassen = suits_strassen(tiles, pixels);
    if (by_strassen && !strassen_) strassen_.emplace(packed_, strassen_channels(simd_));
    blocking_ = {simd_, product_, by_strassen, tiles, packed_.words, pixels};
    remaining_ = pixels;
    taken_ = 0;
    if (std::ssize(inputs_) < blocking_.batch_pixels) {
      inputs_.resize(blocking_.batch_pixels);
      outputs_.resize(blocking_.batch_pixels);
    }
    rows_.clear();
    describe_inputs(product_ == Product::floats ? input : ChannelBlocks{});
    for (const Run& run : runs) take(run);
  }

 private:
  bool suits_strassen(const PointwiseTiles& tiles, std::int64_t pixels) const {
    const PointwiseTiles used{.output_block = tiles.output_block,
                              .height = std::min(tiles.height, pixels),
                              .width = std::min(tiles.width, pixels)};
    const std::int64_t group = strassen_channels(simd_);
    return takes_strassen(product_, simd_, filter_.input_channels, channels_.size(), used) &&
           channels_.begin % group == 0 && lie_together(channels_, group);
  }

  /// Whether no group of so many of these channels is split between blocks of the output.
  bool lie_together(Range channels, std::int64_t group) const {
    return output_blocks_.channels >= channels_.size() ||
           (output_blocks_.channels % group == 0 && (channels.begin - channels_.begin) % group == 0);
  }

  /// Makes room for the results of as many tiles as wait together.
  void make_rows() {
    const Bytes pitch =
        (round_up(std::min(blocking_.slab_channels, channels_.size()), simd_.lanes) + simd_.lanes) *
        output_bytes();
    rows_.resize(std::min(
        std::max<std::int64_t>(waiting_bytes / pitch / blocking_.tile_pixels, 1) * blocking_.tile_pixels,
        blocking_.batch_pixels));
    waiting_.resize(std::max(std::ssize(waiting_), std::ssize(rows_) * pitch / word_bytes));
    space_evenly(rows_.data(), std::ssize(rows_), reinterpret_cast<std::byte*>(waiting_.data()), pitch);
  }

  void describe_inputs(const ChannelBlocks& blocks) {
    const std::int64_t whole_blocks = (packed_.words - 1) / blocks.channels;
    if (whole_blocks > 0 && blocks.pitch == 0) throw InputError("blocks of channels need a pitch");
    const Bytes last = whole_blocks * blocks.pitch;
    job_ = {.block_bytes = std::min(blocks.channels, packed_.words) * word_bytes,
            .block_pitch = blocks.pitch,
            .last_block = {last, last + (packed_.words - whole_blocks * blocks.channels) * word_bytes},
            .results = packed_.results,
            .limits = filter_.limits,
            .byte_limits = packed_.byte_limits};
  }

  void take(const Run& run) {
    const auto* input = run.input == nullptr ? padding() : static_cast<const std::byte*>(run.input);
    const Bytes input_pitch = run.input == nullptr ? 0 : run.input_pitch;
    for (std::int64_t done = 0; done < run.pixels;) {
      const std::int64_t count = std::min(run.pixels - done, blocking_.batch_pixels - taken_);
      space_evenly(&outputs_[taken_], count, static_cast<std::byte*>(run.output) + done * run.output_pitch,
                   run.output_pitch);
      space_evenly(&inputs_[taken_], count, input + done * input_pitch, input_pitch);
      done += count;
      taken_ += count;
      remaining_ -= count;
      if (taken_ == blocking_.batch_pixels || remaining_ == 0) compute_batch();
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

  void compute_batch() {
    const std::int64_t count = blocking_.by_strassen ? ceil_div(taken_, 2) : taken_;
    job_.inputs = inputs_.data();
    if (product_ != Product::floats) {
      const StagingKernel kernel = blocking_.by_strassen        ? kernels_.stage_strassen
                                   : product_ == Product::pairs ? kernels_.stage_pairs
                                                                : kernels_.stage_quads;
      stager_.stage(kernel, std::span(inputs_).first(taken_), input_blocks_, count, blocking_.input_words);
      job_.inputs = stager_.inputs();
      job_.corrections = stager_.corrections();
    }
    job_.partner = taken_ - count;
    for (std::int64_t first = channels_.begin; first < channels_.end; first += blocking_.slab_channels) {
      const Range slab{first, std::min(first + blocking_.slab_channels, channels_.end)};
      if (blocking_.by_strassen) {
        compute_slab_by_strassen(slab);
      } else {
        compute_slab(slab);
      }
    }
    taken_ = 0;
  }

  /// The offsets of all left halves come before those of the right ones.
  void compute_slab_by_strassen(Range slab) {
    const std::int64_t half = strassen_channels(simd_) / 2;
    const std::int64_t vectors = slab.size() / 2 / simd_.lanes;
    std::array<Bytes, max_slab_vectors> offsets;
    std::array<const std::int32_t*, max_slab_vectors> columns;
    std::int64_t vector = 0;
    const auto piece = [&](std::int64_t first, std::int64_t count, Bytes at) {
      for (std::int64_t group = 0; group < count; group += 2 * half) {
        for (std::int64_t i = group; i < group + half; i += simd_.lanes, ++vector) {
          columns[vector] = strassen_->column(channels_.begin + first + i);
          offsets[vector] = at + i * output_bytes();
          offsets[vector + vectors] = at + (i + half) * output_bytes();
        }
      }
    };
    for_each_block(from_first_asked(slab), output_blocks_, output_bytes(), piece);
    Products job = job_;
    job.columns = columns.data();
    job.offsets = offsets.data();
    job.vectors = {0, vectors};
    multiply(job, {0, taken_ - job.partner}, outputs_.data());
  }

  void compute_slab(Range slab) {
    const std::int64_t lanes = simd_.lanes;
    const Range covered{slab.begin & -lanes, round_up(slab.end, lanes)};
    const bool direct = covered == slab && ((channels_.begin | output_blocks_.channels) & (lanes - 1)) == 0 &&
                        (!filter_.requantization || lie_together(slab, blocking_.vectors * lanes));
    std::array<Bytes, max_slab_vectors> offsets;
    std::array<const std::int32_t*, max_slab_vectors> columns;
    std::int64_t vectors = 0;
    for_each_block(direct ? from_first_asked(slab) : Range{0, covered.size()},
                   direct ? output_blocks_ : ChannelBlocks{}, output_bytes(),
                   [&](std::int64_t, std::int64_t count, Bytes at) {
                     for (std::int64_t i = 0; i < count; i += lanes, ++vectors) {
                       offsets[vectors] = at + i * output_bytes();
                       columns[vectors] = &packed_.panels[packed_.column(covered.begin + vectors * lanes)];
                     }
                   });
    Products job = job_;
    job.columns = columns.data();
    job.offsets = offsets.data();
    job.vectors = {0, vectors};
    if (direct) return multiply(job, {0, taken_}, outputs_.data());

    if (rows_.empty()) make_rows();
    for (Range pixels; pixels.end < taken_;) {
      pixels = {pixels.end, std::min(pixels.end + std::ssize(rows_), taken_)};
      multiply(job, pixels, rows_.data());
      finish(slab, covered, pixels);
    }
  }

  Range from_first_asked(Range channels) const {
    return {channels.begin - channels_.begin, channels.end - channels_.begin};
  }

  /// The fewest tiles share the pixels out evenly. The vectors that whole groups leave make a partial one.
  void multiply(Products job, Range pixels, std::byte* const* outputs) const {
    job.inputs += pixels.begin;
    job.outputs = outputs;
    if (job.corrections != nullptr) job.corrections += pixels.begin;
    // A lone pixel would make a slow tile, so it joins another if there is a kernel for that.
    const std::int64_t usual = blocking_.tile_pixels;
    const bool joins = pixels.size() > 1 && pixels.size() % usual == 1 &&
                       usual < max_tile_pixels(product_, static_cast<int>(blocking_.vectors), simd_);
    const std::int64_t tiles = ceil_div(pixels.size(), usual) - (joins ? 1 : 0);
    const std::int64_t narrow = pixels.size() / tiles;
    const std::int64_t in_wide_tiles = pixels.size() % tiles * (narrow + 1);
    const auto sweep = [&](Range vectors, std::int64_t at_once) {
      if (vectors.empty()) return;
      job.vectors = vectors;
      const auto& kernels = blocking_.by_strassen ? kernels_.strassen : tiles_[at_once - 1];
      if (in_wide_tiles > 0) kernels[narrow](job, {0, in_wide_tiles});
      kernels[narrow - 1](job, {in_wide_tiles, pixels.size()});
    };
    const std::int64_t all = job.vectors.end;
    const std::int64_t left = all % blocking_.vectors;
    sweep({0, all - left}, blocking_.vectors);
    sweep({all - left, all}, left);
  }

  /// Takes the slab's results from `rows_`, which have those of the `covered` channels, to the output.
  void finish(Range slab, Range covered, Range pixels) const {
    const auto piece = [&](std::int64_t first, std::int64_t count, Bytes at) {
      const Bytes from = (channels_.begin + first - covered.begin) * output_bytes();
      for (std::int64_t p = 0; p < pixels.size(); ++p) {
        std::memcpy(outputs_[pixels.begin + p] + at, rows_[p] + from, count * output_bytes());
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
  std::optional<StrassenFilter> strassen_;  ///< Packed when a tile first asks for it.

  // The call in hand.
  Range channels_;
  ChannelBlocks input_blocks_, output_blocks_;
  Blocking blocking_;
  Products job_{};              ///< What all slabs share.
  std::int64_t remaining_ = 0;  ///< Pixels that no batch has taken yet.

  // The batch in hand.
  std::int64_t taken_ = 0;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
  Stager stager_;
  AlignedWords waiting_;
  std::vector<std::byte*> rows_;  ///< Of `waiting_`, one for each pixel that waits.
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
