#include <doctest/doctest.h>

#include "sluice/error.h"
#include "tests/run/cases.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

using doctest::Contains;

Array reals(const Shape& shape, const std::vector<float>& values) {
  return array_of(DataType::float32, shape, values);
}

TEST_CASE("a convolution worked out by hand") {
  const std::vector<float> weights{1, 10, 100, 1000};
  Builder net;
  const TensorId x = net.input("x", {1, 2, 2, 1}, DataType::float32);
  const TensorId w = net.constant({1, 2, 2, 1}, DataType::float32, {}, {std::as_bytes(std::span(weights))});
  const TensorId y =
      net.apply({.kind = Op::conv2d, .window = {.kernel = {2, 2}, .padding = {0, 0, 1, 1}}}, {x, w});
  CHECK(run(plain_schedule(net.finish({y})), {{reals({1, 2, 2, 1}, {1, 2, 3, 4})}})[0] ==
        reals({1, 2, 2, 1}, {4321, 402, 43, 4}));
}

TEST_CASE("inputs of the wrong count, type or shape are refused") {
  Builder net;
  Executor executor(plain_schedule(net.finish({net.clamp(net.input("image", {1, 4, 4, 3}), relu)})));
  CHECK_THROWS_WITH_AS(executor.run({}), Contains("takes 1 input, not 0"), InputError);
  CHECK_THROWS_WITH_AS(executor.run({{random_array(DataType::uint8, {1, 4, 4, 3}, 0)}}),
                       Contains("('image') must be int8 1x4x4x3, not uint8 1x4x4x3"), InputError);
  CHECK_THROWS_WITH_AS(executor.run({{random_array(DataType::int8, {4, 4, 3}, 0)}}),
                       Contains("not int8 4x4x3"), InputError);
  CHECK_THROWS_WITH_AS(executor.run({{{DataType::int8, {1, 4, 4, 3}, {}}}}), Contains("0 bytes"), InputError);
}

TEST_CASE("every operator that cannot run is named") {
  Builder net;
  TensorId x = net.conv2d(net.input("x", {1, 4, 4, 3}), window(3));
  for (const char* name : {"LSTM", "TOPK", "LSTM"}) x = net.opaque(name, {x}, {{4}})[0];
  const Schedule schedule = plain_schedule(net.finish({x}));
  for (const char* piece : {"LSTM", "and 1 more", "TOPK", "lacks its constants' values"}) {
    CHECK_THROWS_WITH_AS(Executor{schedule}, Contains(piece), InputError);
  }
}

TEST_CASE("a step never leaves the arena") {
  Builder net;
  Schedule schedule = plain_schedule(net.finish({net.clamp(net.input("x", {16}), relu)}));
  --schedule.arenas[0];
  CHECK_THROWS_WITH_AS(run(schedule, random_inputs(*schedule.graph)), Contains("outside its arena"),
                       ScheduleError);
}

TEST_CASE("arrays are in the order of the source model's axes") {
  Builder net;
  const TensorId x = net.input("x", {1, 1, 3, 2}, DataType::float32);
  const TensorId y = net.max_pool(x, {.kernel = {1, 2}});
  net.tensor(x).source_axes = net.tensor(y).source_axes = {0, 3, 1, 2};
  CHECK(run(plain_schedule(net.finish({y})), {{reals({1, 2, 1, 3}, {1, 2, 3, 9, 8, 7})}})[0] ==
        reals({1, 2, 1, 2}, {2, 3, 9, 8}));
}

TEST_CASE("a kept input survives, and no other tensor can be read") {
  Builder net;
  const TensorId x = net.input("x", {1, 6, 6, 2});
  net.tensor(x).kept = true;
  const TensorId hidden = net.conv2d(x, window(3));
  const Graph graph = with_weights(net.finish({net.conv2d(net.conv2d(hidden, window(3)), window(3))}));
  Executor executor(plain_schedule(graph));
  const std::vector<Array> inputs = random_inputs(graph);
  executor.run(inputs);
  CHECK(executor.read(x) == inputs[0]);
  CHECK_THROWS_WITH_AS(executor.read(hidden), Contains("is not kept"), InputError);
}

