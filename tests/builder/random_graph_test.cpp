#include "tests/support/random_graph.h"

#include <doctest/doctest.h>

#include <set>

namespace sluice {
namespace {

TEST_CASE("random graphs keep to their options and cover the operators") {
  std::set<Op> kinds;
  int forks = 0;
  for (int seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    const testing::RandomGraphOptions options{.parts = 1 + seed % 9, .max_extent = 2 + seed % 11};
    const Graph graph = testing::random_graph(seed, options);
    CHECK(graph.parts.size() == options.parts);
    for (const Part& part : graph.parts) {
      kinds.insert(part.op.kind);
      const Shape& shape = graph.tensors[part.outputs[0]].shape;
      CHECK(volume(shape) > 0);
      CHECK(std::max(shape[1], shape[2]) <= options.max_extent);
      CHECK(shape[3] <= options.max_channels);
    }
    const Uses uses(graph);
    for (const auto& readers : uses.consumers) forks += readers.size() > 1;
  }
  CHECK(kinds.size() == 24);
  CHECK(forks > 200);
}

}  // namespace
}  // namespace sluice
