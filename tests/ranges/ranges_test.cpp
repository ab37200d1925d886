#include <doctest/doctest.h>

#include <random>

#include "sluice/builder.h"
#include "sluice/error.h"
#include "sluice/ethos_u.h"
#include "sluice/generic_model.h"
#include "sluice/plan.h"
#include "sluice/ranged.h"
#include "sluice/verify.h"
#include "tests/support/seeds.h"

using namespace sluice;
using doctest::Contains;

namespace {

InputRanges image_range(std::string_view text) { return {{"image", parse_shape_range(text)}}; }

/// The seed alone decides the operators, so the graph has the same parts at every shape.
Graph seeded_network(int seed, const Shape& shape) {
  std::mt19937 random(seed);
  const auto from_one_to = [&](unsigned most) { return static_cast<std::int64_t>(1 + random() % most); };
  Builder net;
  TensorId x = net.input("image", shape);
  net.tensor(x).external = seed % 3 == 0;
  for (int layer = 0; layer < 5; ++layer) {
    const std::int64_t kernel = from_one_to(5);
    const std::int64_t stride = from_one_to(2);
    const std::int64_t channels = from_one_to(12);
    const Window window{{kernel, kernel}, {stride, stride}};
    const Shape now = net.shape(x);
    const auto same_size = [&](TensorId from) {
      return net.conv2d(from, {.channels = now[3], .window = {{3, 3}}});
    };
    switch (from_one_to(9)) {
      case 1:
        x = net.max_pool(x, window, Padding::same);
        break;
      case 2:
        x = net.add(x, same_size(x));
        break;
      case 3:
        x = net.concat({x, same_size(x)}, static_cast<int>(from_one_to(3)));
        break;
      case 4: {
        const TensorId small = net.depthwise_conv2d(x, {.window = {{3, 3}, {2, 2}}});
        x = net.add(
            x, net.resize(stride == 1 ? Op::resize_nearest : Op::resize_bilinear, small, now[1], now[2]));
        break;
      }
      case 5:
        x = net.mul(x, net.mean(x, {1, 2}));
        break;
      case 6:
        x = net.slice(x, {0, now[1] / 2, 0, 0}, {now[0], now[1] - now[1] / 2, now[2], now[3]});
        break;
      default:
        x = net.conv2d(x, {.channels = channels, .window = window});
    }
  }
  const Shape last = net.shape(x);
  return net.finish({seed % 2 == 0 ? x : net.reshape(x, {last[0], last[1] * last[2], last[3]})});
}

RangedGraph seeded_range(int seed, std::string_view range) {
  return {image_range(range),
          [seed](const InputShapes& shapes) { return seeded_network(seed, shapes.at("image")); }};
}

/// Halves an image and doubles it again, so an odd size does not add up.
Graph pyramid(const InputShapes& shapes) {
  Builder net;
  const TensorId x = net.conv2d(net.input("image", shapes.at("image")), {.channels = 8, .window = {{3, 3}}});
  const TensorId half = net.max_pool(x, {{2, 2}, {2, 2}});
  const TensorId up = net.resize(Op::resize_nearest, half, 2 * net.shape(half)[1], 2 * net.shape(half)[2]);
  const TensorId sum = net.apply({Op::add}, {x, up}, {.name = "merge"});
  return net.finish({net.fully_connected(net.mean(sum, {1, 2}), 4)});
}

void check_every_shape(const Schedule& covering, const RangedGraph& ranged) {
  verify(covering);
  for (const InputShapes& shapes : ranged.shapes()) {
    INFO(to_string(shapes));
    const Schedule actual = at_shape(covering, ranged.at(shapes));
    CHECK_NOTHROW(verify(actual));
    CHECK(actual.arenas == covering.arenas);
    CHECK(actual.memory <= covering.memory);
  }
}

TEST_CASE("an unbounded range cannot be listed, and one without a step is an error") {
  CHECK(enumerable(image_range("1..64x1..64")));
  CHECK_FALSE(enumerable(image_range("1..64x1..65")));
  CHECK_FALSE(enumerable(image_range("1x8..")));
  const InputRanges stuck{{"image", {{1, 8, 0}}}};
  CHECK_THROWS_WITH_AS(enumerable(stuck), Contains("a step of 0"), InputError);
  CHECK_THROWS_WITH_AS(varies(stuck), Contains("a step of 0"), InputError);
  CHECK_THROWS_WITH_AS(require_within(stuck, {{"image", {4}}}), Contains("a step of 0"), InputError);
  CHECK_THROWS_WITH_AS(image_range("0..9223372036854775807"), Contains("above 2^60"), InputError);
}

}  // namespace

