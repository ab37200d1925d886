#pragma once

#include <oneapi/tbb/task_arena.h>

#include <functional>

namespace sluice {

/// Where parallel work runs. Results are the same wherever that is.
struct Threads {
  int count = 0;                     ///< 0 uses every core that oneTBB allows. 1 starts no workers.
  tbb::task_arena* arena = nullptr;  ///< The host's arena; it overrides `count`.

  /// Calls `work` in the host's arena, or in one of its own.
  void execute(const std::function<void()>& work) const;
};

}  // namespace sluice
