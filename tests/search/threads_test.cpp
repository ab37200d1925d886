#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <atomic>
#include <thread>

#include "bench/generators.h"
#include "sluice/error.h"
#include "sluice/ethos_u.h"
#include "sluice/verify.h"
#include "tests/search/random_problem.h"
#include "tests/support/seeds.h"

namespace sluice::testing {
namespace {

/// All that a caller can see of a frontier, but for its statistics.
auto contents(const Frontier& frontier) {
  std::vector<std::tuple<std::vector<Plan>, std::vector<TensorId>, std::vector<Buffer>>> schedules;
  const std::size_t stride = 1 + frontier.points().size() / 8;
  for (std::size_t point = 0; point < frontier.points().size(); point += stride) {
    const Schedule schedule = frontier.schedule(point);
    schedules.emplace_back(schedule.plans, schedule.spilled, schedule.buffers);
  }
  return std::pair(frontier.points(), schedules);
}

/// Calls a function each time that the search asks about a part.
class WatchedModel : public CostModel {
 public:
  explicit WatchedModel(std::function<void()> watch) : watch_(std::move(watch)) {}

  std::unique_ptr<PartCost> cost(const Graph&, const Part& part, const Target& target) const override {
    return std::make_unique<Cost>(single_pass_rates(part, target, 1), watch_);
  }

 private:
  struct Cost : UniformCost {
    Cost(const Rates& rates, const std::function<void()>& watch) : UniformCost(rates), watch(watch) {}
    Rates rates(const Shape&) const override {
      watch();
      return least_rates();
    }
    const std::function<void()>& watch;
  };

  std::function<void()> watch_;
};

RandomProblem watched(std::function<void()> watch) {
  RandomProblem problem{bench::residual_stack(16), ethos_u55(256)};
  problem.target.cost_model = std::make_shared<WatchedModel>(std::move(watch));
  return problem;
}

TEST_CASE("schedules are the same at 1, 2 and 16 threads") {
  const tbb::global_control many(tbb::global_control::max_allowed_parallelism, 16);
  for (int seed = 0; seed < seeds(24); ++seed) {
    CAPTURE(seed);
    RandomProblem problem = random_problem(seed, {.parts = 20, .max_extent = 16, .max_channels = 8});
    problem.options.goal = static_cast<Goal>(seed % 3);
    const auto alone = contents(problem.solve());
    for (const int threads : {2, 16}) {
      problem.options.threads.count = threads;
      CHECK((contents(problem.solve()) == alone));
    }
  }
}

TEST_CASE("schedules are the same where threads share long merges, or take different stretches") {
  const tbb::global_control many(tbb::global_control::max_allowed_parallelism, 16);
  RandomProblem problem{{}, ethos_u55(256)};
  SUBCASE("stretches") { problem.graph = bench::residual_stack(52); }
  SUBCASE("long merges") { problem.graph = bench::chain(14); }
  SUBCASE("merges in turn") {
    problem.graph = bench::residual_stack(4);
    problem.target.spill_region = problem.target.constant_region;
  }
  std::atomic<bool> divided = false;
  problem.options.threads.count = 1;
  const auto alone = contents(problem.solve());
  problem.options.trace = [&](const TracedTask& task) {
    if (task.stretch > 0 || task.node == TracedTask::Node::lanes) divided = true;
  };
  for (const int threads : {1, 2, 16}) {
    problem.options.threads.count = threads;
    CHECK((contents(problem.solve()) == alone));
  }
  CHECK(divided);
}

TEST_CASE("host threads and tasks may plan at once") {
  RandomProblem problem{bench::residual_stack(8), ethos_u55(256)};
  const auto expected = contents(problem.solve());
  std::atomic<int> agreed = 0;
  const auto check = [&](int = 0) { agreed += contents(problem.solve()) == expected; };
  SUBCASE("threads") {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) thread = std::jthread(check, 0);
  }
  SUBCASE("tasks in the host's arena") {
    tbb::task_arena arena;
    problem.options.threads.arena = &arena;
    arena.execute([&] { tbb::parallel_for(0, 8, check); });
  }
  CHECK(agreed == 8);
}

TEST_CASE("a cost model may run parallel work of its own") {
  const tbb::global_control many(tbb::global_control::max_allowed_parallelism, 4);
  std::atomic<int> calls = 0;
  RandomProblem problem = watched([&] {
    if (++calls % 16 == 0)
      tbb::parallel_for(
          0, 4, [](int) { std::this_thread::yield(); }, tbb::static_partitioner{});
  });
  problem.graph = bench::chain(14);
  problem.options.threads.count = 1;
  const auto alone = contents(problem.solve());
  problem.options.threads.count = 4;
  CHECK((contents(problem.solve()) == alone));
}

TEST_CASE("an exception from a cost model reaches the caller, and the next call works") {
  std::atomic<int> calls_left = 0;
  const RandomProblem problem = watched([&] {
    if (--calls_left == 0) throw std::domain_error("the host's own");
  });
  const auto expected = problem.solve().points();
  for (const int calls : {1, 10, 200}) {
    calls_left = calls;
    CHECK_THROWS_AS(problem.solve(), std::domain_error);
    CHECK(problem.solve().points() == expected);
  }
}

TEST_CASE("a search that ends early gives valid schedules, marked as not exact") {
  std::stop_source stop;
  std::atomic<int> calls_left = 0;
  RandomProblem problem = watched([&] {
    if (--calls_left == 0) stop.request_stop();
  });
  problem.options.stop = stop.get_token();
  SUBCASE("before it starts") { stop.request_stop(); }
  SUBCASE("midway") { calls_left = 300; }
  SUBCASE("out of time") { problem.options.time_limit = std::chrono::seconds(0); }
  SUBCASE("out of memory") { problem.options.memory_limit = 10'000; }
  const Frontier frontier = problem.solve();
  CHECK_FALSE(frontier.exact());
  CHECK(frontier.fastest_within());
  verify(frontier.schedule(0));
  CHECK_THROWS_AS(plan_groups(problem.graph, problem.target, problem.options), Error);
}

TEST_CASE("progress rises to 1") {
  RandomProblem problem{bench::wide_fans(20, 3), ethos_u55(256)};
  std::vector<double> shares;
  problem.options.progress = [&](double share) { shares.push_back(share); };
  CHECK(problem.solve().exact());
  CHECK(std::ranges::is_sorted(shares));
  REQUIRE(shares.size() > 10);
  CHECK(shares.back() == 1);
}

}  // namespace
}  // namespace sluice::testing
