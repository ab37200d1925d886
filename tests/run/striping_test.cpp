// However a graph is striped, its outputs are the same to the bit.

#include <doctest/doctest.h>

#include "sluice/plan.h"
#include "sluice/verify.h"
#include "tests/run/cases.h"
#include "tests/support/random_schedule.h"
#include "tests/support/seeds.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

constexpr DataType types[] = {DataType::int8, DataType::float32, DataType::uint8, DataType::int16};

/// Runs the graph as one cascade, at every height of the last stripe and of those inside.
void check_every_height(const Graph& weightless) {
  const Graph graph = with_weights(weightless);
  const std::vector<Array> inputs = random_inputs(graph);
  const std::vector<Array> expected = run(plain_schedule(graph), inputs);
  Plan plan{.stripe = graph.space(graph.parts.back())};
  for (PartId id = 0; id < graph.parts.size(); ++id) plan.stages.push_back({id});
  for (; plan.stripe[1] >= 1; --plan.stripe[1]) {
    CAPTURE(plan.stripe[1]);
    for (const Making making : {Making::rolling, Making::recompute}) {
      for (int i = 0; i + 1 < plan.stages.size(); ++i) plan.stages[i].making = making;
      CHECK(run(scheduled(graph, {plan}), inputs) == expected);
    }
  }
}

/// Verifies and runs every point of the frontier, and says how many there are.
int check_frontier(const Graph& graph, const Target& target) {
  const std::vector<Array> inputs = random_inputs(graph);
  const std::vector<Array> expected = run(plain_schedule(graph, target), inputs);
  PlanOptions options;
  options.threads.count = 1;
  const Frontier frontier = plan(graph, target, options);
  for (std::size_t point = 0; point < frontier.points().size(); ++point) {
    CAPTURE(point);
    const Schedule schedule = frontier.schedule(point);
    CHECK_NOTHROW(verify(schedule));
    CHECK(run(schedule, inputs) == expected);
  }
  return static_cast<int>(frontier.points().size());
}

TEST_CASE("random graphs at every point of their frontiers") {
  int points = 0;
  const int graphs = seeds(400);
  for (int seed = 0; seed < graphs; ++seed) {
    CAPTURE(seed);
    CHECK_NOTHROW(points += check_frontier(random_case(seed, types[seed % 4]), random_target(seed)));
  }
  MESSAGE(graphs, " graphs had ", points, " points");
  CHECK(points > 2 * graphs);
}

TEST_CASE("random graphs under random choices") {
  int striped = 0;
  const int graphs = seeds(600);
  for (int seed = 0; seed < graphs; ++seed) {
    CAPTURE(seed);
    const Schedule plain = plain_schedule(random_case(seed, types[seed % 4]), random_target(seed));
    const std::vector<Array> inputs = random_inputs(*plain.graph, seed);
    const std::vector<Array> expected = run(plain, inputs);
    for (int trial = 0; trial < 20; ++trial) {
      CAPTURE(trial);
      const std::optional<Schedule> schedule = random_schedule(plain, seed * 20 + trial);
      if (!schedule) continue;
      CHECK(run(*schedule, inputs) == expected);
      ++striped;
    }
  }
  CHECK(striped > 2 * graphs);
}

TEST_CASE("tuned 1x1 convolutions give what the portable kernel does") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Builder net;
    const TensorId x = net.input("x", {2, 5, 7, 2 + seed}, DataType::int8, {{0.5F}, {seed - 30}});
    const Window window{.stride = {1 + seed % 2, 1 + seed % 3}, .padding = {seed % 5, seed % 4, 1, seed % 7}};
    const Graph graph = with_weights(net.finish({net.conv2d(x, {70 - seed, window, Padding::given})}));
    // Only the portable kernel streams.
    Plan streamed{{{0}}, graph.space(graph.parts[0])};
    streamed.stripe.back() = 1;
    const std::vector<Array> inputs = random_inputs(graph);
    CHECK(run(plain_schedule(graph), inputs) == run(scheduled(graph, {streamed}), inputs));
  }
}

TEST_CASE("an upsampling between two convolutions") {
  Builder net;
  const TensorId x = net.conv2d(net.input("x", {1, 7, 5, 3}), window(3));
  check_every_height(net.finish({net.conv2d(net.resize(Op::resize_nearest, x, 14, 10), window(5))}));
}

TEST_CASE("a transposed convolution after a convolution") {
  Builder net;
  const TensorId x = net.conv2d(net.input("x", {1, 7, 5, 3}), window(3));
  check_every_height(net.finish({net.transposed_conv2d(x, window(3, 2))}));
}

TEST_CASE("a last column that is never read") {
  Builder net;
  const TensorId x = net.conv2d(net.input("x", {1, 10, 10, 3}), window(3));
  Convolution valid = window(3, 2);
  valid.padding = Padding::given;
  check_every_height(net.finish({net.conv2d(x, valid)}));
}

TEST_CASE("padding is only at a tensor's true edges") {
  for (const int size : {7, 8, 9, 10, 11, 12, 17, 34}) {
    for (int stride = 2; stride <= 4; ++stride) {
      for (int kernel = 2; kernel <= 5; ++kernel) {
        Builder net;
        const TensorId x = net.conv2d(net.input("x", {1, size, size, 2}), window(3));
        check_every_height(net.finish({net.conv2d(x, window(kernel, stride))}));
      }
    }
  }
}

TEST_CASE("a tensor is intact until all its readers are done") {
  Builder net;
  const TensorId x = net.conv2d(net.input("x", {1, 12, 12, 2}), {.channels = 8});
  Convolution valid = window(3);
  valid.padding = Padding::given;
  const TensorId wide = net.depthwise_conv2d(net.pad(x, {0, 1, 1, 0}, {0, 1, 1, 0}), valid);
  const TensorId flat = net.clamp(net.reshape(x, {1, 144, 8}), relu);
  CHECK(check_frontier(with_weights(net.finish({flat, net.add(wide, net.conv2d(x, {}))})), random_target(0)) >
        1);
}

TEST_CASE("scratch, odd sizes and alignment fit in exactly the arena") {
  Builder net;
  const TensorId x = net.conv2d(net.input("x", {1, 13, 11, 3}), {.channels = 7, .window = {{3, 3}}});
  net.last_part().scratch = 500;
  Target target = random_target(0);
  target.alignment = 16;
  CHECK(check_frontier(with_weights(net.finish({net.conv2d(x, window(3, 2))})), target) > 1);
}

}  // namespace
}  // namespace sluice::testing
