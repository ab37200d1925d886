#pragma once

#include <span>

#include "sluice/describe.h"
#include "sluice/error.h"

namespace sluice::operators {

/// The largest kernel, stride or step, and the largest factor that `validate` allows in a propagator.
inline constexpr std::int64_t max_factor = std::int64_t{1} << 20;

template <class... Pieces>
void require(bool condition, const Pieces&... pieces) {
  if (!condition) throw InputError(pieces...);
}

/// An operator and its inputs, whose shapes are within the limits.
struct Operands {
  const Graph& graph;
  const Operator& op;
  std::span<const TensorId> ids;

  int count() const { return static_cast<int>(ids.size()); }
  const Tensor& tensor(int input) const { return graph.tensors[ids[input]]; }
  const Shape& shape(int input) const { return tensor(input).shape; }
  int rank(int input) const { return static_cast<int>(shape(input).size()); }
  const Tensor& output(const Part& part) const { return graph.tensors[part.outputs[0]]; }

  /// Checks that op.axes are distinct axes of input 0, and marks them.
  PerAxis<bool> marked_axes() const;
  /// Checks that op.axes is one axis of input 0.
  int only_axis() const;
};

/// What one kind of operator means.
struct Rule {
  int least_inputs;
  int most_inputs;
  /// Checks the inputs and gives the usual shape of the result. Null if the kind is told its shape.
  Shape (*shape)(const Operands&);
  /// Fills in the part, after `shape` has passed.
  void (*describe)(const Operands&, Part&);
  /// The output may differ from the usual shape, and `describe` checks it.
  bool loose = false;
};

// windows.cpp
extern const Rule convolution_rule, depthwise_rule, transposed_rule, pool_rule, resize_rule;
// arithmetic.cpp
extern const Rule unary_rule, binary_rule, fully_connected_rule, matmul_rule, reduce_rule, softmax_rule,
    normalize_rule, local_response_rule;
// movement.cpp
extern const Rule pad_rule, concat_rule, split_rule, slice_rule, reshape_rule, transpose_rule, gather_rule;

/// The same map in its lowest terms, or a whole axis if even those are too large.
AxisMap lowest_terms(AxisMap map);

/// Checks the bias, if input 2 is one, and has it follow the output's channels.
void describe_bias(const Operands& in, std::int64_t channels, int channel_axis, Part& part);

/// The bytes of a partial sum of this input's elements.
int accumulator_bytes(const Tensor& input);

void require_output(const Shape& actual, const Shape& expected);

}  // namespace sluice::operators
