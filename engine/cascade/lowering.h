#pragma once

#include <functional>

#include "engine/cascade/reuse.h"
#include "engine/cascade/timeline.h"
#include "sluice/loop_nest.h"

namespace sluice::detail {

/// Turns a schedule's choices into loop nests, and names the buffers that they need.
class Lowering {
 public:
  /// Gets each buffer once, without an address, and gives its index in Schedule::buffers.
  using BufferIndex = std::function<int(const Buffer&)>;

  struct Lowered {
    LoopNest nest;
    Cycles cycles = 0;
    Bytes shared = 0;  ///< The bytes that two of its buffers have in common.
  };

  /// This and `lower` throw ScheduleError if the choices cannot be followed.
  Lowering(const Schedule& schedule, BufferIndex index);

  /// At most once for each plan.
  Lowered lower(int plan) const;

 private:
  class PlanLowering;

  RegionId home(TensorId tensor) const;

  const Schedule& schedule_;
  BufferIndex index_;
  Timeline timeline_;
  ReuseRules rules_;
  std::vector<int> starts_;  ///< Each plan's first position, then the number of parts.
  std::vector<bool> spilled_;
  std::vector<int> wholes_;  ///< Each tensor's buffer at its home, or -1 if it is inside a plan.
};

}  // namespace sluice::detail
