#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "bench/generators.h"
#include "sluice/ethos_u.h"
#include "sluice/partition.h"
#include "sluice/system_file.h"

namespace sluice::bench {
namespace {

/// A shared-memory NPU that lacks a few operators, a larger one behind a link, and a core.
System three_backends() {
  System system{"three", {{"npu", ethos_u55(256)}, {"card", ethos_u65(512)}, {"cpu", cortex_m(55)}}};
  system.backends[0].deny = parse_operator_list("softmax,transposed_conv2d");
  system.backends[0].launch_cycles = 2000;
  system.backends[1].deny = parse_operator_list("depthwise_conv2d,add");
  system.backends[1].launch_cycles = 5000;
  system.backends[1].link = {8, 500};
  return system;
}

void time_partition(benchmark::State& state, const System& system) {
  const Generator& generator = generators()[state.range(0)];
  const Graph graph = generator.make(static_cast<int>(state.range(1)));
  Partitioning found;
  for (auto _ : state) found = partition(graph, system);
  state.SetLabel(std::string(generator.name));
  if (!found) state.SkipWithError("it does not fit");
  state.counters["partitions"] = static_cast<double>(found.partitions.size());
  state.counters["candidates"] = static_cast<double>(found.candidates);
  state.counters["estimates"] = static_cast<double>(found.estimates);
}

void partition_three_backends(benchmark::State& state) { time_partition(state, three_backends()); }

/// Each back end gets 70% of the largest arena that the fastest partitioning would like.
void partition_within_budgets(benchmark::State& state) {
  System system = three_backends();
  const Graph graph = generators()[state.range(0)].make(static_cast<int>(state.range(1)));
  const Bytes arena = std::ranges::max(partition(graph, system).devices(), {}, &DeviceUse::arena).arena;
  for (Backend& backend : system.backends) backend.budget = arena * 7 / 10;
  time_partition(state, system);
}

void partition_four_devices(benchmark::State& state) {
  System system = find_system("four-accelerators");
  system.backends[0].budget = unlimited;
  system.backends[0].memory = unlimited;
  time_partition(state, system);
}

void on_each_generator(benchmark::internal::Benchmark* runs) {
  runs->ArgsProduct(
          {benchmark::CreateDenseRange(0, static_cast<int>(generators().size()) - 1, 1), {100, 1000}})
      ->Unit(benchmark::kMillisecond)
      ->MeasureProcessCPUTime()
      ->UseRealTime();
}

/// Heavy-tailed sizes and costs on 16 devices that end up 95% full.
void place_heavy_tables(benchmark::State& state) {
  std::mt19937 random(1);
  const auto pareto = [&](double least, double shape) {
    return static_cast<std::int64_t>(least *
                                     std::min(std::pow((random() + 1.0) / 0x1p32, -1 / shape), 100.0));
  };
  TableProblem problem;
  Bytes total = 0;
  while (std::ssize(problem.tables) < state.range(0)) {
    total += problem.tables.emplace_back(Table{"", pareto(1 << 20, 0.8), pareto(100, 1.5)}).bytes;
  }
  problem.capacities.assign(16, total / 16 * 100 / 95);
  TablePlacement placement;
  for (auto _ : state) placement = place_tables(problem);
  if (!placement) state.SkipWithError("they do not fit");
  state.counters["over_bound"] =
      static_cast<double>(placement.max_cost) / static_cast<double>(placement.lower_bound);
}

BENCHMARK(partition_three_backends)->Apply(on_each_generator);
BENCHMARK(partition_within_budgets)->Apply(on_each_generator);
BENCHMARK(partition_four_devices)->Apply(on_each_generator);
BENCHMARK(place_heavy_tables)->Arg(500)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace sluice::bench
