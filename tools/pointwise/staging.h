#pragma once

#include "tools/pointwise/packing.h"

namespace sluice::pointwise {

/// Brings a batch of pixels' bytes into the form that a product takes, and keeps them until the next.
class Stager {
 public:
  Stager(std::int64_t channels, std::uint8_t flip) : channels_(channels), flip_(flip) {}

  /// Makes `count` inputs of so many words: one for each pixel, or for Strassen's product one for each pair.
  /// The first `count` pixels are paired with the last `count`.
  void stage(StagingKernel kernel, std::span<const std::byte* const> pixels, const ChannelBlocks& blocks,
             std::int64_t count, std::int64_t words);

  const std::byte* const* inputs() const { return inputs_.data(); }
  const std::int32_t* corrections() const { return corrections_.data(); }

 private:
  /// Copies the pixels so that the channels of each lie together.
  const std::byte* const* gather(std::span<const std::byte* const> pixels, const ChannelBlocks& blocks);

  const std::int64_t channels_;
  const std::uint8_t flip_;
  std::int64_t pitch_ = 0;  ///< In words.
  AlignedWords staged_;
  std::vector<const std::byte*> inputs_;
  std::vector<std::int32_t> corrections_;
  std::vector<std::byte> gathered_;
  std::vector<const std::byte*> gathered_pixels_;
};

}  // namespace sluice::pointwise
