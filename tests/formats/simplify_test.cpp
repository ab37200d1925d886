#include "sluice/simplify.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "sluice/assemble.h"
#include "sluice/builder.h"
#include "sluice/run.h"
#include "tests/support/random_graph.h"

namespace sluice {
namespace {

std::string kinds(const Graph& graph) {
  std::string text;
  for (const Part& part : graph.parts) text.append(text.empty() ? "" : " ").append(to_string(part.op.kind));
  return text;
}

std::vector<Array> run_whole(const Graph& graph) {
  const Tensor& input = graph.tensors[graph.inputs[0]];
  std::vector<Array> arrays{{input.type, input.shape}};
  std::mt19937 random(1);
  for (int i = 0; i < volume(input.shape); ++i) arrays[0].bytes.push_back(static_cast<std::byte>(random()));
  const auto target = std::make_shared<Target>(Target{.regions = {{"memory"}}, .alignment = 8});
  return run(unstriped(std::make_shared<Graph>(graph), target), arrays);
}

TEST_CASE("simplified random graphs give the same bits") {
  std::int64_t saved = 0;
  for (int seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    const Graph graph = testing::random_graph(seed, {.parts = 10, .branches = seed % 2 == 0});
    const Graph simple = simplify(graph);
    validate(simple);
    CHECK(run_whole(simple) == run_whole(graph));
    saved += std::ssize(graph.parts) - std::ssize(simple.parts);
  }
  CHECK(saved > 100);
}

TEST_CASE("pads and clamps fold, unless their tensors must stay") {
  Builder net;
  const TensorId x = net.input("x", {1, 8, 8, 4}, DataType::int8, {{0.1F}, {5}});
  const TensorId padded = net.pad(x, {0, 0, 1, 0}, {0, 2, 1, 0});
  const TensorId sums = net.depthwise_conv2d(padded, {.window = {{3, 3}}, .padding = Padding::given});
  Graph graph = net.finish({net.clamp(net.clamp(sums, {-1, 4}), relu6)});

  const Graph simple = simplify(graph);
  CHECK(kinds(simple) == "depthwise_conv2d");
  CHECK(simple.parts[0].op.window.padding == std::array<std::int64_t, 4>{0, 1, 2, 1});
  CHECK(simple.parts[0].op.activation == Activation{0, 4});
  CHECK(simple.tensors.size() == 4);

  graph.tensors[padded].kept = true;
  CHECK(kinds(simplify(graph)) == "pad depthwise_conv2d");
  graph.outputs.push_back(sums);
  CHECK(kinds(simplify(graph)) == "pad depthwise_conv2d clamp");
}

TEST_CASE("a pad folds into a pool only where no bit changes") {
  const auto pooled = [](Op kind, std::int64_t zero_point) {
    Builder net;
    const TensorId x = net.input("x", {1, 6, 6, 2}, DataType::int8, {{0.1F}, {zero_point}});
    const TensorId padded = net.pad(x, {0, 1, 1, 0}, {0, 1, 1, 0});
    const Graph graph = net.finish({net.apply({.kind = kind, .window = {{3, 3}, {2, 2}}}, {padded})});
    CHECK(run_whole(simplify(graph)) == run_whole(graph));
    return kinds(simplify(graph));
  };
  CHECK(pooled(Op::max_pool, -128) == "max_pool");
  CHECK(pooled(Op::max_pool, 100) == "pad max_pool");
  CHECK(pooled(Op::average_pool, -128) == "pad average_pool");
}

TEST_CASE("moves that cancel go, and a split across channels becomes slices") {
  Builder net;
  TensorId x = net.input("x", {1, 4, 6, 3});
  x = net.transpose(net.transpose(x, {0, 3, 1, 2}), {0, 2, 3, 1});
  x = net.reshape(net.reshape(x, {72}), {1, 4, 6, 3});
  const std::vector<TensorId> pieces = net.split(x, 3, {1, 1, 1});
  const Graph graph = net.finish({pieces[2], pieces[0]});
  CHECK(kinds(simplify(graph)) == "slice slice");
  CHECK(run_whole(simplify(graph)) == run_whole(graph));
}

TEST_CASE("a channel shuffle in NCHW becomes two slices") {
  Builder net;
  TensorId x = net.transpose(net.input("x", {1, 5, 3, 8}), {0, 3, 1, 2});
  x = net.reshape(net.transpose(net.reshape(x, {4, 2, 15}), {1, 0, 2}), {2, 1, 4, 5, 3});
  const auto half = [&](std::int64_t index) {
    return net.transpose(net.slice(x, {index, 0, 0, 0, 0}, {1, 4, 5, 3}, {0, 1, 1, 1, 1}), {0, 2, 3, 1});
  };
  Graph graph = net.finish({half(0), half(1)});
  const Graph simple = simplify(graph);
  REQUIRE(kinds(simple) == "slice slice");
  CHECK(simple.parts[1].op.begin == Shape{0, 0, 0, 1});
  CHECK(simple.parts[1].op.step == Shape{1, 1, 1, 2});
  CHECK(run_whole(simple) == run_whole(graph));
  graph.tensors[x].kept = true;
  CHECK(simplify(graph).parts.size() == graph.parts.size());
}

/// Three slices of a filter's 96 channels, which are first reshaped to `grouped`.
Graph sliced_filter(const Shape& grouped, int axis, std::int64_t depth = 8, bool shifted = false) {
  Builder net;
  const TensorId x = net.input("x", {1, 6, depth}, DataType::int8, {{0.1F}, {3}});
  TensorId all = net.fully_connected(x, 96);
  std::mt19937 random(2);
  for (const TensorId id : std::vector(net.last_part().inputs)) {
    Tensor& tensor = net.tensor(id);
    if (tensor.role != Role::constant) continue;
    const auto bytes = std::make_shared<std::vector<std::byte>>(plain_bytes(tensor));
    for (std::size_t i = 0; i < bytes->size(); i += element_bytes(tensor.type))
      (*bytes)[i] = static_cast<std::byte>(random());
    tensor.contents = {*bytes, bytes};
    tensor.quantization = {std::vector<float>(96), std::vector<std::int64_t>(96)};
    std::iota(tensor.quantization.scales.begin(), tensor.quantization.scales.end(), 1.0F);
  }
  net.tensor(all).quantization = {{1000}, {-2}};
  if (shifted) {
    const TensorId shift = net.constant({1, 96});
    const auto bytes = std::make_shared<std::vector<std::int8_t>>(96);
    std::iota(bytes->begin(), bytes->end(), -40);
    net.tensor(shift).contents = {std::as_bytes(std::span(*bytes)), bytes};
    net.tensor(shift).quantization = {{500}, {0}};
    all = net.add(all, shift);
  }
  const std::int64_t third = grouped[axis] / 3;
  return net.finish(net.split(net.reshape(all, grouped), axis, {third, third, third}));
}

TEST_CASE("slices of a filter's channels get a filter each") {
  const std::string pair = "fully_connected reshape";
  for (const auto& [grouped, axis] : {std::pair<Shape, int>{{1, 6, 3, 2, 16}, 2}, {{6, 4, 24}, 2}}) {
    const Graph graph = sliced_filter(grouped, axis);
    CHECK(kinds(simplify(graph)) == pair + " " + pair + " " + pair);
    CHECK(run_whole(simplify(graph)) == run_whole(graph));
  }
  const Graph shifted = sliced_filter({1, 6, 96}, 2, 8, true);
  CHECK(kinds(simplify(shifted)) == "fully_connected add fully_connected add fully_connected add");
  CHECK(run_whole(simplify(shifted)) == run_whole(shifted));

  Graph graph = sliced_filter({1, 6, 96}, 2);
  CHECK(kinds(simplify(graph)) == "fully_connected fully_connected fully_connected");
  CHECK(run_whole(simplify(graph)) == run_whole(graph));

  graph.tensors[graph.parts[0].outputs[0]].kept = true;
  CHECK(kinds(simplify(graph)).ends_with("slice"));
  CHECK(kinds(simplify(sliced_filter({2, 3, 96}, 1))).ends_with("slice"));
  CHECK(kinds(simplify(sliced_filter({4, 144}, 1))).ends_with("slice"));
  CHECK(kinds(simplify(sliced_filter({1, 6, 96}, 2, 100))).ends_with("slice"));
}

TensorId random_move(Builder& net, TensorId x, std::mt19937& random) {
  const Shape from = net.shape(x);
  const auto below = [&](std::int64_t n) { return static_cast<std::int64_t>(random() % n); };
  const std::int64_t kind = below(4);
  if (kind == 0) {
    PerAxis<int> order(from.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    return net.transpose(x, order);
  }
  Shape shape;
  if (kind == 1 && !from.empty()) {
    Shape begin(from.size(), 0);
    Shape step(from.size(), 1);
    const std::int64_t cut = below(std::ssize(from));
    begin[cut] = below(from[cut]);
    step[cut] = below(4) - 1;
    shape = from;
    if (step[cut] == 0) shape.erase(shape.begin() + cut);
    if (step[cut] != 0)
      shape[cut] = step[cut] < 0 ? begin[cut] + 1 : ceil_div(from[cut] - begin[cut], step[cut]);
    return net.slice(x, begin, shape, step);
  }
  std::int64_t left = volume(from);
  for (std::int64_t axes = below(4); axes > 0; --axes)
    left /= shape.emplace_back(std::gcd(left, 1 + below(6)));
  shape.push_back(left);
  return net.reshape(x, shape);
}

TEST_CASE("random trees of moves give the same bits in fewer parts") {
  std::int64_t saved = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Builder net;
    std::vector<TensorId> tips{net.input("x", seed % 2 == 0 ? Shape{1, 4, 6, 4} : Shape{3, 2, 1, 12})};
    for (int i = 0; i < 6; ++i) {
      const TensorId from = tips[random() % tips.size()];
      if (random() % 5 == 0) tips.push_back(random_move(net, from, random));
      *std::ranges::find(tips, from) = random_move(net, from, random);
    }
    const Graph graph = net.finish(tips);
    const Graph simple = simplify(graph);
    REQUIRE(run_whole(simple) == run_whole(graph));
    saved += std::ssize(graph.parts) - std::ssize(simple.parts);
  }
  CHECK(saved > 8000);
}

TEST_CASE("the pad of a one-dimensional convolution folds through its new axis") {
  const auto pooled = [](const Shape& image) {
    Builder net;
    const TensorId x = net.input("x", {1, 10, 2}, DataType::int8, {{0.1F}, {-128}});
    const Graph graph =
        net.finish({net.max_pool(net.reshape(net.pad(x, {0, 2, 0}, {0, 0, 0}), image), {{1, 3}})});
    CHECK(run_whole(simplify(graph)) == run_whole(graph));
    return kinds(simplify(graph));
  };
  CHECK(pooled({1, 1, 12, 2}) == "reshape max_pool");
  CHECK(pooled({1, 2, 6, 2}) == "pad reshape max_pool");
}

TEST_CASE("dequantized and transposed weights become constants") {
  const std::uint16_t halves[] = {0x3c00, 0xc100, 0x0001, 0x7c00, 0x8000, 0x7bff};
  const std::int8_t steps[] = {1, 2, 3, 4, 5, 6};
  Builder net;
  const auto widened = [&](TensorId stored) {
    return net.transpose(net.apply({.kind = Op::convert}, {stored}, {.type = DataType::float32}), {1, 0});
  };
  const TensorId a = widened(net.constant({2, 3}, DataType::float16, {}, {std::as_bytes(std::span(halves))}));
  const TensorId b =
      widened(net.constant({2, 3}, DataType::int8, {{0.5F, 2}, {0, 1}}, {std::as_bytes(std::span(steps))}));
  const Graph graph = net.finish({net.add(net.mul(net.input("x", {3, 2}, DataType::float32), a), b)});

  const Graph simple = simplify(graph);
  REQUIRE(kinds(simple) == "mul add");
  const auto values = [&](int part) {
    const std::span<const std::byte> bytes = simple.tensors[simple.parts[part].inputs[1]].contents.bytes;
    std::vector<float> result(bytes.size() / sizeof(float));
    std::memcpy(result.data(), bytes.data(), bytes.size());
    return result;
  };
  CHECK(values(0) == std::vector<float>{1, INFINITY, -2.5F, 0, 0x1p-24F, 65504});
  CHECK(values(1) == std::vector<float>{0.5F, 6, 1, 8, 1.5F, 10});
  CHECK(kinds(simplify(graph, {.contents = false})) == "mul add");
}

}  // namespace
}  // namespace sluice
