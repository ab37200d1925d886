#include <cstdlib>
#include <random>

#include "sluice/ethos_u.h"
#include "sluice/explain.h"
#include "sluice/model_file.h"
#include "sluice/plan.h"
#include "tests/support/random_graph.h"
#include "tests/support/seeds.h"
#include "tests/support/shared_files.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

/// What a frontier promises of one point.
void check_point(const Frontier& frontier, std::size_t point) {
  CAPTURE(point);
  const Schedule schedule = frontier.schedule(point);
  CHECK(schedule.memory == frontier.points()[point].memory);
  verify(schedule);
  Bytes explained = 0;
  for (const Holder& holder : explain(schedule, peak_plan(schedule)).holders) explained += holder.bytes;
  CHECK(explained == schedule.memory);
}

/// Checks points that are `stride` apart, and the last. Gives their number.
int check_frontier(const Graph& graph, const Target& target, const PlanOptions& options, std::size_t stride) {
  const Frontier frontier = plan(graph, target, options);
  const std::size_t last = frontier.points().size() - 1;
  int checked = 0;
  for (std::size_t point = 0; point <= last; ++point) {
    if (point % stride != 0 && point != last) continue;
    CHECK_NOTHROW(check_point(frontier, point));
    ++checked;
  }
  return checked;
}

/// Plans a file plainly, with external inputs and outputs, and with a region to spill to.
int check_file(const std::filesystem::path& path, const PlanOptions& options, std::size_t stride) {
  int checked = 0;
  for (const std::string setting : {"plain", "external", "spill"}) {
    INFO(path.string(), ", ", setting);
    const bool external = setting == "external";
    const Model model =
        read_model(path, {.external_inputs = external, .external_outputs = external, .weights = false});
    Target target = model.target.value_or(ethos_u55(256));
    Graph graph = model.graph;
    if (setting == "spill") {
      target.spill_region = static_cast<RegionId>(target.regions.size());
      target.regions.push_back({"psram", unlimited, 2, 2, 100, 100, 32});
      for (Tensor& tensor : graph.tensors) {
        if (tensor.role == Role::activation) tensor.homes.clear();
      }
    }
    checked += check_frontier(graph, target, options, stride);
  }
  return checked;
}

TEST_CASE("points of the sample's frontier verify") {
  PlanOptions options;
  options.space = {.max_cascade = 10, .max_axes = 1};
  CHECK(check_file(source_file("samples/mobilenet_v2.json"), options, 40) > 6);
}

TEST_CASE("every point of the frontiers of real models verifies") {
  // SLUICE_MODELS takes all files whose paths hold its text, so "/" takes all.
  const char* wanted = std::getenv("SLUICE_MODELS");
  const std::vector<std::string> quick{"micro_speech", "mlperf_kws", "resnet8.", "lstm", "dtln", "espcn"};
  for (const char* name : {"graphs", "corpus/tflite", "corpus/onnx"}) {
    const auto folder = shared_file(name);
    if (!folder) continue;
    for (const auto& file : std::filesystem::directory_iterator(*folder)) {
      const std::string path = file.path();
      const auto matches = [&](const std::string& piece) { return path.find(piece) != path.npos; };
      if (!(wanted ? matches(wanted) : std::ranges::any_of(quick, matches))) continue;
      try {
        const int checked = check_file(path, {}, 1);
        if (wanted) MESSAGE(path, ": ", checked, " points");
      } catch (const InputError& error) {
        const std::string why = error.what();
        CHECK_MESSAGE(why.find("--shape") != why.npos, why);
      }
    }
  }
}

/// A target with some of everything, and some capabilities missing.
Target random_target(std::mt19937_64& random) {
  Target target = random() % 3 == 0 ? ethos_u55(128) : small_processor();
  if (random() % 2 == 0) target.spill_region.reset();
  if (random() % 2 == 0) target.alignment = 8;
  Capabilities& can = target.capabilities;
  for (bool* flag : {&can.rolling_buffers, &can.copies, &can.prefetch, &can.reorder, &can.views,
                     &can.in_place, &can.overwrite, &can.streamed_reductions}) {
    *flag = random() % 5 != 0;
  }
  return target;
}

TEST_CASE("every point of the frontiers of random graphs verifies, on random targets") {
  for (int seed = 0; seed < seeds(150); ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    Graph graph = random_graph(seed, {.parts = 2 + seed % 7, .max_extent = 12});
    graph.tensors[graph.inputs[0]].external = random() % 3 == 0;
    graph.tensors[graph.outputs.back()].external |= random() % 4 == 0;
    Tensor& chosen = graph.tensors[graph.parts[random() % graph.parts.size()].outputs[0]];
    chosen.kept = random() % 5 == 0 && !chosen.external;
    PlanOptions options;
    options.threads.count = 1;
    CHECK_NOTHROW(check_frontier(graph, random_target(random), options, 1));
  }
}

TEST_CASE("a restored frontier gives its schedules back, and calls false costs bad input") {
  Builder net;
  const Graph graph = net.finish({net.conv2d(net.input("x", {1, 8, 8, 4}), window(3))});
  Schedule schedule = plan(graph, small_processor()).schedule(0);
  CHECK(Frontier({schedule}, true, {}).schedule(0).plans == schedule.plans);
  schedule.memory += 1;
  CHECK_THROWS_WITH_AS(Frontier({schedule}, true, {}).schedule(0),
                       doctest::Contains("restored point 0 claims"), InputError);
  CHECK_THROWS_AS(Frontier({Schedule{}}, true, {}), InputError);
}

}  // namespace
}  // namespace sluice::testing
