#include <doctest/doctest.h>

#include "sluice/model_file.h"
#include "sluice/plan.h"
#include "sluice/targets.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

// On this target, some points reach their peak only if residual adds stop writing in place.
TEST_CASE("the arenas of MobileNetV2's frontier meet their peaks") {
  const Graph graph = read_model(testing::source_file("samples/mobilenet_v2.json")).graph;
  const Frontier frontier = plan(graph, find_target({"ethos-u65-512"}));
  std::size_t equal = 0;
  for (std::size_t point = 0; point < frontier.points().size(); ++point) {
    CAPTURE(point);
    const Schedule schedule = frontier.schedule(point);
    CHECK(schedule.memory == frontier.points()[point].memory);
    CHECK(100 * schedule.arena() <= 102 * schedule.memory);
    equal += schedule.arena() == schedule.memory;
  }
  CHECK(100 * equal >= 95 * frontier.points().size());
}

}  // namespace
}  // namespace sluice
