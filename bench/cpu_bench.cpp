// Whether the cpu target's cycles rank a model's frontier as the time to run it does.

#include <benchmark/benchmark.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "bench/side_by_side.h"
#include "sluice/model_file.h"
#include "sluice/plan.h"
#include "sluice/run.h"
#include "sluice/targets.h"

namespace sluice::bench {
namespace {

/// Spearman's coefficient, for values without ties.
double rank_correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const auto rank = [](const std::vector<double>& values, std::size_t i) {
    return std::ranges::count_if(values, [&](double value) { return value < values[i]; });
  };
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += std::pow(rank(a, i) - rank(b, i), 2);
  const auto count = static_cast<double>(a.size());
  return 1 - 6 * squares / (count * (count * count - 1));
}

/// Floats come out between 0.5 and 2.
std::vector<Array> random_inputs(const Graph& graph) {
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<Array> inputs;
  for (const TensorId id : graph.inputs) {
    const Tensor& tensor = graph.tensors[id];
    Array& array = inputs.emplace_back(Array{tensor.type, tensor.shape});
    for (std::int64_t i = 0; i < volume(tensor.shape) * element_bytes(tensor.type); ++i) {
      array.bytes.push_back(std::byte(tensor.type == DataType::float32 && i % 4 == 3 ? 0x3f : random()));
    }
  }
  return inputs;
}

void cpu_ranking(benchmark::State& state, const std::string& model) {
  constexpr std::size_t most_points = 40;
  const auto path = std::filesystem::path(SLUICE_SHARED_DIR) / "corpus/tflite" / model;
  if (!std::filesystem::exists(path))
    return state.SkipWithError("the corpus is absent (set SLUICE_SHARED_DIR)");
  const Graph graph = read_model(path).graph;
  const Frontier frontier = plan(graph, find_target({"cpu"}));
  const std::vector<Array> inputs = random_inputs(graph);

  const std::size_t points = frontier.points().size();
  const std::size_t count = std::min(points, most_points);
  std::vector<double> cycles;
  std::vector<std::function<void()>> jobs;
  for (std::size_t i = 0; i < count; ++i) {  // Evenly spaced.
    const Schedule schedule = frontier.schedule(count == 1 ? 0 : i * (points - 1) / (count - 1));
    cycles.push_back(static_cast<double>(schedule.cycles));
    jobs.emplace_back([executor = std::make_shared<Executor>(schedule), &inputs] { executor->run(inputs); });
  }
  for ([[maybe_unused]] const auto iteration : state) {
    const std::vector<double> seconds = best_seconds(jobs, 8, 2);
    state.counters["points"] = static_cast<double>(points);
    state.counters["spearman"] = rank_correlation(cycles, seconds);
    state.counters["predicted_spread"] = cycles.front() / cycles.back();
    state.counters["measured_spread"] = seconds.front() / seconds.back();
    state.counters["cycles_per_ns"] = cycles.back() / seconds.back() / 1e9;
  }
}

BENCHMARK_CAPTURE(cpu_ranking, person_detect, "person_detect.tflite")->Iterations(1);
BENCHMARK_CAPTURE(cpu_ranking, mobilenet_v2_035_96, "mobilenet_v2_035_96.tflite")->Iterations(1);
BENCHMARK_CAPTURE(cpu_ranking, mlperf_resnet8_float, "mlperf_resnet8_float.tflite")->Iterations(1);
BENCHMARK_CAPTURE(cpu_ranking, mlperf_kws, "mlperf_kws.tflite")->Iterations(1);
BENCHMARK_CAPTURE(cpu_ranking, mcunet_320kb_imagenet, "mcunet_320kb_imagenet.tflite")->Iterations(1);

}  // namespace
}  // namespace sluice::bench
