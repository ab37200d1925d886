// The same search through C++ and through the C API.
#include <benchmark/benchmark.h>

#include "sluice/model_file.h"
#include "sluice/plan.h"
#include "sluice/sluice.h"
#include "sluice/targets.h"

namespace sluice {
namespace {

const std::string sample_network = SLUICE_SOURCE_DIR "/samples/mobilenet_v2.json";

void plan_from_cpp(benchmark::State& state) {
  const Graph graph = read_model(sample_network).graph;
  const Target target = find_target({});
  for (auto _ : state) benchmark::DoNotOptimize(plan(graph, target, {{}, {.count = 1}}));
}
BENCHMARK(plan_from_cpp)->Unit(benchmark::kMillisecond);

void plan_from_c(benchmark::State& state) {
  sluice_graph* graph = nullptr;
  sluice_error* error = sluice_graph_read(sample_network.c_str(), &graph);
  const sluice_options options{.threads = 1};
  for (auto _ : state) {
    sluice_frontier* frontier = nullptr;
    if (error == nullptr) error = sluice_plan(graph, nullptr, &options, &frontier);
    sluice_frontier_free(frontier);
  }
  if (error != nullptr) state.SkipWithError(sluice_error_message(error));
  sluice_error_free(error);
  sluice_graph_free(graph);
}
BENCHMARK(plan_from_c)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace sluice
