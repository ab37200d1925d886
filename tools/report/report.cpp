#include "sluice/report.h"

#include <oneapi/tbb/parallel_for.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "sluice/error.h"
#include "sluice/explain.h"
#include "sluice/footprint.h"
#include "sluice/loop_nest.h"
#include "sluice/storage.h"

// Records that come in thousands are arrays; page/report.js names their fields.

namespace sluice {
namespace {

using Json = nlohmann::json;

/// The page before and after its data. Both are empty in a build without D3.
constexpr const char* page_halves[] = {
#include "page.inc"
};

/// Parts times schedules: a few megabytes.
constexpr std::size_t stage_allowance = 40'000;
constexpr std::size_t least_schedules = 8;

/// The points to spell out: evenly spread, with both ends and the chosen one.
std::vector<std::size_t> spread(std::size_t points, std::size_t parts, std::size_t chosen) {
  const std::size_t count = std::min(points, std::max(least_schedules, stage_allowance / (parts + 1)));
  std::set<std::size_t> picked{0, chosen};
  for (std::size_t i = 1; i < count; ++i) picked.insert(i * (points - 1) / (count - 1));
  return {picked.begin(), picked.end()};
}

Json graph_json(const Graph& graph, const Target& target) {
  Json tensors = Json::array();
  for (const Tensor& tensor : graph.tensors) {
    // The page only sums constants up.
    tensors.push_back(tensor.role == Role::constant
                          ? Json()
                          : Json{tensor.name, to_string(tensor.shape), to_string(tensor.type),
                                 whole_bytes(tensor, target)});
  }
  Json parts = Json::array();
  for (const Part& part : graph.parts) {
    std::vector<TensorId> inputs;
    Bytes weights = 0;
    for (const TensorId id : part.inputs) {
      if (graph.tensors[id].role == Role::constant) {
        weights += whole_bytes(graph.tensors[id], target);
      } else {
        inputs.push_back(id);
      }
    }
    const bool own = part.op.kind == Op::opaque && !part.op.name.empty();
    parts.push_back({part.name, own ? part.op.name : to_string(part.op.kind), inputs, part.outputs, weights,
                     operation_count(graph, part) / 2});
  }
  return {{"tensors", tensors}, {"parts", parts}};
}

Json plans_json(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  std::vector<std::string> stripes(graph.parts.size());
  const auto note = [&](const StageNest& stage) {
    if (stage.stripe != graph.space(graph.parts[stage.part])) stripes[stage.part] = to_string(stage.stripe);
  };
  for (const LoopNest& nest : loop_nests(schedule)) {
    std::ranges::for_each(nest.prologue, note);
    for (const Clock& clock : nest.clocks) std::ranges::for_each(clock.stages, note);
  }
  Json plans = Json::array();
  for (const Plan& plan : schedule.plans) {
    Json stages = Json::array();
    for (const Stage& stage : plan.stages) stages.push_back({stage.part, stripes[stage.part]});
    plans.push_back({plan.memory, plan.cycles, std::move(stages)});
  }
  return plans;
}

Json schedule_json(std::size_t point, const Schedule& schedule, const SearchSpace& space) {
  Json buffers = Json::array();
  for (const Buffer& buffer : schedule.buffers) {
    if (buffer.region != schedule.target->fast_region) continue;
    const bool weights = buffer.tensor >= 0 && schedule.graph->tensors[buffer.tensor].role == Role::constant;
    buffers.push_back({static_cast<int>(buffer.kind), weights ? -1 : buffer.tensor, buffer.part,
                       buffer.address, buffer.bytes, buffer.first_plan, buffer.last_plan,
                       buffer.kind == BufferKind::whole ? "" : to_string(buffer.shape)});
  }
  const Explanation peak = explain(schedule, peak_plan(schedule), space);
  Json holders = Json::array();
  for (const Holder& holder : peak.holders) {
    holders.push_back(
        {holder.name, holder.bytes, holder.use, static_cast<int>(schedule.buffers[holder.buffer].kind)});
  }
  return {{"point", point},
          {"arena", schedule.arena()},
          {"plans", plans_json(schedule)},
          {"buffers", std::move(buffers)},
          {"spilled", schedule.spilled},
          {"peak",
           {{"plan", peak.plan}, {"holders", holders}, {"start", peak.start.why}, {"end", peak.end.why}}}};
}

}  // namespace

std::string report_page(const Frontier& frontier, const ReportOptions& options) {
  if (*page_halves[0] == 0) {
    throw Error("this build of Sluice cannot write reports: it was built without D3 (see SLUICE_D3)");
  }
  const std::vector<Point>& points = frontier.points();
  const Fit fit = frontier.fastest_within(options.budget.value_or(unlimited));
  const Graph& graph = *fit.schedule.graph;
  const Target& target = *fit.schedule.target;
  const std::size_t chosen = std::ranges::find(points, fit.schedule.memory, &Point::memory) - points.begin();

  const std::vector<std::size_t> spelled = spread(points.size(), graph.parts.size(), chosen);
  std::vector<Json> schedules(spelled.size());
  options.threads.execute([&] {
    tbb::parallel_for({}, spelled.size(), [&](std::size_t i) {
      const std::size_t point = spelled[i];
      schedules[i] =
          schedule_json(point, point == chosen ? fit.schedule : frontier.schedule(point), options.space);
    });
  });

  Json data = graph_json(graph, target);
  data.update({{"model", graph.name},
               {"target", target.name},
               {"region", target.regions[target.fast_region].name},
               {"clock", target.clock_hz},
               {"budget", options.budget ? Json(*options.budget) : Json()},
               {"fits", fit.fits},
               {"exact", frontier.exact()},
               {"notes", options.notes},
               {"chosen", chosen}});
  for (const Point& point : points) data["points"].push_back({point.memory, point.cycles});
  data["schedules"] = std::move(schedules);

  // Without a '<', no name can end the element that holds the data.
  const std::string text =
      boost::replace_all_copy(data.dump(-1, ' ', true, Json::error_handler_t::replace), "<", "\\u003c");
  return std::string(page_halves[0]).append(text).append(page_halves[1]);
}

}  // namespace sluice
