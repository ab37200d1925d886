#include "sluice/threads.h"

#include <oneapi/tbb/global_control.h>

#include "sluice/error.h"

namespace sluice {

void Threads::execute(const std::function<void()>& work) const {
  if (arena != nullptr) return arena->execute(work);
  if (count < 0) throw InputError("the thread count cannot be negative");
  // An arena wider than this makes oneTBB print a warning.
  const auto allowed =
      static_cast<int>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  tbb::task_arena(count == 0 ? allowed : std::min(count, allowed)).execute(work);
}

}  // namespace sluice
