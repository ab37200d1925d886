// The C++ that the pages under docs/ quote, apart from that in examples/.

#include <doctest/doctest.h>
#include <sluice/allocate.h>
#include <sluice/builder.h>
#include <sluice/ethos_u.h>
#include <sluice/partition.h>
#include <sluice/plan.h>
#include <sluice/ranged.h>
#include <sluice/verify.h>

namespace {

using namespace sluice::literals;

sluice::Graph one_convolution(const sluice::Shape& shape) {
  sluice::Builder net;
  return net.finish({net.conv2d(net.input("image", shape), {.channels = 4, .window = {.stride = {4, 4}}})});
}

TEST_CASE("allocation.md") {
  std::vector<sluice::AllocationRequest> requests{
      {.pieces = {{.lifetime = {0, 2}, .size = 1024}}, .alignment = 16},
      {.pieces = {{.lifetime = {1, 3}, .size = 512}}, .alignment = 16},
  };
  const sluice::Allocation result = sluice::allocate(requests);
  // result.addresses, result.arena, result.peak, result.lower_bound, result.proven_least()
  CHECK(result.arena == 1536);
}

TEST_CASE("models.md, by operator and then by propagator, with one builder") {
  sluice::Builder net;
  sluice::TensorId x = net.input("image", {1, 96, 96, 3});
  x = net.conv2d(x, {.channels = 16, .window = {.kernel = {3, 3}, .stride = {2, 2}}});
  x = net.add(x, net.depthwise_conv2d(x, {.window = {.kernel = {3, 3}}}));
  sluice::Graph graph = net.finish({net.fully_connected(net.mean(x, {1, 2}), 10)});
  CHECK(graph.tensors[graph.outputs[0]].shape == sluice::Shape{1, 1, 1, 10});

  x = net.input("x", {4, 50});
  // A 5-tap filter down the rows of an [H, W] tensor, with two rows of padding.
  x = net.custom("blur", {x}, net.shape(x), {{sluice::AxisMap::window(0, 5, 1, 1, 2), {1}}});
  // Runs whole, and may have several outputs.
  auto best = net.opaque("top_k", {x}, {{4, 10}, {4, 10}});
  graph = net.finish(best);
  CHECK(graph.needed(graph.parts[0], 0, {{0, 1}, {7, 9}}) == sluice::Box{{-2, 3}, {7, 9}});
  CHECK(graph.parts[0].stripeable());
  CHECK(!graph.parts[1].stripeable());
}

TEST_CASE("layouts.md") {
  const sluice::Target target = sluice::ethos_u55(256);
  const auto lower = [](const sluice::Step& step) { CHECK(step.part == 0); };
  const auto build = [](const sluice::InputShapes& shapes) {
    sluice::Graph graph = one_convolution(shapes.at("image"));
    graph.tensors[graph.inputs[0]].external = true;
    return graph;
  };
  sluice::RangedGraph ranged({{"image", sluice::parse_shape_range("1x96..320:32x96..320:32x3")}}, build);
  sluice::Fit fit = sluice::fastest_within(sluice::plan(ranged.largest(), target), ranged, 256_KiB);
  sluice::Schedule actual = sluice::at_shape(*fit, ranged.at({{"image", {1, 128, 96, 3}}}));
  for (const sluice::Step& step : sluice::steps(actual)) lower(step);
  CHECK(sluice::verify(actual).runs > 0);
}

TEST_CASE("partitioning.md") {
  const sluice::Graph graph = one_convolution({1, 16, 16, 3});
  static const auto compile_and_time = [](const std::string& name, const sluice::Graph&) {
    return std::optional<sluice::Cycles>(name == "npu" ? 100 : 100'000);
  };
  const auto report = [](const std::string& why) { FAIL(why); };
  int lowered = 0;
  const auto lower = [&](const auto&, const auto&) { ++lowered; };
  sluice::System system{"board", {{"npu", sluice::ethos_u55(256)}, {"cpu", sluice::cortex_m(55)}}};
  sluice::PartitionOptions options;
  options.cost = [](const sluice::Backend& backend, const sluice::PartSet&, const sluice::Subgraph& cut) {
    return compile_and_time(backend.name,
                            cut.graph);  // Optional: cycles, or std::nullopt if it cannot be built.
  };
  const sluice::Partitioning result = sluice::partition(graph, system, options);
  if (!result) report(to_string(*result.shortfall));
  for (const sluice::Partition& partition : result.partitions) lower(partition.device, partition.schedule);
  CHECK(lowered == 1);
}

}  // namespace
