// Each case is a fault that Apache TVM's cascader has, and Sluice must not.

#include <doctest/doctest.h>

#include <map>

#include "sluice/assemble.h"
#include "sluice/builder.h"
#include "sluice/ethos_u.h"
#include "sluice/plan.h"
#include "sluice/verify.h"

namespace sluice {
namespace {

/// A cycle for each element that is made, and nothing for steps or traffic.
class CyclePerElement : public CostModel {
 public:
  std::unique_ptr<PartCost> cost(const Graph&, const Part&, const Target&) const override {
    return std::make_unique<UniformCost>(Rates{.cycles_per_element = 1});
  }
};

Target sram_and_flash(double flash_bandwidth = 4) {
  return {
      .regions = {{"SRAM", unlimited, 16, 16}, {"FLASH", unlimited, flash_bandwidth, flash_bandwidth}},
      .constant_region = 1,
      .step_cycles = 0,
      .capabilities = {.views = false, .in_place = false, .overwrite = false, .streamed_reductions = false},
      .cost_model = std::make_shared<CyclePerElement>()};
}

/// Runs the whole graph as one cascade, and checks it by replaying it.
Schedule cascade(const Graph& graph, const Target& target, const Shape& stripe,
                 const std::vector<Access>& access = {}) {
  Schedule schedule{
      std::make_shared<Graph>(graph), std::make_shared<Target>(target), {Plan{.stripe = stripe}}};
  for (PartId id = 0; id < graph.parts.size(); ++id)
    schedule.plans[0].stages.push_back({.part = id, .access = access});
  derive(schedule);
  assign_addresses(schedule);
  verify(schedule);
  return schedule;
}

Cycles copy_and_compute(Bytes copied, double bandwidth, std::int64_t computed) {
  Builder net;
  const Graph graph =
      net.finish({net.custom("kernel", {net.constant({copied})}, {computed}, {Propagator(1)})});
  return cascade(graph, sram_and_flash(bandwidth), {computed}, {Access::copy_whole}).cycles;
}

TensorId conv(Builder& net, TensorId x, std::int64_t channels, std::int64_t kernel = 3,
              std::int64_t stride = 1) {
  return net.conv2d(x, {channels, {{kernel, kernel}, {stride, stride}}});
}

/// Two residual blocks. The second has a convolution on its short path too.
Graph residual_blocks() {
  Builder net;
  TensorId x = conv(net, net.input("x", {1, 16, 16, 3}), 8);
  x = net.add(x, conv(net, conv(net, x, 8), 8));
  const TensorId longer = conv(net, conv(net, x, 16, 3, 2), 16);
  return net.finish({net.add(conv(net, x, 16, 1, 2), longer)});
}

TEST_CASE("a copy's cycles divide by the bandwidth") { CHECK(copy_and_compute(1024, 4, 1) == 256 + 1); }

TEST_CASE("the first copy is charged even when copying is the bottleneck") {
  CHECK(copy_and_compute(999, 1, 1000) == 1999);
  CHECK(copy_and_compute(1000, 1, 1000) == 2000);
  CHECK(copy_and_compute(1001, 1, 1000) == 2001);
}

TEST_CASE("a plan holds only its own choices") {
  const Frontier frontier = plan(residual_blocks(), sram_and_flash());
  for (std::size_t point = 0; point < frontier.points().size(); ++point) {
    Schedule again = frontier.schedule(point);
    derive(again);
    CHECK(Point{again.memory, again.cycles} == frontier.points()[point]);
  }
}

TEST_CASE("what an outer loop makes again is charged, though the loop does not reach the producer") {
  Builder net;
  const TensorId row = net.clamp(net.input("row", {8}), relu);
  const Graph graph = net.finish({net.add(net.input("grid", {4, 8}), row)});
  CHECK(cascade(graph, sram_and_flash(), {1, 2}).cycles == 4 * 8 + 4 * 8);
}

TEST_CASE("stripes smaller than a block are no cheaper than running whole") {
  Builder net;
  const TensorId y = conv(net, net.input("x", {1, 8, 8, 16}), 16);
  net.last_part().blocks = {{1, 2, 2, 8}, 1, 1, {{{1, 10, 10, 16}, {1, 8, 8, 16}, 9000, 1000}}};
  const Graph graph = net.finish({y});
  Target target = sram_and_flash();
  target.cost_model = std::make_shared<BlockTableModel>();
  const Cycles whole = cascade(graph, target, {1, 8, 8, 16}).cycles;
  CHECK(whole == 9000);
  CHECK(cascade(graph, target, {1, 2, 2, 8}).cycles >= whole);
  CHECK(cascade(graph, target, {1, 1, 8, 16}).cycles >= 2 * whole);
}

TEST_CASE("no plan precedes the producer of its input, and striping never needs more memory") {
  const Frontier frontier = plan(residual_blocks(), sram_and_flash());
  for (std::size_t point = 0; point < frontier.points().size(); ++point)
    CHECK_NOTHROW(verify(frontier.schedule(point)));
  const Schedule least = frontier.schedule(0);
  CHECK(least.memory < unstriped(least.graph, least.target).memory);
}

TEST_CASE("results do not depend on heap addresses") {
  const Schedule first = plan(residual_blocks(), sram_and_flash()).schedule(0);
  std::vector<std::vector<char>> litter;
  for (int run = 1; run <= 5; ++run) {
    for (int size = 8; size < 2000; size += 8 * run) litter.emplace_back(size);
    std::erase_if(litter, [&](const std::vector<char>& block) { return block.size() / 8 % 3 == run % 3; });
    const Schedule again = plan(residual_blocks(), sram_and_flash()).schedule(0);
    CHECK(again.plans == first.plans);
    CHECK(again.buffers == first.buffers);
  }
}

TEST_CASE("a tensor is read from the region that it was written to") {
  Target target = sram_and_flash();
  target.regions.push_back({"DRAM", unlimited, 2, 2});
  target.spill_region = 2;
  const Frontier frontier = plan(residual_blocks(), target, {{.space = {.max_cascade = 2}}});
  const Schedule schedule = frontier.schedule(0);
  REQUIRE(!schedule.spilled.empty());
  std::map<TensorId, RegionId> homes;
  for (const Buffer& buffer : schedule.buffers) {
    if (buffer.kind == BufferKind::whole) CHECK(homes.try_emplace(buffer.tensor, buffer.region).second);
  }
  CHECK_NOTHROW(verify(schedule));
}

TEST_CASE("the search is not exponential in branches") {
  const auto plans_made = [](int branches) {
    Builder net;
    const TensorId x = net.input("x", {1, 16, 16, 4});
    std::vector<TensorId> ends;
    for (int i = 0; i < branches; ++i) ends.push_back(conv(net, x, 4 + i));
    const Frontier frontier = plan(net.finish({net.concat(ends, 3)}), sram_and_flash());
    CHECK(frontier.exact());
    return frontier.stats().open_plans + frontier.stats().closed_plans;
  };
  CHECK(plans_made(32) <= 16 * plans_made(16));
}

TEST_CASE("finished outputs stay alive") {
  Builder net;
  const TensorId x = net.input("x", {1, 64, 64, 2});
  const Graph graph = net.finish({conv(net, x, 16), conv(net, x, 16)});
  CHECK(plan(graph, sram_and_flash()).points()[0].memory == 2 * 65'536 + 8192);
}

TEST_CASE("padding does not grow a buffer past its tensor") {
  Builder net;
  TensorId x = net.input("x", {1, 8, 8, 16});
  for (int i = 0; i < 3; ++i) x = conv(net, x, 16, 7);
  for (const Buffer& buffer : cascade(net.finish({x}), sram_and_flash(), {1, 4, 8, 16}).buffers) {
    if (buffer.region == 0) CHECK(buffer.bytes <= 1024);
  }
}

TEST_CASE("a stride of a half makes every element") {
  Builder net;
  const TensorId small = net.clamp(net.input("x", {1, 4, 1, 1}), relu);
  const Graph graph = net.finish({net.resize(Op::resize_nearest, small, 8, 1)});
  CHECK(cascade(graph, sram_and_flash(), {1, 1, 1, 1}).cycles == 4 + 8);
}

TEST_CASE("cycles are exact beyond 32 bits") {
  Builder net;
  const Graph graph = net.finish({net.clamp(net.input("x", {(std::int64_t{1} << 33) + 1}), relu)});
  CHECK(plan(graph, sram_and_flash()).points().back().cycles == (std::int64_t{1} << 33) + 1);
}

TEST_CASE("a part of one input and one axis takes the block that reads least") {
  Builder net;
  const TensorId y = net.custom("filter", {net.input("x", {64})}, {64}, {{AxisMap::window(0, 5, 1, 1, 2)}});
  net.last_part().blocks = {{1}, 1, -1, {{{8}, {4}, 40, 0}, {{36}, {32}, 320, 0}, {{12}, {8}, 80, 0}}};
  Target target = sram_and_flash();
  target.cost_model = std::make_shared<BlockTableModel>();
  const Schedule schedule = cascade(net.finish({y}), target, {64});
  CHECK(steps(schedule).next()->block == Shape{32});
}

TEST_CASE("an Ethos-U's adds and depthwise convolutions are not far cheaper than Vela says") {
  const auto cycles = [](Builder& net, TensorId output) {
    Target target = ethos_u55(256);
    target.constant_region = target.fast_region;
    return static_cast<double>(plan(net.finish({output}), target).points().back().cycles);
  };
  // The figures are Vela 5.1.0's, for layers of MLPerf Tiny's ResNet-8 and visual wake words.
  Builder net;
  const auto input = [&](const Shape& shape, float scale) {
    return net.input("x", shape, DataType::int8, {{scale}, {0}});
  };
  CHECK(cycles(net, net.add(input({1, 32, 32, 16}, 1), input({1, 32, 32, 16}, 0.3F))) >= 0.8 * 12'288);
  CHECK(cycles(net, net.depthwise_conv2d(input({1, 3, 3, 256}, 1), {.window = {{3, 3}}})) >= 0.8 * 3888);
}

TEST_CASE("an exact fit is taken, and nothing is offered where nothing fits") {
  const Frontier frontier = plan(residual_blocks(), sram_and_flash());
  const Bytes least = frontier.fastest_within(1).schedule.arena();
  CHECK(frontier.fastest_within(least)->arena() == least);
  CHECK_FALSE(frontier.fastest_within(least - 1));
}

}  // namespace
}  // namespace sluice
