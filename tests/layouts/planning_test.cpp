// Layouts in planning.

#include <doctest/doctest.h>

#include "sluice/builder.h"
#include "sluice/generic_model.h"
#include "sluice/plan.h"
#include "sluice/storage.h"
#include "sluice/verify.h"
#include "tests/support/random_graph.h"

using namespace sluice;

namespace {

Graph two_convolutions() {
  Builder net;
  const TensorId x = net.conv2d(net.input("image", {1, 16, 16, 3}), {.channels = 40, .window = {{3, 3}}});
  return net.finish({net.conv2d(x, {.channels = 5, .window = {{3, 3}}})});
}

}  // namespace

TEST_CASE("a target's layouts size its tensors, and a tensor's own comes first") {
  Graph graph = two_convolutions();
  const Target target = ascend_style();
  const Part& first = graph.parts[0];
  CHECK(whole_bytes(graph.tensors[first.inputs[0]], target) == 16 * 16 * 32);
  CHECK(whole_bytes(graph.tensors[first.inputs[1]], target) == 3 * 3 * 3 * 16 * 32);
  CHECK(whole_bytes(graph.tensors[first.inputs[2]], target) == 40 * 4);
  CHECK(whole_bytes(graph.tensors[first.outputs[0]], target) == 16 * 16 * 64);
  graph.tensors[first.inputs[0]].layout = layout_named("NC1HWC0_C04");
  CHECK(whole_bytes(graph.tensors[first.inputs[0]], target) == 16 * 16 * 4);
}

TEST_CASE("stripes take whole blocks, and bursts end where a box stops being contiguous") {
  const Graph graph = two_convolutions();
  Target target = cortex_m(4);
  const auto run_of = [&](const Shape& stripe) {
    return part_cost(graph, graph.parts[0], target)->rates(stripe).output.contiguous;
  };
  target.activation_layout = layout_named("NC1HWC0");
  CHECK(part_cost(graph, graph.parts[0], target)->quantum() == Shape{1, 1, 1, 32});
  CHECK(run_of({1, 2, 16, 40}) == 2 * 16 * 32);
  CHECK(run_of({1, 2, 4, 40}) == 4 * 32);
  target.activation_layout = layout_named("NHCWB16");
  CHECK(run_of({1, 2, 16, 40}) == 2 * 16 * 48);
}

TEST_CASE("schedules in blocked layouts verify, and need no less memory than plain ones") {
  const char* layouts[][2] = {
      {"NC1HWC0", "FRACTAL_Z"}, {"NHCWB16", "ND"}, {"NCHW8c", "OIHW8i8o"}, {"NCHW", "HWCN"}};
  for (int seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    const Graph graph = testing::random_graph(seed, {.max_channels = 20});
    Target target = seed % 2 == 0 ? cortex_m(55) : ascend_style();
    target.activation_layout = layout_named(layouts[seed / 2 % 4][0]);
    target.weight_layout = layout_named(layouts[seed / 2 % 4][1]);
    const Frontier frontier = plan(graph, target);
    CHECK_NOTHROW(verify(frontier.schedule(0)));
    CHECK_NOTHROW(verify(frontier.schedule(frontier.points().size() - 1)));
    target.activation_layout = target.weight_layout = {};
    CHECK(plan(graph, target).points()[0].memory <= frontier.points()[0].memory);
  }
}
