#include "parallel/control.h"

#include "sluice/error.h"

namespace sluice::detail {

Control::Control(const PlanOptions& options) : options_(options) {
  if (options.time_limit && !(options.time_limit->count() >= 0))
    throw InputError("the time limit cannot be negative");
}

bool Control::stopped(Bytes more_bytes) {
  if (!stopped_ && (options_.stop.stop_requested() || held_ + more_bytes > options_.memory_limit ||
                    (options_.time_limit && seconds() >= options_.time_limit->count()))) {
    stopped_ = true;
  }
  return stopped_;
}

void Control::finish_end() {
  if (!options_.progress) return;
  const std::lock_guard lock(progress_mutex_);
  if (++finished_ <= expected_)
    options_.progress(static_cast<double>(finished_) / static_cast<double>(expected_));
}

double Control::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace sluice::detail
