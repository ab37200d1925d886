// The allocator on whole frontiers, and how it and the order search grow with a graph.

#include <benchmark/benchmark.h>

#include "bench/generators.h"
#include "sluice/assemble.h"
#include "sluice/model_file.h"
#include "sluice/order.h"
#include "sluice/plan.h"
#include "sluice/targets.h"

namespace sluice::bench {
namespace {

/// How the arenas of frontier points compare with their peaks.
struct ArenaGaps {
  void add(const Frontier& frontier) {
    for (std::size_t point = 0; point < frontier.points().size(); ++point) {
      const Schedule schedule = frontier.schedule(point);
      ++points;
      equal += schedule.arena() == schedule.memory;
      if (schedule.memory > 0)
        worst = std::max(worst, static_cast<double>(schedule.arena()) / schedule.memory);
    }
  }

  double points = 0;
  double equal = 0;
  double worst = 1;
};

void arena_over_peak(benchmark::State& state) {
  const std::filesystem::path shared = SLUICE_SHARED_DIR;
  if (!exists(shared)) return state.SkipWithError("the shared folder is absent");
  ArenaGaps gaps;
  for (auto _ : state) {
    for (const char* folder : {"graphs", "corpus/tflite", "corpus/onnx"}) {
      for (const auto& entry : std::filesystem::directory_iterator(shared / folder)) {
        try {
          const Model model = read_model(entry.path(), {.weights = false});
          gaps.add(plan(model.graph, model.target.value_or(find_target({}))));
        } catch (const InputError&) {
          ++state.counters["unread"];
        }
      }
    }
  }
  state.counters["points"] = gaps.points;
  state.counters["equal"] = gaps.equal;
  state.counters["worst"] = gaps.worst;
}
BENCHMARK(arena_over_peak)->Iterations(1)->Unit(benchmark::kSecond);

void order_parts(benchmark::State& state, Generator generator) {
  const Graph graph = generator.make(static_cast<int>(state.range()));
  const Target target = find_target({});
  for (auto _ : state) benchmark::DoNotOptimize(candidate_orders(graph, target));
}

/// On the schedule of least memory, which has the most buffers that share bytes.
void address_buffers(benchmark::State& state, Generator generator) {
  PlanOptions options;
  options.space = {.max_cascade = 4, .max_axes = 1};
  Schedule schedule =
      plan(generator.make(static_cast<int>(state.range())), find_target({}), options).schedule(0);
  for (auto _ : state) assign_addresses(schedule);
  state.counters["buffers"] = static_cast<double>(schedule.buffers.size());
  state.counters["over_peak"] = static_cast<double>(schedule.arena()) / static_cast<double>(schedule.memory);
}

const bool registered = [] {
  for (const Generator& generator : generators()) {
    for (const auto& [name, run] :
         {std::pair{"order_parts/", &order_parts}, {"address_buffers/", &address_buffers}}) {
      benchmark::RegisterBenchmark((name + std::string(generator.name)).c_str(), run, generator)
          ->Arg(1000)
          ->Arg(10'000)
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace sluice::bench
