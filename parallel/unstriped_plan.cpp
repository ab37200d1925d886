// Stands in for the search, so that the command links: the frontier is the unstriped schedule alone.

#include "sluice/assemble.h"
#include "sluice/plan.h"

namespace sluice {

struct Frontier::Data {
  Schedule schedule;
  std::vector<Point> points{{schedule.memory, schedule.cycles}};
  SearchStats stats;
};

const Schedule& Fit::operator*() const { return schedule; }
const std::vector<Point>& Frontier::points() const { return data_->points; }
bool Frontier::exact() const { return false; }
const SearchStats& Frontier::stats() const { return data_->stats; }
Schedule Frontier::schedule(std::size_t) const { return data_->schedule; }
Fit Frontier::fastest_within(Bytes budget) const {
  return {data_->schedule.arena() <= budget, data_->schedule};
}

Frontier plan(Graph graph, Target target, const PlanOptions&) {
  return Frontier(std::make_shared<Frontier::Data>(Frontier::Data{
      unstriped(std::make_shared<Graph>(std::move(graph)), std::make_shared<Target>(std::move(target)))}));
}

}  // namespace sluice
