#pragma once

#include <optional>
#include <vector>

#include "sluice/graph.h"

// Arithmetic on constants. Numbers are doubles, which hold every extent exactly.

namespace sluice::from_onnx {

using Numbers = std::vector<double>;

bool has_contents(const Tensor& tensor);

/// The stored elements. None without contents, or for complex numbers.
std::optional<Numbers> decode(const Tensor& tensor);

/// Integers are cut towards zero and saturate. Empty for complex numbers.
Contents encode(const Numbers& numbers, DataType type);

/// Cuts towards zero and saturates.
std::int64_t to_integer(double number);

/// The contents of the part's only output. Empty if an input has none or the operator is too involved.
Contents evaluate(const Graph& graph, const Part& part);

/// An ONNX operator that works element by element.
struct Elementwise {
  std::string_view name;
  Op kind;  ///< Opaque if Sluice has no such operator.
  int inputs;
  double (*function)(double x, double y, const Operator& op);  ///< Null if constants are not worked out.
  bool test = false;                                           ///< It gives booleans.
};

std::span<const Elementwise> elementwise_operators();

}  // namespace sluice::from_onnx
