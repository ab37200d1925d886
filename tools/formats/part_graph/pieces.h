#pragma once

#include "sluice/builder.h"
#include "sluice/json.h"
#include "sluice/target.h"

namespace sluice::part_graph {

/// A list of at most `max_rank` numbers, none below `least`.
Shape read_shape(const JsonValue& list, std::int64_t least = 0);

/// The target of a part graph that has regions.
Target read_target(const JsonValue& root);

/// Sets the propagators, whole axes and blocks of a part that the file spells out.
void read_geometry(const JsonValue& source, const Graph& graph, Part& part);

/// The kind that a part's "op" names, with the attributes that need no tensor. Opaque if it is not known.
Operator read_operator(const JsonValue& source);

/// Adds a part that has only an operator and attributes. `declared` has the shapes that the file gives for
/// its outputs.
void add_operator(const JsonValue& source, Operator op, std::vector<TensorId> inputs,
                  const std::vector<std::optional<Shape>>& declared, Builder& net);

/// Part graphs may store depthwise weights as [C, KH, KW, 1]. Gives them as [1, KH, KW, C].
Shape depthwise_weights(Shape stored);

}  // namespace sluice::part_graph
