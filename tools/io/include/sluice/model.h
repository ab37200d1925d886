#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sluice/target.h"

namespace sluice {

/// What a model file holds.
struct Model {
  Graph graph;
  std::optional<Target> target;    ///< A part graph's own regions, if it has any.
  std::vector<std::string> notes;  ///< What the user should know about how it was read, a line each.
};

struct ReadOptions {
  bool external_inputs = false;  ///< See Tensor::external.
  bool external_outputs = false;
  std::vector<std::string> keep;        ///< The names of tensors; see Tensor::kept.
  std::map<std::string, Shape> shapes;  ///< By the name of a graph input. The other shapes follow.
  /// The arrays that the inputs will be given, in order. They settle what an ONNX file leaves open.
  std::vector<Shape> fed;
  /// See `simplify`. Without it, parts and tensors keep the file's order and none is folded away.
  bool simplify = true;
  /// Gives constants their contents even where that takes work. Only an executor needs them, and the graph is
  /// otherwise the same.
  bool weights = true;
  bool any_shape = false;  ///< Set it for a RangedGraph; see SimplifyOptions.
};

}  // namespace sluice
