#include <doctest/doctest.h>

#include <random>

#include "sluice/builder.h"
#include "sluice/cpu.h"
#include "sluice/ethos_u.h"
#include "sluice/model_file.h"
#include "sluice/plan.h"
#include "sluice/steps.h"
#include "sluice/targets.h"
#include "sluice/work.h"
#include "tests/support/random_graph.h"
#include "tests/support/seeds.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

std::vector<Target> all_targets() {
  std::vector<Target> targets{cpu({4, 32}), cpu({16, 32, true})};
  for (const BuiltInTarget& target : built_in_targets()) targets.push_back(find_target({target.name}));
  return targets;
}

std::unique_ptr<PartCost> last_cost(const Graph& graph, const Target& target) {
  return target.cost_model->cost(graph, graph.parts.back(), target);
}

/// The whole space, then random stripes that the cost model allows.
std::vector<Shape> some_stripes(const Shape& space, const PartCost& cost, std::mt19937_64& random) {
  std::vector<Shape> stripes{space};
  for (int i = 0; i < 24; ++i) {
    Shape stripe = space;
    for (std::int64_t& size : stripe) {
      if (random() % 2 == 0 && size > 0) size = 1 + static_cast<std::int64_t>(random() % size);
    }
    if (cost.allows(stripe)) stripes.push_back(stripe);
  }
  return stripes;
}

bool no_better(const Traffic& traffic, const Traffic& least) {
  return traffic.passes >= least.passes * (1 - 1e-12);
}

bool no_better(const Rates& rates, const Rates& least) {
  return rates.cycles_per_element >= least.cycles_per_element &&
         rates.cycles_per_step >= least.cycles_per_step && std::isfinite(rates.cycles_per_element) &&
         no_better(rates.output, least.output) &&
         std::ranges::equal(rates.inputs, least.inputs, [](auto& a, auto& b) { return no_better(a, b); });
}

/// Checks the bound, and gives its share of the least compute cycles that any of the stripes take.
double check_bound(const Graph& graph, const Target& target, std::mt19937_64& random) {
  double bound = 0;
  double found = 0;
  for (const Part& part : graph.parts) {
    const auto cost = target.cost_model->cost(graph, part, target);
    const Rates least = cost->least_rates();
    double best = std::numeric_limits<double>::infinity();
    for (const Shape& stripe : some_stripes(graph.space(part), *cost, random)) {
      const Rates rates = cost->rates(stripe);
      if (!no_better(rates, least)) FAIL(target.name, " ", part.name, " ", to_string(stripe));
      best = std::min(best, rates.cycles_per_element);
    }
    bound += least.cycles_per_element * static_cast<double>(volume(graph.space(part)));
    found += best * static_cast<double>(volume(graph.space(part)));
  }
  return bound / found;
}

TEST_CASE("no stripe of a random graph beats the least rates") {
  std::mt19937_64 random(1);
  const std::vector<Target> targets = all_targets();
  for (std::uint64_t seed = 0; seed < testing::seeds(150); ++seed) {
    CAPTURE(seed);
    const Graph graph = testing::random_graph(seed, {.parts = 6, .max_extent = 40, .max_channels = 70});
    for (const Target& target : targets) CHECK_FALSE(check_bound(graph, target, random) > 1);
  }
}

TEST_CASE("the least rates of real networks are true and tight") {
  std::mt19937_64 random(2);
  std::vector<std::filesystem::path> models{testing::source_file("samples/mobilenet_v2.json")};
  for (const std::string name : {"ds_cnn_int16", "mlperf_resnet8", "person_detect", "ssd_mobilenet_v3"}) {
    if (const auto path = testing::shared_file("corpus/tflite/" + name + ".tflite")) models.push_back(*path);
  }
  for (const auto& path : models) {
    const Graph graph = read_model(path).graph;
    for (const Target& target : all_targets()) {
      CAPTURE(path);
      CAPTURE(target.name);
      CHECK(check_bound(graph, target, random) >= 0.97);
    }
  }
}

Graph convolution(const Shape& image, const Convolution& layer, DataType type = DataType::int8) {
  Builder net;
  return net.finish({net.conv2d(net.input("image", image, type), layer)});
}

double cycles_per_mac(const Graph& graph, const Target& target) {
  const Part& part = graph.parts.back();
  return last_cost(graph, target)->rates(graph.space(part)).cycles_per_element /
         terms_per_element(graph, part);
}

TEST_CASE("a large convolution keeps every multiplier of an Ethos-U busy") {
  const Convolution layer{.channels = 128, .window = {.kernel = {3, 3}}};
  for (const std::string_view name : ethos_u_accelerators()) {
    CAPTURE(name);
    const double macs = std::stod(std::string(name.substr(name.rfind('-') + 1)));
    CHECK(cycles_per_mac(convolution({1, 64, 64, 128}, layer), ethos_u(name)) * macs ==
          doctest::Approx(1).epsilon(0.01));
    CHECK(cycles_per_mac(convolution({1, 64, 64, 128}, layer, DataType::int16), ethos_u(name)) * macs ==
          doctest::Approx(2).epsilon(0.01));
  }
}

