#include <doctest/doctest.h>

#include "sluice/verify.h"
#include "tests/support/random_graph.h"
#include "tests/support/random_schedule.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

TEST_CASE("whatever choices can be followed give a schedule that verifies") {
  int verified = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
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
      const std::optional<Schedule> schedule = random_schedule(plain, seed * 20 + trial);
      if (!schedule) continue;
      CHECK_NOTHROW(verify(*schedule));
      ++verified;
    }
  }
  CHECK(verified > 3000);
}

}  // namespace
}  // namespace sluice::testing
