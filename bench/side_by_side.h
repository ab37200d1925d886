#pragma once

#include <algorithm>
#include <ctime>
#include <functional>
#include <limits>
#include <vector>

namespace sluice::bench {

/// The least processor time that each job takes, in seconds. They take turns, so that whatever else loads
/// the machine slows them alike.
inline std::vector<double> best_seconds(const std::vector<std::function<void()>>& jobs, int rounds,
                                        int repeats) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  std::vector<double> best(jobs.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      for (int repeat = 0; repeat < repeats; ++repeat) {
        const double start = now();
        jobs[job]();
        best[job] = std::min(best[job], now() - start);
      }
    }
  }
  return best;
}

}  // namespace sluice::bench
