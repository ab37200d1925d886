#pragma once

#include <oneapi/tbb/task_arena.h>

#include "parallel/control.h"

namespace sluice::detail {

/// Traces tasks that follow one another on one thread, if the caller has asked for a trace.
class Laps {
 public:
  /// Starts the first.
  Laps(const Control& control, const TracedTask& task) : control_(control), task_(task) {
    if (!control.options().trace) return;
    task_.thread = tbb::this_task_arena::current_thread_index();
    task_.start = control.seconds();
  }

  /// Ends a task and starts one of `next`, unless it has lasted less than `least` seconds.
  void lap(TracedTask::Node next = {}, double least = 0) {
    if (!control_.options().trace) return;
    task_.end = control_.seconds();
    if (task_.end - task_.start < least) return;
    control_.options().trace(task_);
    task_.node = next;
    task_.start = task_.end;
  }

 private:
  const Control& control_;
  TracedTask task_;
};

}  // namespace sluice::detail
