#include "sluice/builder.h"

#include <doctest/doctest.h>

#include <functional>

#include "sluice/error.h"

namespace sluice {
namespace {

/// What the last part needs of one axis of an input, to make `made` on one axis of its space.
Range needs(Builder& net, int input, int input_axis, int axis, Range made) {
  const Part& part = net.last_part();
  Box box = whole_box(net.graph().space(part));
  box[axis] = made;
  return net.graph().needed(part, input, box)[input_axis].clipped(net.shape(part.inputs[input])[input_axis]);
}

std::string complaint(const std::function<void(Builder&, TensorId)>& build) {
  Builder net;
  try {
    build(net, net.input("x", {1, 8, 8, 4}));
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("SAME windows pad only at the true edges") {
  for (std::int64_t size = 7; size <= 12; ++size) {
    for (std::int64_t stride = 1; stride <= 4; ++stride) {
      for (std::int64_t kernel = 1; kernel <= 5; ++kernel) {
        for (const std::int64_t dilation : {1, 2}) {
          Builder net;
          const TensorId y = net.conv2d(net.input("x", {1, size, 3, 2}),
                                        {.window = {{kernel, 1}, {stride, 1}, {dilation, 1}}});
          const std::int64_t rows = ceil_div(size, stride);
          REQUIRE(net.shape(y) == Shape{1, rows, 3, 2});
          const std::int64_t span = (kernel - 1) * dilation + 1;
          const std::int64_t top = std::max<std::int64_t>((rows - 1) * stride + span - size, 0) / 2;
          for (std::int64_t row = 0; row < rows; ++row) {
            const Range taps{row * stride - top, row * stride - top + span};
            CHECK(needs(net, 0, 1, 1, {row, row + 1}) == taps.clipped(size));
          }
        }
      }
    }
  }
}

TEST_CASE("a transposed convolution needs just the rows that reach each output") {
  for (std::int64_t stride = 1; stride <= 3; ++stride) {
    for (std::int64_t kernel = stride; kernel <= 5; ++kernel) {
      Builder net;
      const TensorId y = net.transposed_conv2d(net.input("x", {1, 5, 1, 2}), {3, {{kernel, 1}, {stride, 1}}});
      REQUIRE(net.shape(y) == Shape{1, 5 * stride, 1, 3});
      for (std::int64_t row = 0; row < 5 * stride; ++row) {
        Range reaching{5, 0};
        for (std::int64_t from = 0; from < 5; ++from) {
          const std::int64_t tap = row + (kernel - stride) / 2 - from * stride;
          if (tap >= 0 && tap < kernel) reaching = {std::min(reaching.begin, from), from + 1};
        }
        CHECK(needs(net, 0, 1, 1, {row, row + 1}) == reaching);
      }
    }
  }
}

TEST_CASE("channels follow through expand, depthwise and project") {
  Builder net;
  TensorId x = net.conv2d(net.input("x", {1, 8, 8, 4}), {.channels = 24});
  CHECK(needs(net, 0, 3, 3, {8, 16}) == Range{0, 4});
  CHECK(needs(net, 1, 0, 3, {8, 16}) == Range{8, 16});
  CHECK(needs(net, 2, 0, 3, {8, 16}) == Range{8, 16});
  x = net.depthwise_conv2d(x, {.channels = 72, .window = {{3, 3}}});
  CHECK(needs(net, 0, 3, 3, {8, 16}) == Range{2, 6});
  CHECK(needs(net, 1, 3, 3, {8, 16}) == Range{8, 16});
  x = net.conv2d(x, {.channels = 8});
  CHECK(net.last_part().reduction->extent == 72);
  CHECK(needs(net, 0, 3, 4, {8, 16}) == Range{8, 16});
  CHECK(needs(net, 1, 3, 4, {8, 16}) == Range{8, 16});
  net.conv2d(x, {.channels = 4, .groups = 4});
  CHECK(needs(net, 0, 3, 3, {1, 3}) == Range{2, 6});
}

TEST_CASE("global pools, means and fully connected layers have a reduction") {
  Builder net;
  const TensorId x = net.input("x", {1, 7, 5, 4});
  net.average_pool(x, {{7, 5}});
  CHECK(net.graph().space(net.last_part()) == Shape{1, 1, 1, 4, 7});
  CHECK(needs(net, 0, 1, 4, {2, 3}) == Range{2, 3});
  net.max_pool(x, {{7, 4}});
  CHECK_FALSE(net.last_part().reduction);
  CHECK(net.shape(net.mean(x, {-2, 1}, false)) == Shape{1, 4});
  CHECK(needs(net, 0, 1, 2, {2, 3}) == Range{2, 3});
  CHECK(needs(net, 0, 3, 1, {1, 2}) == Range{1, 2});
  CHECK(net.shape(net.apply({.kind = Op::fully_connected}, {x, net.constant({10, 140})})) == Shape{1, 10});
  CHECK(needs(net, 0, 1, 2, {2, 4}) == Range{2, 4});
  CHECK(needs(net, 1, 1, 2, {2, 4}) == Range{40, 80});
  CHECK(net.shape(net.fully_connected(x, 9)) == Shape{1, 7, 5, 9});
  CHECK(needs(net, 0, 2, 2, {1, 3}) == Range{1, 3});
}

TEST_CASE("each element of a reshape lies in the box that it asks for") {
  const std::vector<Shape> shapes{{24},         {1, 24, 1},   {4, 6},    {6, 4},
                                  {1, 4, 3, 2}, {4, 1, 2, 3}, {2, 2, 6}, {12, 2}};
  const auto position = [](std::int64_t index, const Shape& shape) {
    Box box(shape.size());
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; index /= shape[axis--]) {
      box[axis] = {index % shape[axis], index % shape[axis] + 1};
    }
    return box;
  };
  for (const Shape& from : shapes) {
    for (const Shape& to : shapes) {
      Builder net;
      net.reshape(net.input("x", from), to);
      CHECK(net.last_part().sharing == Sharing::view);
      for (std::int64_t index = 0; index < 24; ++index) {
        const Box needed = net.graph().needed(net.last_part(), 0, position(index, to));
        const Box read = position(index, from);
        for (int axis = 0; axis < from.size(); ++axis) {
          CHECK((needed[axis].begin <= read[axis].begin && read[axis].end <= needed[axis].end));
        }
      }
    }
  }
  Builder net;
  net.reshape(net.input("x", {1, 6, 4, 5}), {6, 20});
  CHECK(needs(net, 0, 1, 0, {2, 3}) == Range{2, 3});
  CHECK(needs(net, 0, 2, 1, {5, 15}) == Range{1, 3});
}

TEST_CASE("a resize covers the drift of fixed-point kernels, and no more") {
  Builder net;
  const TensorId x = net.input("x", {1, 7, 7, 1});
  net.resize(Op::resize_nearest, x, 21, 14);
  CHECK(net.last_part().propagators[0][1] == AxisMap{1, 1, 3, 0, 0});
  net.resize(Op::resize_bilinear, x, 14, 14, Sampling::half_pixel);
  CHECK(needs(net, 0, 1, 1, {4, 5}) == Range{1, 3});
  // 1/3 is 341/1024, so row 6 samples just before row 2.
  net.resize(Op::resize_bilinear, x, 21, 7);
  CHECK(needs(net, 0, 1, 1, {6, 7}) == Range{1, 3});
  net.resize(Op::resize_bilinear, net.input("y", {1, 7, 7, 1}, DataType::float32), 21, 7);
  CHECK(needs(net, 0, 1, 1, {6, 7}) == Range{2, 3});
}

TEST_CASE("bytes are shared only where they are contiguous and unchanged") {
  Builder net;
  const TensorId x = net.input("x", {1, 6, 4, 2}, DataType::int16, {{0.5F}, {0}});
  const auto sharing = [&](const auto&) { return net.last_part().sharing; };
  CHECK(sharing(net.slice(x, {0, 2, 0, 0}, {1, 3, 4, 2})) == Sharing::view);
  CHECK(net.last_part().view_offset == 32);
  CHECK(sharing(net.slice(x, {0, 2, 1, 0}, {1, 1, 2, 2})) == Sharing::view);
  CHECK(sharing(net.slice(x, {0, 2, 1, 0}, {1, 2, 2, 2})) == Sharing::none);
  CHECK(sharing(net.slice(x, {0, 0, 0, 0}, {1, 3, 4, 2}, {1, 2, 1, 1})) == Sharing::none);
  CHECK(sharing(net.split(x, 1, {2, 4})) == Sharing::view);
  CHECK(sharing(net.split(x, 2, {2, 2})) == Sharing::none);
  CHECK(sharing(net.concat({x, x}, -1)) == Sharing::none);
  CHECK(sharing(net.transpose(x, {1, 0, 2, 3})) == Sharing::view);
  CHECK(sharing(net.transpose(x, {0, 2, 1, 3})) == Sharing::none);
  CHECK(sharing(net.concat({x, net.clamp(x, relu)}, 1)) == Sharing::view);
  CHECK(needs(net, 1, 1, 1, {5, 8}) == Range{0, 2});
  const TensorId rescaled = net.apply({.kind = Op::convert}, {x}, {.quantization = Quantization{{1}, {0}}});
  CHECK(net.last_part().sharing == Sharing::in_place);
  CHECK(sharing(net.concat({x, rescaled}, 1)) == Sharing::none);
  CHECK(sharing(net.apply({.kind = Op::convert}, {x}, {.type = DataType::float32})) == Sharing::none);
}

TEST_CASE("broadcasting, matrix products, gather and softmax") {
  Builder net;
  const TensorId x = net.input("x", {2, 1, 5, 3});
  CHECK(net.shape(net.mul(x, net.constant({4, 1, 3}))) == Shape{2, 4, 5, 3});
  CHECK(needs(net, 0, 1, 1, {2, 3}) == Range{0, 1});
  CHECK(needs(net, 1, 0, 1, {2, 3}) == Range{2, 3});
  CHECK(net.last_part().sharing == Sharing::none);
  CHECK(net.shape(net.batch_matmul(x, net.constant({4, 3, 7}))) == Shape{2, 4, 5, 7});
  CHECK(needs(net, 0, 2, 2, {1, 2}) == Range{1, 2});
  CHECK(needs(net, 1, 2, 3, {1, 2}) == Range{1, 2});
  CHECK(net.shape(net.apply({.kind = Op::batch_matmul, .axes = {0}}, {x, x})) == Shape{2, 1, 3, 3});
  CHECK(net.shape(net.gather(x, net.constant({6, 7}, DataType::int32), 2)) == Shape{2, 1, 6, 7, 3});
  CHECK(needs(net, 0, 3, 4, {1, 2}) == Range{1, 2});
  net.softmax(x);
  CHECK(net.last_part().whole_axes == PerAxis<int>{3});
}

TEST_CASE("empty tensors, scalars, hand-made and opaque parts") {
  Builder net;
  const TensorId joined = net.concat({net.input("none", {0, 4}), net.input("some", {3, 4})}, 0);
  const TensorId sum = net.add(joined, net.input("scalar", {}));
  const TensorId blurred = net.custom("blur", {sum}, {3, 4}, {{AxisMap::window(0, 3, 1, 1, 1), {1}}});
  CHECK(needs(net, 0, 0, 0, {0, 1}) == Range{0, 2});
  const Graph graph = net.finish(net.opaque("top_k", {blurred}, {{3, 2}, {3, 2}}));
  CHECK(graph.outputs.size() == 2);
  CHECK_FALSE(graph.parts.back().stripeable());
}

TEST_CASE("what does not suit is refused by name") {
  CHECK(complaint([](Builder& net, TensorId x) {
          net.max_pool(x, {{9, 9}});
        }) == "part 'max_pool_0': its window of 9 is larger than the 8 positions on axis 1");
  CHECK(complaint([](Builder& net, TensorId x) { net.add(x, net.constant({3})); }) ==
        "part 'add_0': the shapes 1x8x8x4 and 3 do not broadcast");
  CHECK(complaint([](Builder& net, TensorId x) { net.reshape(x, {255}); }) ==
        "part 'reshape_0': it cannot reshape 1x8x8x4 to 255");
  CHECK(complaint([](Builder& net, TensorId x) { net.conv2d(x, {.groups = 3}); }) ==
        "part 'conv2d_0': 3 groups do not divide its channels");
  CHECK(complaint([](Builder& net, TensorId x) {
          net.split(x, 3, {1, 2});
        }) == "part 'split_0': its outputs add up to 1x8x8x3, not 1x8x8x4");
  CHECK(complaint([](Builder& net, TensorId x) {
          net.slice(x, {0, 7, 0, 0}, {1, 2, 8, 4});
        }) == "part 'slice_0': it reads past the end of axis 1");
  CHECK(complaint([](Builder& net, TensorId x) { net.softmax(x, 4); }) == "'x' has no axis 4");
  CHECK(complaint([](Builder& net, TensorId) { net.softmax(99); }) == "there is no tensor 99");
  for (const PerAxis<int>& axes : {PerAxis<int>{0, 3, 1}, {0, 3, 1, 1}, {0, 3, 1, 9}, {0, 3, 1, 2, 4}}) {
    CHECK(complaint([&](Builder& net, TensorId x) {
            net.tensor(x).source_axes = axes;
            net.finish({x});
          }) == "tensor 'x': its source axes must name each of its 4 axes once");
  }
}

}  // namespace
}  // namespace sluice
