#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sluice/operator.h"
#include "sluice/propagator.h"
#include "sluice/tensor.h"

namespace sluice {

/// An index into Graph::parts.
using PartId = int;

inline constexpr int max_parts = 1'000'000;
inline constexpr std::int64_t max_extent = std::int64_t{1} << 40;
inline constexpr Bytes max_tensor_bytes = Bytes{1} << 44;

/// A sum or maximum that a part can take piece by piece. It is one more axis of the part's space, after
/// the output's, and propagators may follow it. Striping it costs an accumulator per output element.
struct Reduction {
  std::int64_t extent = 1;
  int accumulator_bytes = 4;
};

/// A unit of work that the hardware does at once.
struct Block {
  Shape input;
  Shape output;
  Cycles compute_cycles = 0;
  Cycles output_cycles = 0;
};

/// The blocks that a part may use, for BlockTableModel. With no blocks, the part is free.
struct BlockTable {
  Shape quantum;
  std::int64_t subkernels = 1;  ///< How often each input block is read.
  int weight_input = -1;        ///< The input that is read again at every block position, if any.
  std::vector<Block> blocks;
};

/// How a part's output may share bytes with inputs that nothing else still needs.
enum class Sharing {
  none,
  in_place,  ///< Each element is written after the same element of any input of the same shape is read.
  view,      ///< No byte changes: outputs, end to end, are the inputs, end to end, from `view_offset` on.
};

/// One operator, or several already fused.
struct Part {
  std::string name;
  Operator op;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  /// One per input. A part with none, or with several outputs, runs whole.
  std::vector<Propagator> propagators;
  /// Output axes that each step must cover whole, such as the one that a softmax sums over.
  PerAxis<int> whole_axes;
  std::optional<Reduction> reduction;
  Sharing sharing = Sharing::none;
  Bytes view_offset = 0;
  Bytes scratch = 0;  ///< Fast memory that its kernel needs for itself.
  std::optional<BlockTable> blocks;
  bool dynamic = false;       ///< The shape of an operand varies within a range; see choose_kernel.
  std::int64_t host_id = -1;  ///< Carried along, never read.

  bool stripeable() const { return outputs.size() == 1 && !propagators.empty(); }
};

/// A network. Each part comes after those that make its inputs.
struct Graph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Part> parts;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  /// What the part's steps tile: the shape of its first output, then its reduction's extent, if any.
  Shape space(const Part& part) const;

  /// The box, padding included, that `made` needs of the part's input number `input`.
  Box needed(const Part& part, int input, const Box& made) const;
};

/// Throws InputError, naming the part or tensor, unless the graph is well formed and within the limits.
void validate(const Graph& graph);

/// Who makes and who reads each tensor, indexed by TensorId.
struct Uses {
  static constexpr PartId none = -1;

  explicit Uses(const Graph& graph);

  std::vector<PartId> producer;
  std::vector<std::vector<PartId>> consumers;  ///< Ascending, each once.
};

}  // namespace sluice
