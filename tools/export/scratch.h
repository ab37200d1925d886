#pragma once

#include "tools/formats/tflite/file.h"

namespace sluice::tflite {

/// TFLite Micro rounds every buffer of its arena up to this.
inline constexpr Bytes micro_alignment = 16;

/// What TFLite Micro's reference kernel for an operator asks of the arena while it runs. The runtime puts
/// that in whatever gap the offsets leave, or else on top, so they must leave one.
Bytes kernel_scratch(File& file, const SubGraph& subgraph, const Operator& op);

}  // namespace sluice::tflite
