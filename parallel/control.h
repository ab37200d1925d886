#pragma once

#include <atomic>
#include <mutex>

#include "sluice/plan.h"

namespace sluice::detail {

/// The limits on one call, and its progress. Any thread may use it.
class Control {
 public:
  explicit Control(const PlanOptions& options);

  /// Whether the search must end, given the bytes that the caller holds on top of those counted. Once it is
  /// true, it stays so.
  bool stopped(Bytes more_bytes);
  bool was_stopped() const { return stopped_; }
  void hold(Bytes bytes) { held_ += bytes; }

  /// Sets how many ends the whole call will finish.
  void expect(std::int64_t ends) { expected_ = ends; }
  void finish_end();

  double seconds() const;
  const PlanOptions& options() const { return options_; }

 private:
  const PlanOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopped_ = false;
  std::atomic<Bytes> held_ = 0;
  std::mutex progress_mutex_;
  std::int64_t expected_ = 1;
  std::int64_t finished_ = 0;
};

}  // namespace sluice::detail
