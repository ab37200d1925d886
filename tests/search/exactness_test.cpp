#include "sluice/builder.h"
#include "sluice/ethos_u.h"
#include "sluice/verify.h"
#include "sluice/work.h"
#include "tests/search/brute_force.h"
#include "tests/search/random_problem.h"
#include "tests/support/seeds.h"

namespace sluice::testing {
namespace {

TEST_CASE("the frontier is that of brute force, with each pruning rule on and off") {
  for (int seed = 0; seed < seeds(100); ++seed) {
    CAPTURE(seed);
    RandomProblem problem =
        random_problem(seed, {.parts = 2 + seed % 4, .max_extent = 4 + seed % 5, .max_channels = 3});
    SearchSpace& space = problem.options.space;
    space.max_axes = 1 + seed / 4 % 3;
    space.max_cascade = 5;
    std::optional<std::vector<Point>> expected;
    while (!(expected = brute_force(problem.graph, problem.target, space, 3000)) && space.max_axes > 0) {
      --(space.max_cascade > 3 || (space.max_axes == 1 && space.max_cascade > 1) ? space.max_cascade
                                                                                 : space.max_axes);
    }
    if (!expected) continue;
    for (int rules = 0; rules < 8; ++rules) {
      CAPTURE(rules);
      problem.options.pruning = {(rules & 1) != 0, (rules & 2) != 0, (rules & 4) != 0};
      REQUIRE(problem.solve().points() == *expected);
    }
  }
}

TEST_CASE("pruning loses nothing on graphs too large for brute force, whatever the goal") {
  for (int seed = 0; seed < seeds(60); ++seed) {
    CAPTURE(seed);
    RandomProblem problem =
        random_problem(seed, {.parts = 6 + seed % 5, .max_extent = 20, .max_channels = 12});
    PlanOptions& options = problem.options;
    options.space.max_axes = 1 + seed % 2;
    options.pruning = {false, false, false};
    const std::vector<Point> all = problem.solve().points();
    options.pruning = {};
    const Frontier frontier = problem.solve();
    REQUIRE(frontier.points() == all);
    for (const std::size_t point : {std::size_t{0}, all.size() / 2}) verify(frontier.schedule(point));

    options.goal = Goal::least_memory;
    CHECK(problem.solve().points().at(0).memory == all[0].memory);

    const std::size_t middle = all.size() / 2;
    options.budget = all[middle].memory;
    options.goal = Goal::frontier;
    CHECK(problem.solve().points() == std::vector(all.begin(), all.begin() + middle + 1));
    options.goal = Goal::fastest;
    if (const Fit fit = frontier.fastest_within(*options.budget); fit && fit->memory == *options.budget) {
      CHECK(problem.solve().points() == std::vector{all[middle]});
    }

    if (all[0].memory == 0) continue;
    options.budget = all[0].memory - 1;
    const Frontier none = problem.solve();
    CHECK(none.points().size() == 1);
    CHECK(none.points().at(0).memory == all[0].memory);
    CHECK_FALSE(none.fastest_within(*options.budget));
  }
}

TEST_CASE("a long graph's frontier is the best of its groups' plans, though it is searched in stretches") {
  for (int seed = 0; seed < seeds(12); ++seed) {
    CAPTURE(seed);
    RandomProblem problem = random_problem(seed, {.parts = 100, .max_extent = 8, .max_channels = 4});
    problem.target.spill_region.reset();
    problem.target.capabilities.reorder = false;
    problem.options.space = {.max_cascade = 4, .max_axes = 1, .through_waists = true};
    const std::vector<Group> groups = plan_groups(problem.graph, problem.target, problem.options);
    const auto fewest_cycles = [&](Bytes memory) {
      std::vector<Cycles> before(problem.graph.parts.size() + 1, max_cycles);
      before[0] = 0;
      for (const Group& group : groups) {
        for (const Plan& plan : group.plans) {
          if (plan.memory > memory) continue;
          before[group.last + 1] = std::min(before[group.last + 1], before[group.first] + plan.cycles);
        }
      }
      return before.back();
    };
    const Frontier frontier = problem.solve();
    Cycles slower = max_cycles;
    for (const Point& point : frontier.points()) {
      REQUIRE(fewest_cycles(point.memory - 1) == slower);
      REQUIRE(fewest_cycles(point.memory) == point.cycles);
      slower = point.cycles;
    }
    CHECK(fewest_cycles(unlimited) == slower);
    verify(frontier.schedule(0));

    // Other orders are bounded by the first one's frontier, and borrow its plans.
    problem.target.capabilities.reorder = true;
    const std::vector<Point> pruned = problem.solve().points();
    problem.options.goal = Goal::least_memory;
    CHECK(problem.solve().points().at(0).memory == pruned[0].memory);
    problem.options.goal = Goal::frontier;
    problem.options.pruning = {false, false, false};
    CHECK(problem.solve().points() == pruned);
  }
}

TEST_CASE("a cascade runs through a narrow tensor where ending there would need more") {
  Builder builder("net");
  TensorId x = builder.input("image", {1, 64, 64, 16});
  const Window halving{.kernel = {3, 3}, .stride = {2, 2}};
  SUBCASE("to overwrite a larger input") {
    x = builder.conv2d(builder.depthwise_conv2d(x, {.window = halving}), {.channels = 64});
  }
  SUBCASE("where two branches cross") {
    x = builder.conv2d(x, {.channels = 64});
    const TensorId left = builder.conv2d(x, {16, halving});
    x = builder.conv2d(builder.add(left, builder.conv2d(x, {16, halving})), {.channels = 64});
  }
  const Frontier frontier = plan(builder.finish({x}), ethos_u55(256));
  CHECK(frontier.schedule(0).plans.size() == 1);
  CHECK(frontier.points()[0].memory < 64 * 64 * 16 + 32 * 32 * 16);
}

}  // namespace
}  // namespace sluice::testing
