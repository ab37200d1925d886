#include "tools/pointwise/staging.h"

#include <cstring>

namespace sluice::pointwise {

void Stager::stage(StagingKernel kernel, std::span<const std::byte* const> pixels,
                   const ChannelBlocks& blocks, std::int64_t count, std::int64_t words) {
  // Inputs that are a multiple of 4 KiB apart would fight for one set of the cache.
  std::int64_t pitch = round_up(words, staged_together / 2);
  if (pitch % 128 == 0) pitch += 16;
  if (pitch != pitch_ || std::ssize(inputs_) < count) {
    pitch_ = pitch;
    staged_.resize(std::max(std::ssize(staged_), round_up(count, 4) * pitch));
    corrections_.resize(count * strassen_corrections);
    inputs_.resize(count);
    for (std::int64_t p = 0; p < count; ++p)
      inputs_[p] = reinterpret_cast<const std::byte*>(&staged_[p * pitch]);
  }
  kernel({.inputs = blocks.channels < channels_ ? gather(pixels, blocks) : pixels.data(),
          .output = reinterpret_cast<std::byte*>(staged_.data()),
          .output_pitch = pitch * word_bytes,
          .corrections = corrections_.data(),
          .pixels = count,
          .channels = channels_,
          .flip = flip_,
          .partner = std::ssize(pixels) - count});
}

const std::byte* const* Stager::gather(std::span<const std::byte* const> pixels,
                                       const ChannelBlocks& blocks) {
  gathered_.resize(pixels.size() * channels_);
  gathered_pixels_.resize(pixels.size());
  for (std::size_t p = 0; p < pixels.size(); ++p) {
    std::byte* to = &gathered_[p * channels_];
    gathered_pixels_[p] = to;
    for (std::int64_t first = 0, at = 0; first < channels_; first += blocks.channels, at += blocks.pitch) {
      std::memcpy(to + first, pixels[p] + at, std::min(blocks.channels, channels_ - first));
    }
  }
  return gathered_pixels_.data();
}

}  // namespace sluice::pointwise
