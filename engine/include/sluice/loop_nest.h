#pragma once

#include <optional>
#include <vector>

#include "sluice/schedule.h"
#include "sluice/tiling.h"

namespace sluice {

/// Where a stage finds one operand. Position x on an axis is at `(x - origin) mod extent` in the buffer,
/// which is row-major. The origin is 0, except on the axes of `origins`.
struct OperandNest {
  /// On `tiling.axis`, the origin is the start of `tiling.at(k)` or 0, whichever is greater, where k is the
  /// index of loop `band` or, if there is none, the tick of the stage's clock.
  struct Origin {
    Tiling tiling;
    std::optional<int> band;
  };

  int buffer = -1;  ///< An index into Schedule::buffers: what the kernel touches.
  std::vector<Origin> origins;
  /// Set if `buffer` is a copy or a staging buffer: the tensor at its home.
  std::optional<int> home;
  /// When a copy is refilled or a staging buffer emptied. A refill takes the next slot. What is copied by
  /// slice starts at position 0 of its slot on every axis, and has no `origins`.
  enum class Transfer { never, once, each_band, each_step } transfer = Transfer::never;
};

/// One part in a loop nest. Its box is the whole space, cut by each tiling that moves. It skips a step if
/// the tick is outside `roll.ticks` or the box is empty.
struct StageNest {
  PartId part = 0;
  std::vector<Tiling> bands;  ///< One per band loop.
  Tiling roll;
  Shape stripe;  ///< The largest box: the steady one.
  Shape block;
  std::vector<OperandNest> inputs;
  std::vector<OperandNest> outputs;
  std::optional<int> accumulator;  ///< Buffers.
  std::optional<int> scratch;
};

/// Stages that move in step. Each tick first brings the next clock up to date, then runs them in order.
struct Clock {
  Range ticks;
  std::vector<StageNest> stages;
  /// Before tick k, the next clock runs those of its ticks that are below `feed.at(k).end`.
  Tiling feed;
};

/// How staged output rows replace an input. After tick k of the outermost loop (the first band loop, or
/// else clocks[0]), the rows on `axis` below `min((k + 1) * rows, extent) - delay` go home. The rest go
/// when the plan ends.
struct WriteBack {
  int axis = 0;
  std::int64_t rows = 0;
  std::int64_t delay = 0;
};

/// A plan as loops, for a compiler to lower:
///
///     for each index of each band loop, outermost first:
///       run the `prologue` stages, at tick 0
///       for each clock in turn: run the ticks that it has left
///
/// clocks[0] ends with the plan's last part and pulls the others along. A view has no stages at all.
struct LoopNest {
  std::vector<std::int64_t> bands;  ///< Trip counts.
  std::vector<StageNest> prologue;  ///< Stages that the roll does not reach.
  std::vector<Clock> clocks;
  std::optional<WriteBack> write_back;
};

/// One nest for each plan. Throws ScheduleError if the choices cannot be followed or a buffer is missing.
std::vector<LoopNest> loop_nests(const Schedule& schedule);

}  // namespace sluice
