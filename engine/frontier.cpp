#include "sluice/frontier.h"

#include "engine/search/frontier_data.h"
#include "engine/search/pareto.h"
#include "sluice/assemble.h"
#include "sluice/error.h"
#include "sluice/storage.h"

namespace sluice {
namespace {

/// Writing in place ties two addresses together, which can force gaps. This is the same schedule without it
/// wherever the peak allows, if that is anywhere.
std::optional<Schedule> loosened(Schedule schedule) {
  bool changed = false;
  for (Plan& plan : schedule.plans) {
    if (plan.reuse != Reuse::in_place) continue;
    if (plan.memory + whole_bytes(schedule.graph->tensors[plan.reused], *schedule.target) > schedule.memory)
      continue;
    plan.reuse = Reuse::none;
    plan.reused = -1;
    changed = true;
  }
  if (!changed) return std::nullopt;
  derive(schedule);
  return schedule;
}

}  // namespace

Frontier::Data::Data(Graph own_graph, Target own_target, const SearchOptions& options)
    : graph(std::make_shared<const Graph>(std::move(own_graph))),
      target(std::make_shared<const Target>(std::move(own_target))),
      problem(*graph, *target, options) {}

void Frontier::Data::add(std::unique_ptr<const detail::Solution> solution) {
  std::vector<Source> added;
  std::vector<Source> scratch;
  for (const detail::Label& label : solution->frontier()) added.push_back({label, solution.get()});
  detail::unite(sources, added, scratch);
  // More memory that only saves plans is no trade-off.
  const auto as_fast = [](const Source& a, const Source& b) { return a.cycles == b.cycles; };
  sources.erase(std::unique(sources.begin(), sources.end(), as_fast), sources.end());
  points.clear();
  for (const Source& source : sources) points.push_back({source.memory, source.cycles});
  exact = exact && solution->exact();
  solutions.push_back(std::move(solution));
}

const Schedule& Fit::operator*() const {
  if (!fits) throw Error("nothing fits the budget; the least that works is ", schedule.arena(), " bytes");
  return schedule;
}

Frontier::Frontier(std::vector<Schedule> schedules, bool exact, const SearchStats& stats) {
  if (schedules.empty()) throw InputError("a frontier needs at least one schedule");
  for (const Schedule& schedule : schedules) {
    if (!schedule.graph || !schedule.target) throw InputError("a schedule lacks its graph or its target");
  }
  const auto data = std::make_shared<Data>(*schedules[0].graph, *schedules[0].target, SearchOptions{});
  for (const Schedule& schedule : schedules) data->points.push_back({schedule.memory, schedule.cycles});
  data->restored = std::move(schedules);
  data->exact = exact;
  data->stats = stats;
  data_ = data;
}

const std::vector<Point>& Frontier::points() const { return data_->points; }

bool Frontier::exact() const { return data_->exact; }

const SearchStats& Frontier::stats() const { return data_->stats; }

Schedule Frontier::unplaced(std::size_t point) const {
  if (point >= points().size())
    throw InputError("the frontier has no point ", point, ", only ", points().size());
  const Point& source = points()[point];
  Schedule schedule{data_->graph, data_->target};
  if (data_->restored.empty()) {
    data_->sources[point].solution->spell(source.memory, schedule);
  } else {
    schedule = data_->restored[point];
  }
  derive(schedule);
  const auto rounding = static_cast<Cycles>(schedule.graph->parts.size());
  if (schedule.memory != source.memory || std::abs(schedule.cycles - source.cycles) > rounding) {
    if (!data_->restored.empty()) {
      throw InputError("restored point ", point, " claims ", source.memory, " bytes and ", source.cycles,
                       " cycles, but its schedule takes ", schedule.memory, " and ", schedule.cycles);
    }
    throw InternalError("the search promised ", source.memory, " bytes and ", source.cycles,
                        " cycles, but its schedule takes ", schedule.memory, " and ", schedule.cycles,
                        "; does the cost model always give the same answers?");
  }
  return schedule;
}

Schedule Frontier::schedule(std::size_t point) const {
  Schedule schedule = unplaced(point);
  assign_addresses(schedule);
  if (schedule.arena() == schedule.memory) return schedule;
  std::optional<Schedule> other = loosened(schedule);
  if (other) assign_addresses(*other);
  return other && other->arena() < schedule.arena() ? std::move(*other) : std::move(schedule);
}

Fit Frontier::fastest_within(Bytes budget) const {
  const Bytes room = std::min(budget, data_->target->regions[data_->target->fast_region].size);
  Fitter fits(room);
  for (std::size_t point = points().size(); point-- > 0;) {
    if (points()[point].memory > room) continue;
    Schedule found = schedule(point);
    if (fits(found)) return {true, std::move(found)};
  }
  // Gaps between buffers can make a later point's arena the least.
  Fit least{false, schedule(0)};
  for (std::size_t point = 1; point < points().size() && points()[point].memory < least.schedule.arena();
       ++point) {
    if (Schedule other = schedule(point); other.arena() < least.schedule.arena())
      least.schedule = std::move(other);
  }
  return least;
}

}  // namespace sluice
