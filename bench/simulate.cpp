#include "bench/simulate.h"

#include <map>
#include <queue>

namespace sluice::bench {
namespace {

/// Tasks that wait for one another. Of those that are ready, the one that was added first runs first.
class Tasks {
 public:
  int add(double seconds, const std::vector<int>& awaited = {}) {
    const int id = static_cast<int>(tasks_.size());
    for (const int other : awaited) tasks_[other].followers.push_back(id);
    tasks_.push_back({seconds, awaited.size()});
    return id;
  }

  double seconds_on(std::size_t cores) && {
    std::priority_queue ready(std::greater{}, std::vector<int>());
    std::priority_queue running(std::greater{}, std::vector<std::pair<double, int>>());
    for (int id = 0; id < tasks_.size(); ++id) {
      if (tasks_[id].awaited == 0) ready.push(id);
    }
    double now = 0;
    while (!ready.empty() || !running.empty()) {
      for (; !ready.empty() && running.size() < cores; ready.pop())
        running.emplace(now + tasks_[ready.top()].seconds, ready.top());
      now = running.top().first;
      for (const int follower : tasks_[running.top().second].followers) {
        if (--tasks_[follower].awaited == 0) ready.push(follower);
      }
      running.pop();
    }
    return now;
  }

 private:
  struct Task {
    double seconds = 0;
    std::size_t awaited = 0;
    std::vector<int> followers;
  };

  std::vector<Task> tasks_;
};

/// The tasks of one search, in the order in which one thread ran them.
double simulate_search(std::span<const TracedTask> traced, int cores) {
  using enum TracedTask::Node;
  Tasks tasks;
  std::map<int, std::vector<int>> of_part;  // Those that its next node waits for.
  std::vector<int> costs;
  std::map<int, int> covered;  // The latest `schedules` of each stretch.
  int all_costed = -1;
  for (const TracedTask& task : traced) {
    const double seconds = task.end - task.start;
    std::vector<int>& own = of_part[task.position];
    if (task.node == stripes) {
      own = {tasks.add(seconds)};
    } else if (task.node == cost) {
      costs.push_back(tasks.add(seconds, own));
    } else if (task.node == merge) {
      if (all_costed < 0) all_costed = tasks.add(0, costs);
      own = {tasks.add(seconds, {task.stretch == 0 ? all_costed : covered.at(0)})};
    } else if (task.node == lanes) {
      own.push_back(tasks.add(seconds, {own[0]}));
    } else {
      if (covered.contains(task.stretch)) own.push_back(covered[task.stretch]);
      covered[task.stretch] = tasks.add(seconds, own);
    }
  }
  return std::move(tasks).seconds_on(cores);
}

}  // namespace

double simulate(std::span<const TracedTask> tasks, double seconds, int cores) {
  std::map<int, std::vector<TracedTask>> searches;
  for (const TracedTask& task : tasks) {
    searches[task.search].push_back(task);
    seconds -= task.end - task.start;
  }
  for (const auto& [search, own] : searches) seconds += simulate_search(own, cores);
  return seconds;
}

}  // namespace sluice::bench
