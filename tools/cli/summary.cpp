#include "tools/cli/summary.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "sluice/explain.h"
#include "sluice/sizes.h"

namespace sluice::cli {
namespace {

constexpr int frontier_rows = 7;
constexpr int cascade_rows = 6;
constexpr int holder_rows = 6;

double percent(std::int64_t share, std::int64_t total) {
  return total > 0 ? 100.0 * static_cast<double>(share) / static_cast<double>(total) : 0;
}

/// Both ends, and points between that are evenly spread along the curve on logarithmic axes.
std::set<std::size_t> spread(const std::vector<Point>& points) {
  const auto position = [](const Point& point) {
    return std::log1p(static_cast<double>(point.memory)) - std::log1p(static_cast<double>(point.cycles));
  };
  const double length = position(points.back()) - position(points.front());
  std::set<std::size_t> rows{0, points.size() - 1};
  for (std::size_t i = 1; i < points.size(); ++i) {
    const auto row = [&](std::size_t at) {
      return std::floor((position(points[at]) - position(points[0])) / length * (frontier_rows - 1));
    };
    if (points.size() <= frontier_rows || row(i) > row(i - 1)) rows.insert(i);
  }
  return rows;
}

std::string part_span(const Graph& graph, const Plan& plan, std::size_t width) {
  const std::string& first = graph.parts[plan.stages.front().part].name;
  if (plan.stages.size() == 1) return shortened(first, 2 * width);
  return shortened(first, width) + " -> " + shortened(graph.parts[plan.stages.back().part].name, width);
}

/// The output's stripe, and then the reduction's if it is cut: "1x1x7x32/64".
std::string describe_stripe(const Graph& graph, const Plan& plan) {
  const std::optional<Reduction>& reduction = graph.parts[plan.stages.back().part].reduction;
  if (!reduction) return to_string(plan.stripe);
  const std::string output = to_string(Shape(plan.stripe.begin(), plan.stripe.end() - 1));
  return plan.stripe.back() < reduction->extent ? fmt::format("{}/{}", output, plan.stripe.back()) : output;
}

/// A line for graph inputs, and one for outputs, if one of them spans a quarter of the peak or more.
std::string suggest_external(const Schedule& schedule, const Explanation& peak) {
  std::string text;
  for (const bool inputs : {true, false}) {
    const std::vector<TensorId>& ids = inputs ? schedule.graph->inputs : schedule.graph->outputs;
    const auto large = std::ranges::find_if(peak.holders, [&](const Holder& holder) {
      const Buffer& buffer = schedule.buffers[holder.buffer];
      return buffer.kind == BufferKind::whole && 4 * buffer.bytes >= schedule.memory &&
             std::ranges::count(ids, buffer.tensor) > 0;
    });
    if (large == peak.holders.end()) continue;
    text += fmt::format("  With --external-{}, only a stripe of '{}' would count.\n",
                        inputs ? "inputs" : "outputs", shortened(large->name, 30));
  }
  return text;
}

/// The plans that are not one part run whole, longest first and then largest.
std::vector<int> striped_plans(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  std::vector<int> numbers;
  for (int number = 0; number < schedule.plans.size(); ++number) {
    const Plan& plan = schedule.plans[number];
    if (plan.stages.size() > 1 || plan.stripe != graph.space(graph.parts[plan.stages[0].part])) {
      numbers.push_back(number);
    }
  }
  std::ranges::stable_sort(numbers, std::greater(), [&](int number) {
    return std::pair(schedule.plans[number].stages.size(), schedule.plans[number].memory);
  });
  return numbers;
}

}  // namespace

std::string shortened(std::string name, std::size_t width) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  if (name.size() <= width) return name;
  std::size_t from = name.size() - width + 2;
  while (from < name.size() && (name[from] & 0xC0) == 0x80) ++from;  // Not inside a UTF-8 character.
  return ".." + name.substr(from);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string latency(Cycles cycles, const Target& target) {
  if (target.clock_hz <= 0) return "";
  const double milliseconds = 1e3 * static_cast<double>(cycles) / target.clock_hz;
  return milliseconds < 1 ? fmt::format("{:.1f} us", 1e3 * milliseconds)
                          : fmt::format("{:.2f} ms", milliseconds);
}

std::string describe_bytes(Bytes bytes) {
  return bytes < 1024 ? format_size(bytes)
                      : fmt::format("{} B ({})", format_count(bytes), format_size(bytes));
}

std::string describe_cost(const Schedule& schedule) {
  const Target& target = *schedule.target;
  std::string text = fmt::format("arena {} in {}, ", describe_bytes(schedule.arena()),
                                 target.regions[target.fast_region].name);
  text += counted(schedule.cycles, "cycle");
  if (target.clock_hz > 0) text += fmt::format(" ({})", latency(schedule.cycles, target));
  return text;
}

std::string summarize_problem(const Problem& problem) {
  std::string text =
      fmt::format("{} ({}) on {}\n", shortened(problem.graph->name, 60),
                  counted(problem.graph->parts.size(), "part"), shortened(problem.target->name, 60));
  return text + summarize_notes(problem);
}

std::string summarize_notes(const Problem& problem) {
  std::string text;
  for (const std::string& note : problem.notes) text += fmt::format("Note: {}\n", shortened(note, 2000));
  return text;
}

std::string summarize_frontier(const Frontier& frontier, const Target& target, std::optional<Point> chosen) {
  const std::vector<Point>& points = frontier.points();
  std::set<std::size_t> rows = spread(points);
  const std::size_t marked = std::find(points.begin(), points.end(), chosen) - points.begin();
  if (marked < points.size()) rows.insert(marked);

  std::string text = fmt::format("Frontier: {}, {}{}\n", counted(points.size(), "point"),
                                 frontier.exact() ? "exact" : "not exact, as the search was stopped early",
                                 rows.size() < points.size() ? " (--json lists them all)" : "");
  constexpr auto line = "{:>2}{:>13} {:>11} {:>13}{:>{}} {:>11}\n";
  const int latency_width = target.clock_hz > 0 ? 13 : 0;
  text += fmt::format(line, "", "bytes", "memory", "cycles", latency_width > 0 ? "latency" : "",
                      latency_width, "vs fastest");
  for (const std::size_t row : rows) {
    const auto [memory, cycles] = points[row];
    const double ratio = cycles == points.back().cycles ? 1 : percent(cycles, points.back().cycles) / 100;
    text += fmt::format(line, row == marked ? ">" : "", format_count(memory), format_size(memory),
                        format_count(cycles), latency_width > 0 ? " " + latency(cycles, target) : "",
                        latency_width, fmt::format("{:.2f}x", ratio));
  }
  return text;
}

std::string summarize_plans(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  constexpr auto line = "{:>7}{:>7}  {:<16}{:>11}{:>8}  {}\n";
  std::string text;
  const std::vector<int> striped = striped_plans(schedule);
  const std::int64_t cascades = std::ssize(striped);
  const std::int64_t whole = std::ssize(schedule.plans) - cascades;
  for (const int number :
       std::set(striped.begin(), striped.end() - std::max<int>(cascades - cascade_rows, 0))) {
    const Plan& plan = schedule.plans[number];
    text += fmt::format(
        line, number, plan.stages.size(), describe_stripe(graph, plan), format_size(plan.memory),
        fmt::format("{:.0f}%", percent(plan.cycles, schedule.cycles)), part_span(graph, plan, 22));
  }
  if (cascades == 0) {
    text = "  Every part runs whole.\n";
  } else {
    text.insert(0, fmt::format(line, "plan", "parts", "stripe", "memory", "cycles", "from -> to"));
    std::vector<std::string> rest;
    if (cascades > cascade_rows) rest.push_back(counted(cascades - cascade_rows, "more striped plan"));
    if (whole > 0) rest.push_back(counted(whole, "part") + " run whole");
    if (!rest.empty()) text += fmt::format("   and {}\n", fmt::join(rest, ", and "));
  }
  if (const Target& target = *schedule.target; !schedule.spilled.empty()) {
    const RegionId region = *homes(graph.tensors[schedule.spilled[0]], target).spill;
    text += fmt::format("  {} spilled to {}, whose arena is {}\n", counted(schedule.spilled.size(), "tensor"),
                        target.regions[region].name, describe_bytes(schedule.arenas[region]));
  }
  return text;
}

std::string summarize_peak(const Schedule& schedule, const SearchSpace& space) {
  const Graph& graph = *schedule.graph;
  const Explanation peak = explain(schedule, peak_plan(schedule), space);
  std::string text = "Peak: " + describe_bytes(schedule.memory);
  if (!schedule.plans.empty()) {
    text += fmt::format(" in plan {}, {}", peak.plan, part_span(graph, schedule.plans[peak.plan], 28));
  }
  text += '\n';

  const auto add_row = [&](Bytes bytes, const std::string& name, const std::string& use) {
    text += fmt::format("{:>13} B{:>5.0f}%  ", format_count(bytes), percent(bytes, schedule.memory));
    text += use.empty() ? name + '\n' : fmt::format("{:<30}  {}\n", shortened(name, 30), shortened(use, 80));
  };
  const std::size_t shown = peak.holders.size() <= holder_rows ? peak.holders.size() : holder_rows - 1;
  Bytes rest = schedule.memory;
  for (std::size_t i = 0; i < shown; ++i) {
    add_row(peak.holders[i].bytes, peak.holders[i].name, peak.holders[i].use);
    rest -= peak.holders[i].bytes;
  }
  if (shown < peak.holders.size()) add_row(rest, counted(peak.holders.size() - shown, "more buffer"), "");

  for (const auto& [side, cut] : {std::pair("starts", peak.start), std::pair("ends", peak.end)}) {
    if (cut.reason == Cut::Reason::edge) continue;
    text += fmt::format("  It {} there because {}.\n", side, shortened(cut.why, 400));
  }
  return text + suggest_external(schedule, peak);
}

std::string summarize_shortfall(const Schedule& least, Bytes budget, const SearchSpace& space) {
  const Target& target = *least.target;
  for (RegionId id = 0; id < target.regions.size(); ++id) {
    const Region& region = target.regions[id];
    if (id == target.fast_region || least.arenas[id] <= region.size) continue;
    return fmt::format("it does not fit: {} has {}, but {} are needed there", region.name,
                       describe_bytes(region.size), describe_bytes(least.arenas[id]));
  }
  const Region& fast = target.regions[target.fast_region];
  const Bytes needed = least.arena();
  std::string text = fmt::format("it does not fit in {}{}. The least budget that works is {} B",
                                 describe_bytes(std::min(budget, fast.size)),
                                 fast.size < budget ? ", the size of " + fast.name : "", needed);
  if (needed >= 1024) text += fmt::format(" ({})", format_size(needed));
  text += fast.size < needed ? fmt::format(", and {} must be that large.\n", fast.name) : ".\n";
  text += summarize_peak(least, space);
  text.pop_back();
  return text;
}

}  // namespace sluice::cli
