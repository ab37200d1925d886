#include "tests/support/random_schedule.h"

#include <random>

#include "sluice/assemble.h"
#include "sluice/error.h"

namespace sluice::testing {
namespace {

class Chooser {
 public:
  explicit Chooser(std::uint64_t seed) : random_(seed) {}

  std::int64_t below(std::int64_t n) { return static_cast<std::int64_t>(random_() % n); }

  Plan plan(const Graph& graph, PartId first, PartId last) {
    Plan plan;
    for (PartId id = first; id <= last; ++id) {
      Stage stage{id, below(4) == 0 ? Making::recompute : Making::rolling, below(2) * below(4)};
      for (const TensorId input : graph.parts[id].inputs) {
        const Tensor& tensor = graph.tensors[input];
        const std::int64_t access = tensor.external                 ? 1 + below(2)
                                    : tensor.role == Role::constant ? below(3)
                                                                    : 0;
        stage.access.push_back(static_cast<Access>(access));
      }
      plan.stages.push_back(stage);
    }
    plan.stripe = graph.space(graph.parts[last]);
    for (std::int64_t& extent : plan.stripe) {
      if (below(2) == 0) extent = 1 + below(extent);
    }
    if (below(2) == 0) plan.reuse = static_cast<Reuse>(1 + below(3));
    if (plan.reuse > Reuse::view) plan.reused = graph.parts[first].inputs[0];
    return plan;
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace

std::optional<Schedule> random_schedule(const Schedule& plain, std::uint64_t seed) {
  Chooser chooser(seed);
  const Graph& graph = *plain.graph;
  const auto first = static_cast<PartId>(chooser.below(std::ssize(graph.parts)));
  const auto last = static_cast<PartId>(first + chooser.below(std::ssize(graph.parts) - first));
  Schedule schedule = plain;
  schedule.plans.erase(schedule.plans.begin() + first, schedule.plans.begin() + last);
  schedule.plans[first] = chooser.plan(graph, first, last);
  try {
    derive(schedule);
  } catch (const ScheduleError&) {
    return {};
  }
  assign_addresses(schedule);
  return schedule;
}

}  // namespace sluice::testing
