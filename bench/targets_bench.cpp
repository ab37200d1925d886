// What the search pays a cost model, on the parts of MobileNetV2.

#include <benchmark/benchmark.h>

#include <filesystem>

#include "sluice/model_file.h"
#include "sluice/targets.h"

namespace sluice::bench {
namespace {

void cost_model(benchmark::State& state, const std::string& name, bool stripes) {
  const auto path = std::filesystem::path(SLUICE_SHARED_DIR) / "corpus/tflite/mobilenet_v2_100_224.tflite";
  if (!std::filesystem::exists(path))
    return state.SkipWithError("the corpus is absent (set SLUICE_SHARED_DIR)");
  const Graph graph = read_model(path).graph;
  const Target target = find_target({name});
  std::vector<std::unique_ptr<PartCost>> costs(graph.parts.size());
  const auto prepare = [&] {
    for (PartId id = 0; id < costs.size(); ++id)
      costs[id] = target.cost_model->cost(graph, graph.parts[id], target);
  };
  prepare();
  std::vector<std::pair<const PartCost*, Shape>> questions;
  for (PartId id = 0; id < costs.size(); ++id) {
    const Shape space = graph.space(graph.parts[id]);
    if (space.size() < 4) continue;
    for (const int rows : {1, 2, 4, 8, 28}) {
      for (const int bands : {1, 2, 3}) {
        Shape stripe = space;
        stripe[1] = std::min<std::int64_t>(rows, space[1]);
        stripe[2] = ceil_div(space[2], bands);
        questions.emplace_back(costs[id].get(), stripe);
      }
    }
  }
  for ([[maybe_unused]] const auto iteration : state) {
    if (stripes) {
      for (const auto& [cost, stripe] : questions) benchmark::DoNotOptimize(cost->rates(stripe));
    } else {
      prepare();
    }
  }
  state.counters["each"] = {static_cast<double>(stripes ? questions.size() : costs.size()),
                            benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

BENCHMARK_CAPTURE(cost_model, ethos_u_parts, "ethos-u55-256", false);
BENCHMARK_CAPTURE(cost_model, ethos_u_stripes, "ethos-u55-256", true);
BENCHMARK_CAPTURE(cost_model, cpu_parts, "cpu", false);
BENCHMARK_CAPTURE(cost_model, cpu_stripes, "cpu", true);

}  // namespace
}  // namespace sluice::bench
