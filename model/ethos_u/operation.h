#pragma once

#include <optional>

#include "model/ethos_u/accelerator.h"
#include "sluice/graph.h"

namespace sluice::npu {

enum class Engine {
  convolution,  ///< Each output reads every input channel.
  depthwise,
  pooling,
  elementwise,  ///< Only the output unit works.
  fused,        ///< The output unit does it on the way out of the operation before.
};

/// A part, as the accelerator runs it.
struct Operation {
  Engine engine = Engine::elementwise;
  /// The output is NHWC, and `window` slides over the input. Otherwise its pixels form one row, each with a
  /// kernel to itself.
  bool image = false;
  bool has_channels = true;  ///< False if the input's channels are summed away, and each output is a pixel.
  Extents input;             ///< After any upsampling. For a convolution, the depth is that of one group.
  Window window;
  std::int64_t groups = 1;
  int element_bytes = 1;     ///< Of the input.
  bool weighted = false;     ///< Input 1 is its weights, and input 2, if any, its bias.
  double output_cycles = 0;  ///< Per element.
  Bytes scratch = 0;
};

/// Gives nothing if the accelerator cannot run the part.
std::optional<Operation> lower(const Graph& graph, const Part& part, const Accelerator& accelerator);

}  // namespace sluice::npu
