#pragma once

#include <memory>

#include "sluice/steps.h"

namespace sluice {

/// What a replay went through.
struct Replayed {
  std::int64_t runs = 0;
  std::int64_t copies = 0;
};

/// Follows steps without computing anything, by keeping track of which elements each buffer holds. It shares
/// no logic with the search: from a schedule it takes the buffers and the claims, and from the graph what
/// each step must read. Its time and memory do not grow with the size of tensors.
///
/// Each call throws ScheduleError, naming the plan, part and tensor, at the first thing that does not hold.
class Replay {
 public:
  /// Checks that buffers are large enough, do not collide and fit their regions, and that the memory is as
  /// claimed. The schedule must outlive the replay.
  explicit Replay(const Schedule& schedule);
  explicit Replay(Schedule&&) = delete;
  ~Replay();

  /// Checks that the step finds each element that it needs at the address where it looks.
  void perform(const Step& step);

  /// Checks that outputs, kept tensors and state are whole, and that the cycles are as claimed.
  Replayed finish();

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

/// Replays the schedule's own steps.
Replayed verify(const Schedule& schedule);

}  // namespace sluice
