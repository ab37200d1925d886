#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sluice/target.h"

namespace sluice {

/// How a part reads an input whose home is outside the fast region.
enum class Access {
  in_place,
  copy_whole,   ///< Copied once, before the part's first step.
  copy_slices,  ///< The box of each step is copied before it.
};

/// How a part inside a cascade makes the rows that later parts ask for.
enum class Making {
  rolling,    ///< Only new rows, into a ring.
  recompute,  ///< The whole window, afresh at each step.
};

/// One part's choices in a plan.
struct Stage {
  PartId part = 0;
  Making making = Making::rolling;
  /// Rolling: the rows made at each step, or 0 to move in step with the consumers.
  std::int64_t rows = 0;
  std::vector<Access> access;  ///< One per input; those left out are read in place.

  Access access_to(int input) const { return input < access.size() ? access[input] : Access::in_place; }
  bool operator==(const Stage&) const = default;
};

/// How a plan's output shares bytes with inputs that die in it.
enum class Reuse {
  none,
  view,       ///< Its only part is a view, and has no steps.
  in_place,   ///< Its only part writes straight over `Plan::reused`.
  overwrite,  ///< Output rows wait in a staging ring, then replace finished rows of `Plan::reused`.
};

/// One cascade: parts that take turns on stripes.
struct Plan {
  std::vector<Stage> stages;  ///< Producers first. The last one's `making` and `rows` mean nothing.
  /// What the last part does in a step, per axis of its space. Loops nest in the order of the axes: the
  /// innermost striped axis rolls, and the others are bands.
  Shape stripe;
  Reuse reuse = Reuse::none;
  TensorId reused = -1;
  Bytes memory = 0;  ///< All that is alive in the fast region while it runs.
  Cycles cycles = 0;
  /// Axes that keep their loop although `stripe` covers them, because it does not at a larger shape.
  PerAxis<int> looped;

  bool operator==(const Plan&) const = default;
};

enum class BufferKind {
  whole,  ///< A tensor at its home, constants and external tensors included.
  rolling,
  recompute,    ///< Also a band that is made at once.
  copy,         ///< A stage's copy of one input.
  staging,      ///< Output on its way to the caller, or over an input.
  accumulator,  ///< A streamed reduction's partial results, in the shape of the output.
  scratch,
};

/// A span of bytes with one use.
struct Buffer {
  BufferKind kind = BufferKind::whole;
  TensorId tensor = -1;  ///< None for scratch.
  PartId part = -1;      ///< The part that a copy, staging, accumulator or scratch buffer serves.
  int input = -1;        ///< Which of that part's inputs a copy holds.
  Shape shape;           ///< The extents of one slot, rounded as the layout demands.
  int slots = 1;         ///< 2 if double-buffered. Each takes `bytes / slots`.
  Bytes bytes = 0;
  int first_plan = 0;  ///< It lives through these plans, inclusive.
  int last_plan = 0;
  RegionId region = 0;
  Bytes address = 0;  ///< From the start of the region's arena.

  bool operator==(const Buffer&) const = default;
};

/// Plans that cover a graph, in order, with an address for every buffer.
struct Schedule {
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Target> target;
  std::vector<Plan> plans;
  std::vector<TensorId> spilled;  ///< The tensors that live at Homes::spill, ascending.
  std::vector<Buffer> buffers;
  Bytes memory = 0;  ///< The largest of the plans'.
  Cycles cycles = 0;
  std::vector<Bytes> arenas;  ///< Per region: where its last buffer ends.
  bool least_arena = false;   ///< No addresses give a smaller arena in the fast region.

  Bytes arena() const { return arenas[target->fast_region]; }
};

}  // namespace sluice