TEST_CASE("every point of a frontier covers its range") {
  const int seeds = testing::seeds(18);
  const std::string_view ranges[] = {"1x9..22x12..17:5x3", "1..3x1..33:8x2..14:6x2",
                                     "1x16..64:16x16..48:16x4"};
  int points = 0;
  int covered = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    const RangedGraph ranged = seeded_range(seed, ranges[seed / 3 % 3]);
    const Frontier frontier = plan(ranged.largest(), seed % 4 < 2 ? cortex_m(7) : ethos_u("ethos-u55-128"));
    const std::size_t count = frontier.points().size();
    for (std::size_t point = 0; point < count; point += 1 + count / 4) {
      ++points;
      Schedule covering;
      try {
        covering = cover(frontier.schedule(point), ranged);
      } catch (const ScheduleError& error) {
        MESSAGE(std::string(error.what()));
        continue;
      }
      ++covered;
      check_every_shape(covering, ranged);
    }
  }
  CHECK(covered >= points * 9 / 10);
}

TEST_CASE("a budget holds at every shape, and the least that is named works") {
  for (int seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const RangedGraph ranged = seeded_range(seed, "1x20..31x15..16x3");
    const Frontier frontier = plan(ranged.largest(), cortex_m(4));
    const Fit none = fastest_within(frontier, ranged, 1);
    REQUIRE_FALSE(none);
    const Fit least = fastest_within(frontier, ranged, none.schedule.arena());
    REQUIRE(least);
    CHECK(least->arena() <= none.schedule.arena());
    check_every_shape(*least, ranged);
  }
}

TEST_CASE("a buffer keeps its address at every shape") {
  const RangedGraph ranged(image_range("1x8..32:8x8..32:8x3"), pyramid);
  const Schedule covering = cover(plan(ranged.largest(), cortex_m(4)).schedule(0), ranged);
  const Schedule small = at_shape(covering, ranged.at({{"image", {1, 8, 16, 3}}}));
  for (const Buffer& buffer : small.buffers) {
    CHECK(std::ranges::any_of(covering.buffers, [&](const Buffer& other) {
      return other.tensor == buffer.tensor && other.address == buffer.address && other.bytes >= buffer.bytes;
    }));
  }
  CHECK(small.cycles < covering.cycles);
  CHECK_THROWS_AS(at_shape(covering, pyramid({{"image", {1, 64, 64, 3}}})), ScheduleError);
  CHECK_THROWS_WITH(ranged.at({{"image", {1, 12, 8, 3}}}), Contains("outside the range 1x8..32:8x8..32:8x3"));
}

TEST_CASE("a shape that the model rejects is named, with the part") {
  CHECK_THROWS_WITH_AS(RangedGraph(image_range("1x8..12x8x3"), pyramid),
                       Contains("at image=1x9x8x3: part 'merge'"), InputError);
  CHECK_THROWS_WITH(RangedGraph(image_range("1x8..x8x3"), pyramid),
                    Contains("axis 1 of input 'image' is unbounded"));
  CHECK_THROWS_WITH(RangedGraph(image_range("1x8..1000000x8x3"), pyramid), Contains("give it a step"));
}

TEST_CASE("a graph whose parts change with its shape is refused") {
  const auto build = [](const InputShapes& shapes) {
    Builder net;
    const TensorId x = net.clamp(net.input("image", shapes.at("image")), relu);
    return net.finish({net.shape(x)[0] > 2 ? net.add(x, x) : x});
  };
  CHECK_THROWS_WITH(RangedGraph(image_range("2..3"), build),
                    Contains("at image=2: the graph is not made of the same"));
}

TEST_CASE("a range too large to list is checked axis by axis, and holds in between") {
  const RangedGraph ranged = seeded_range(4, "1x20..90x20..90x2");
  CHECK(ranged.shapes().size() == 4 * 71 - 4);
  const Schedule covering = cover(plan(ranged.largest(), cortex_m(4)).schedule(0), ranged);
  for (const std::int64_t height : {21, 55, 89}) {
    for (const std::int64_t width : {22, 57, 89}) {
      CHECK_NOTHROW(verify(at_shape(covering, ranged.at({{"image", {1, height, width, 2}}}))));
    }
  }
}

TEST_CASE("dynamic parts get the first dynamic kernel, and static ones the first") {
  const RangedGraph ranged(image_range("1x8..16:8x8x3"), pyramid);
  const Part& convolution = ranged.largest().parts.front();
  const Part& classifier = ranged.largest().parts.back();
  CHECK(convolution.dynamic);
  CHECK_FALSE(classifier.dynamic);

  Target target = cortex_m(4);
  target.kernels = {{"conv2d", "unrolled"},
                    {"conv2d", "general", true, 3},
                    {"fully_connected", "fixed"},
                    {"fully_connected", "any", true},
                    {"max_pool", "only"}};
  CHECK(choose_kernel(target.kernels, convolution)->name == "general");
  CHECK(choose_kernel(target.kernels, classifier)->name == "fixed");
  CHECK(choose_kernel(target.kernels, ranged.largest().parts[1])->name == "only");
  CHECK(choose_kernel(target.kernels, ranged.largest().parts[2]) == nullptr);
  const auto cycles = [&](const Graph& graph) { return plan(graph, target).points().back().cycles; };
  CHECK(cycles(ranged.largest()) > 2 * cycles(pyramid(largest(ranged.ranges()))));
}
