#pragma once

#include <optional>

#include "tools/formats/tflite/file.h"

namespace sluice::tflite {

using Integers = std::vector<std::int64_t>;

/// The longest list whose values are followed.
inline constexpr std::int64_t most_integers = 1024;

/// One operator of the file, whose inputs have their final shapes.
struct Call {
  const Graph& graph;
  const Operator& source;
  BuiltinOperator code;
  std::vector<TensorId> inputs;  ///< -1 where one is left out.
  std::vector<TensorId> outputs;

  bool has(int input) const { return input < inputs.size() && inputs[input] >= 0; }
  /// Throws InputError if the input is left out.
  TensorId id(int input) const;
  const sluice::Tensor& tensor(int input) const { return graph.tensors[id(input)]; }
  const Shape& shape(int input) const { return tensor(input).shape; }
  int rank(int input) const { return static_cast<int>(shape(input).size()); }

  /// The inputs that are not left out.
  std::vector<TensorId> given_inputs() const;

  /// The values of a small integer input, if they are known before the model runs.
  std::optional<Integers> integers(int input) const;
  /// The same, and throws InputError unless there are `count` of them.
  std::optional<Integers> integers(int input, int count) const;
};

/// What an operator of the file is to Sluice.
struct Translation {
  /// Opaque where Sluice lacks the arithmetic. It may still know how the operator reads its inputs.
  sluice::Operator op;
  std::vector<TensorId> inputs;  ///< Less those that became attributes.
  std::vector<Shape> shapes;     ///< Of the outputs. Empty if `infer_shape` gives it.

  // For an opaque operator, one of:
  Op like = Op::opaque;      ///< A kind that reads as it does, with the attributes in `op`.
  bool elementwise = false;  ///< See describe_elementwise.
  std::vector<Propagator> propagators;

  bool in_place = false;  ///< Beside `propagators`; see Sharing::in_place.
  Bytes scratch = 0;
  std::optional<Integers> values;  ///< Of the output, if shapes and attributes alone give them.
  /// If it can be taken apart: for each output, the slice of the first input that makes it.
  std::vector<sluice::Operator> slices;
};

using Translated = std::optional<Translation>;

/// Nothing if the operator is not known, or if an attribute is not known before the model runs.
Translated translate(const Call& call, std::string_view name);

/// The same for the operators that only move elements.
Translated translate_movement(const Call& call);

/// The same for the operators that cut pieces out of a tensor.
Translated translate_cut(const Call& call);

/// The same for a custom operator of this name.
Translated translate_custom(const Call& call, std::string_view name);

/// The values of the operator's output, if it is arithmetic on shapes.
std::optional<Integers> evaluate(const Call& call, const Translation& translation);

/// How many positions lie `step` apart from `begin` on, before `end`. `step` may be negative, but not 0.
inline std::int64_t steps_between(std::int64_t begin, std::int64_t end, std::int64_t step) {
  return std::max<std::int64_t>(step > 0 ? ceil_div(end - begin, step) : ceil_div(begin - end, -step), 0);
}

/// Throws InputError if there would be too many axes.
Shape with_axis(const Shape& shape, int axis, std::int64_t extent);

Translation reshape_to(const Call& call, const Shape& shape);

}  // namespace sluice::tflite