TEST_CASE("state starts at zero and shares its bytes with nothing") {
  Builder net;
  const TensorId state = net.declare({"state", {4}, DataType::float32, Role::state});
  const TensorId sum = net.add(net.elementwise(Op::neg, {net.input("x", {4}, DataType::float32)}), state);
  Executor executor(plain_schedule(net.finish({net.elementwise(Op::abs, {sum})})));
  for (int round = 0; round < 2; ++round) {
    CHECK(executor.run({{reals({4}, {1, -2, 3, -4})}})[0] == reals({4}, {1, 2, 3, 4}));
    CHECK(executor.read(state) == reals({4}, {0, 0, 0, 0}));
  }
}

TEST_CASE("a graph of no parts, with an input that nothing reads") {
  Builder net;
  const TensorId x = net.input("x", {3});
  net.input("unread", {5});
  const Graph graph = net.finish({x});
  const std::vector<Array> inputs = random_inputs(graph);
  CHECK(run(plain_schedule(graph), inputs) == std::vector{inputs[0]});
}

TEST_CASE("a gather takes its indices at run time") {
  const auto gathered = [](int axis, const Array& indices) {
    Builder net;
    const TensorId table = net.input("table", {3, 2}, DataType::float32);
    const TensorId y = net.gather(table, net.input("indices", indices.shape, indices.type), axis);
    return run(plain_schedule(net.finish({y})), {{reals({3, 2}, {1, 2, 3, 4, 5, 6}), indices}})[0];
  };
  CHECK(gathered(0, array_of<std::int64_t>(DataType::int64, {2, 1}, {-1, 1})) ==
        reals({2, 1, 2}, {5, 6, 3, 4}));
  CHECK(gathered(1, array_of<std::int32_t>(DataType::int32, {}, {1})) == reals({3}, {2, 4, 6}));
  CHECK_THROWS_WITH_AS(gathered(0, array_of<std::int32_t>(DataType::int32, {2}, {0, 3})),
                       Contains("index 3, but its table has 3 entries"), InputError);
}

TEST_CASE("empty tensors and scalars") {
  Builder net;
  const TensorId none = net.input("none", {0, 2}, DataType::float32);
  const TensorId some = net.input("some", {1, 2}, DataType::float32);
  const TensorId scalar = net.input("scalar", {}, DataType::float32);
  const Graph graph = net.finish({net.mul(net.concat({none, some}, 0), scalar), net.add(scalar, scalar)});
  CHECK(run(plain_schedule(graph), {{reals({0, 2}, {}), reals({1, 2}, {1, 2}), reals({}, {3})}}) ==
        std::vector{reals({1, 2}, {3, 6}), reals({}, {6})});
}

TEST_CASE("a state takes only values of its own type and size") {
  Builder net;
  const TensorId state = net.declare({"total", {2}, DataType::float32, Role::state});
  Graph graph = net.finish({net.add(net.input("x", {2}, DataType::float32), state)});
  Executor executor(plain_schedule(graph));
  executor.write(state, reals({2}, {10, 20}));
  CHECK(executor.run({{reals({2}, {1, 2})}})[0] == reals({2}, {11, 22}));
  CHECK_THROWS_WITH_AS(executor.write(state, reals({1}, {0})),
                       "state 'total' must be float32 2, not float32 1", InputError);

  const Array too_few = reals({1}, {0});
  graph.tensors[state].contents = {too_few.bytes};
  CHECK_THROWS_WITH_AS(Executor(plain_schedule(graph)), "the model lacks the values of 'total'", InputError);
}

}  // namespace
}  // namespace sluice::testing
