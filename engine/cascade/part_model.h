#pragma once

#include <boost/container/small_vector.hpp>

#include "sluice/storage.h"
#include "sluice/tiling.h"

namespace sluice::detail {

/// One per operand of a part.
template <class T>
using PerOperand = boost::container::small_vector<T, 4>;

/// All that costing needs to know of one part on one target, asked for once.
struct PartModel {
  struct Input {
    const Tensor* tensor = nullptr;
    double element_bytes = 1;  ///< As stored.
    Shape granule;
    BufferSize size;
    Shape reach;             ///< What running whole reads of each axis.
    PerAxis<unsigned> tied;  ///< For each axis, the bit of the axis of the space that it follows, or 0.
    double whole_bytes = 0;  ///< That a whole copy moves.
    Bytes whole_buffer = 0;
  };

  PartModel(const Graph& graph, PartId id, const Target& target);

  /// Whether steps may cut this axis of the space.
  bool divisible(int axis) const { return (divisible_axes >> axis & 1) != 0; }

  /// How the part moves under a band loop that asks this of its output.
  Tiling band(const Tiling& asked) const;

  const Graph& graph;
  const Target& target;
  const Part& part;
  std::unique_ptr<PartCost> cost;
  Shape space;
  Shape quantum;  ///< One per axis of the space.
  int output_rank = 0;
  unsigned divisible_axes = 0;
  Bytes scratch = 0;  ///< Aligned.
  PerOperand<Input> inputs;
  PerOperand<double> output_bytes;
};

/// Whether a part can share a plan with others, or be striped. A part that writes state cannot: its stripes
/// would change what other steps still have to read.
bool cascadable(const Graph& graph, const Part& part);

/// Whether the loop that reaches a part's output on `axis` goes on into the part.
bool passes(const Part& part, int axis);

}  // namespace sluice::detail
