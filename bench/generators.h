#pragma once

#include <span>
#include <string_view>

#include "sluice/graph.h"

// Networks of any size, int8 and without weights. Each has about `parts` parts: whole blocks are added until
// there are enough. Shapes vary from block to block, so that few neighbours are costed alike.

namespace sluice::bench {

/// Depthwise and pointwise convolutions in turn.
Graph chain(int parts);

/// MobileNetV2's inverted residual blocks.
Graph residual_stack(int parts);

/// U-Nets of four levels, one after another.
Graph unets(int parts);

/// DenseNet blocks of six layers, each of which reads all before it.
Graph dense_blocks(int parts);

/// Modules of parallel branches, three parts each, that a concat joins. They are listed level by level.
Graph wide_fans(int parts, int branches);

/// Encoder layers with four heads, on 64 tokens of 128 channels.
Graph transformer_encoder(int parts);

/// A residual denoiser on a 3840x2160 image.
Graph image_4k(int parts);

struct Generator {
  std::string_view name;
  Graph (*make)(int parts);
};

/// All of the above, with fans of 8 branches. In each, the edges grow in proportion to the parts.
std::span<const Generator> generators();

}  // namespace sluice::bench
