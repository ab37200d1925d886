#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "sluice/model_file.h"
#include "tests/formats/tflite_writer.h"

namespace sluice::bench {
namespace {

/// Residual blocks of a pad, a depthwise convolution, a pointwise one and an add.
std::string residual_tflite(int parts) {
  using enum tflite::BuiltinOperator;
  testing::TfliteWriter file;
  const auto image = [&](int size) { return file.tensor({1, size, size, 8}); };
  const int input = image(32);
  int x = input;
  for (int made = 0; made < parts; made += 4) {
    int y = file.add(PAD, {x, file.integers({0, 0, 1, 1, 1, 1, 0, 0})}, {image(34)});
    y = file.add(DEPTHWISE_CONV_2D, {y, file.zeros({1, 3, 3, 8}), file.zeros({8})}, {image(32)},
                 tflite::CreateDepthwiseConv2DOptions(file.out, tflite::Padding::VALID, 1, 1));
    y = file.add(CONV_2D, {y, file.zeros({8, 1, 1, 8}), file.zeros({8})}, {image(32)},
                 tflite::CreateConv2DOptions(file.out, tflite::Padding::SAME, 1, 1));
    x = file.add(ADD, {x, y}, {image(32)});
  }
  return file.finish({input}, {x});
}

/// The same blocks.
std::string residual_json(int parts) {
  std::string text = R"({"tensors": [{"name": "x0", "shape": [1, 32, 32, 8]}], "parts": [)";
  for (int made = 0; made < parts; made += 4) {
    text += fmt::format(R"({{"op": "pad", "attrs": {{"before": [0, 1, 1, 0], "after": [0, 1, 1, 0]}}}},
        {{"op": "depthwise_conv2d", "attrs": {{"kernel": 3}}}},
        {{"op": "conv2d", "name": "y{0}", "attrs": {{"channels": 8}}}},
        {{"op": "add", "name": "x{1}", "inputs": ["x{0}", "y{0}"]}},)",
                        made, made + 4);
  }
  text.pop_back();
  return text + "]}";
}

/// From bytes in memory to a checked and simplified graph.
void read_generated(benchmark::State& state, ModelFormat format, std::string (*write)(int)) {
  const std::string bytes = write(static_cast<int>(state.range(0)));
  for (auto _ : state) benchmark::DoNotOptimize(read_model(format, bytes, {.weights = false}));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void part_counts(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(10)->Range(100, 100'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(read_generated, tflite, ModelFormat::tflite, residual_tflite)->Apply(part_counts);
BENCHMARK_CAPTURE(read_generated, json, ModelFormat::part_graph, residual_json)->Apply(part_counts);

}  // namespace
}  // namespace sluice::bench
