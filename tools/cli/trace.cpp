#include "tools/cli/trace.h"

#include <fmt/core.h>

#include <array>

namespace sluice::cli {

std::string chrome_trace(std::span<const TracedTask> tasks) {
  constexpr std::array nodes{"stripes", "cost", "merge", "lanes", "schedules"};
  std::string text = "[";
  for (const TracedTask& task : tasks) {
    text += fmt::format(
        R"({}{{"name":"{}","ph":"X","pid":0,"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"search":{},"position":{}}}}})",
        text.size() > 1 ? ",\n" : "", nodes[static_cast<int>(task.node)], task.thread, 1e6 * task.start,
        1e6 * (task.end - task.start), task.search, task.position);
  }
  return text + "]\n";
}

}  // namespace sluice::cli
