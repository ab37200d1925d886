#include "bench/simulate.h"

#include <array>
#include <map>
#include <queue>

namespace sluice::bench {
namespace {

/// The seconds of each node's task for one part.
struct PartTasks {
  double& operator[](TracedTask::Node node) { return seconds[static_cast<int>(node)]; }
  std::array<double, 4> seconds{};
};

double simulate_search(std::map<int, PartTasks>& parts, int cores) {
  using enum TracedTask::Node;
  std::priority_queue free(std::greater{}, std::vector<double>(cores));
  const auto run = [&](double ready, double seconds) {
    const double end = std::max(free.top(), ready) + seconds;
    free.pop();
    free.push(end);
    return end;
  };
  double costed = 0;
  double covered = 0;
  for (auto& [position, part] : parts) {
    costed = std::max(costed, run(0, part[stripes] + part[cost]));
    covered = std::max(covered, run(costed, part[merge])) + part[schedules];
    run(0, part[schedules]);
  }
  return covered;
}

}  // namespace

double simulate(std::span<const TracedTask> tasks, double seconds, int cores) {
  std::map<int, std::map<int, PartTasks>> searches;
  for (const TracedTask& task : tasks) {
    searches[task.search][task.position][task.node] = task.end - task.start;
    seconds -= task.end - task.start;
  }
  for (auto& [search, parts] : searches) seconds += simulate_search(parts, cores);
  return seconds;
}

}  // namespace sluice::bench