TEST_CASE("an Ethos-U's blocks are whole micro-blocks, and their accumulators fit its RAM") {
  std::mt19937_64 random(3);
  const Graph graph = convolution({1, 57, 91, 40}, {.channels = 200, .window = {.kernel = {5, 5}}});
  const Target target = ethos_u55(256);
  const auto cost = last_cost(graph, target);
  for (const Shape& stripe : some_stripes(graph.space(graph.parts[0]), *cost, random)) {
    const Shape block = cost->rates(stripe).block;
    CAPTURE(to_string(block));
    CHECK((block[1] % 2 == 0 && block[2] % 2 == 0 && block[3] % 8 == 0));
    CHECK((block[1] <= 32 && block[2] <= 64 && block[3] <= 128));
    CHECK(2 * 4 * volume(block) <= 32 * 1024);
  }
}

TEST_CASE("an Ethos-U leaves floats and unknown operators to its host") {
  const Target target = ethos_u55(128);
  CHECK(last_cost(convolution({1, 8, 8, 8}, {}), target)->native());
  CHECK_FALSE(last_cost(convolution({1, 8, 8, 8}, {}, DataType::float32), target)->native());
  Builder net;
  CHECK_FALSE(last_cost(net.finish(net.opaque("NMS", {net.input("x", {1, 8})}, {{1, 4}})), target)->native());
}

TEST_CASE("a table activation sets the pace of the operator that it is fused with") {
  Builder net;
  const TensorId sums = net.conv2d(net.input("image", {1, 64, 64, 8}), {.channels = 32});
  const Graph plain = Builder(net).finish({sums});
  const TensorId activated = net.elementwise(Op::logistic, {sums});
  const Graph shared = Builder(net).finish({sums, activated});
  const Graph fused = net.finish({activated});
  const Target target = ethos_u55(256);
  const auto cycles = [&](const Graph& graph, PartId part) {
    return target.cost_model->cost(graph, graph.parts[part], target)->least_rates().cycles_per_element;
  };
  CHECK(cycles(fused, 1) == 0);
  CHECK(cycles(fused, 0) > 1.5 * cycles(plain, 0));
  CHECK(cycles(shared, 0) == cycles(plain, 0));
  CHECK(cycles(shared, 1) == 1);
}

TEST_CASE("weights compress as far as they are sparse or small") {
  const auto compression = [](int magnitude, int one_in) {
    Graph graph = convolution({1, 8, 8, 256}, {.channels = 256});
    std::mt19937_64 random(4);
    std::vector<std::int8_t> weights(256 * 256);
    for (std::int8_t& weight : weights) {
      if (random() % one_in == 0)
        weight = static_cast<std::int8_t>(random() % (2 * magnitude + 1) - magnitude);
    }
    graph.tensors[graph.parts[0].inputs[1]].contents.bytes = std::as_bytes(std::span(weights));
    const Target target = ethos_u55(256);
    return last_cost(graph, target)->compression(1);
  };
  CHECK(compression(127, 1) == doctest::Approx(1).epsilon(0.03));
  CHECK(compression(7, 1) == doctest::Approx(0.5).epsilon(0.03));
  CHECK(compression(127, 10) < 0.25);
}

TEST_CASE("the steps of a 1x1 convolution on a CPU carry its tiles") {
  Builder net;
  const TensorId wide = net.conv2d(net.input("image", {1, 28, 28, 32}, DataType::float32), {.channels = 64});
  const Graph graph = net.finish({net.depthwise_conv2d(wide, {.window = {.kernel = {3, 3}}})});
  for (const Simd simd : {Simd{8, 16}, Simd{16, 32}}) {
    const Schedule schedule = *plan(graph, cpu(simd)).fastest_within();
    for (const Step& step : steps(schedule)) {
      const Shape tile = simd.lanes == 8 ? Shape{1, 1, 6, 16} : Shape{1, 1, 6, 64};
      CHECK(to_string(step.block) == to_string(step.part == 0 ? tile : Shape{}));
    }
  }
}

TEST_CASE("the largest blocks that a graph may have stop at the most cycles, and overflow nothing") {
  Builder net;
  const TensorId y = net.clamp(net.input("x", {8, 8, 8}, DataType::complex128), relu);
  const Shape vast(3, max_extent);
  net.last_part().blocks = BlockTable{vast, INT64_MAX, -1, {{vast, vast, INT64_MAX, INT64_MAX}}};
  const Graph graph = net.finish({y});
  const Target target{.regions = {{"memory"}}};
  const Rates rates = target.cost_model->cost(graph, graph.parts[0], target)->rates({8, 8, 8});
  CHECK(rates.cycles_per_element == 0x1p-57);
  CHECK(rates.output.contiguous == Bytes{1} << 60);
  CHECK(plan(graph, target).schedule(0).cycles == max_part_cycles);
}

}  // namespace
}  // namespace sluice
