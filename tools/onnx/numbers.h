#pragma once

#include <optional>
#include <vector>

#include "sluice/graph.h"
#include "sluice/scalar.h"

// Arithmetic on constants. Numbers are doubles, which hold every extent exactly.

namespace sluice::from_onnx {

using Numbers = std::vector<double>;

bool has_contents(const Tensor& tensor);

/// The stored elements. None without contents, or for complex numbers.
std::optional<Numbers> decode(const Tensor& tensor);

/// Integers are cut towards zero and saturate. Empty for complex numbers.
Contents encode(const Numbers& numbers, DataType type);

/// The contents of the part's only output. Empty if an input has none or the operator is too involved.
Contents evaluate(const Graph& graph, const Part& part);

}  // namespace sluice::from_onnx
