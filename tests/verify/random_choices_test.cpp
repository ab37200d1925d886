#include <doctest/doctest.h>

#include <random>

#include "sluice/error.h"
#include "sluice/verify.h"
#include "tests/support/random_graph.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

/// Makes choices that no search would, most of which cannot be followed.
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

TEST_CASE("whatever choices can be followed give a schedule that verifies") {
  int verified = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Chooser chooser(seed);
    Graph graph = random_graph(seed, {.parts = 1 + seed % 5});
    graph.tensors[graph.inputs[0]].external = seed % 3 == 0;
    graph.tensors[graph.outputs.back()].external |= seed % 7 == 0;
    Target target = three_memories();
    target.alignment = seed % 2 == 0 ? 1 : 16;
    target.capabilities.prefetch = seed % 4 < 2;
    const Schedule plain = unstriped(std::make_shared<Graph>(graph), std::make_shared<Target>(target));
    REQUIRE_NOTHROW(verify(plain));

    for (int trial = 0; trial < 20; ++trial) {
      CAPTURE(trial);
      const auto first = static_cast<PartId>(chooser.below(std::ssize(graph.parts)));
      const auto last = static_cast<PartId>(first + chooser.below(std::ssize(graph.parts) - first));
      Schedule schedule = plain;
      schedule.plans.erase(schedule.plans.begin() + first, schedule.plans.begin() + last);
      schedule.plans[first] = chooser.plan(graph, first, last);
      try {
        derive(schedule);
      } catch (const ScheduleError&) {
        continue;
      }
      assign_addresses(schedule);
      CHECK_NOTHROW(verify(schedule));
      ++verified;
    }
  }
  CHECK(verified > 3000);
}

}  // namespace
}  // namespace sluice::testing
