#pragma once

#include "sluice/graph.h"

namespace sluice::constants {

/// Whether `evaluate` knows the part.
bool can_evaluate(const Graph& graph, const Part& part);

/// The contents of the part's output. Its input must have contents.
Contents evaluate(const Graph& graph, const Part& part);

}  // namespace sluice::constants
