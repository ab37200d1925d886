#pragma once

#include "sluice/graph.h"

namespace sluice {

struct SimplifyOptions {
  /// Works out the contents of the constants that it makes. The graph is the same without them.
  bool contents = true;
  /// Leaves out the rewrites that hang on extents, so that a graph has the same parts at every shape.
  bool any_shape = false;
};

/// Rewrites a valid graph into one that gives the same bits and can need less memory:
///
/// - A part that reads only constants becomes a constant.
/// - A part that changes nothing goes, and a run of reshapes, transposes and slices becomes one if one will
/// do.
/// - A pad becomes the padding of the windows that read it.
/// - A clamp becomes the activation of the part before it.
/// - A split that is not a view becomes slices, which can be striped.
///
/// Inputs, outputs, state and tensors that are kept or name their homes or layout all stay. So do parts that
/// are opaque, or have blocks, scratch or hand-made propagators. Tensors that nothing uses any more are
/// dropped, so ids change; names and host ids do not.
Graph simplify(Graph graph, const SimplifyOptions& options = {});

}  // namespace sluice
