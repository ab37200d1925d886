#pragma once

#include "sluice/graph.h"

namespace sluice::moves {

/// Replaces runs of reshapes, transposes and slices by single ones. A run may fork. Models that were
/// converted from NCHW are full of them: ShuffleNet takes every other channel in six moves, where one slice
/// will do.
///
/// Only the parts marked in `movable` are touched, and no tensor marked in `pinned` goes. Parts that go are
/// left empty.
void shorten(Graph& graph, const std::vector<bool>& movable, const std::vector<bool>& pinned);

}  // namespace sluice::moves
