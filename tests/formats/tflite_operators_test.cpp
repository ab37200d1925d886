// One operator at a time. The files give no output shapes, so each is worked out.

#include <doctest/doctest.h>

#include <functional>

#include "sluice/model_file.h"
#include "tests/formats/tflite_writer.h"

namespace sluice {
namespace {

using enum tflite::BuiltinOperator;
using testing::TfliteWriter;
using Ints = TfliteWriter::Ints;

/// The graph of a file that makes its one output from an input of this shape.
class Small {
 public:
  Small(const Ints& shape, const std::function<void(TfliteWriter&, int input, int output)>& write) {
    TfliteWriter file;
    const int input = file.tensor(shape);
    const int output = file.tensor({});
    write(file, input, output);
    graph = read_model(ModelFormat::tflite, file.finish({input}, {output})).graph;
  }

  const Part& last() const { return graph.parts.back(); }
  const Shape& output() const { return graph.tensors[graph.outputs[0]].shape; }

  /// What the last part needs of its first input, on the axis where it makes these positions.
  Range needs(int axis, Range made) const {
    Box box = whole_box(graph.space(last()));
    box[axis] = made;
    return graph.needed(last(), 0, box)[axis];
  }

  Graph graph;
};

struct Masks {
  int end = 0;
  int ellipsis = 0;
  int new_axis = 0;
  int shrink = 0;
};

std::string sliced(const Ints& begin, const Ints& end, const Ints& step, Masks masks = {}) {
  const Small net({10, 3, 2}, [&](TfliteWriter& file, int x, int y) {
    file.add(STRIDED_SLICE, {x, file.integers(begin), file.integers(end), file.integers(step)}, {y},
             tflite::CreateStridedSliceOptions(file.out, 0, masks.end, masks.ellipsis, masks.new_axis,
                                               masks.shrink));
  });
  const Operator& op = net.last().op;
  return to_string(net.output()) + " " +
         (op.kind == Op::slice ? "from " + to_string(op.begin) : std::string(to_string(op.kind)));
}

TEST_CASE("strided slices follow Python") {
  CHECK(sliced({1}, {99}, {4}) == "3x3x2 from 1x0x0");
  CHECK(sliced({-3}, {-1}, {1}) == "2x3x2 from 7x0x0");
  CHECK(sliced({-1}, {0}, {-3}) == "3x3x2 from 9x0x0");
  CHECK(sliced({-1}, {0}, {-3}, {.end = 1}) == "4x3x2 from 9x0x0");
  CHECK(sliced({5}, {2}, {1}) == "0x3x2 from 5x0x0");
  CHECK(sliced({-1}, {0}, {1}, {.shrink = 1}) == "3x2 from 9x0x0");
  CHECK(sliced({0, 1}, {0, 2}, {1, 1}, {.ellipsis = 1, .shrink = 2}) == "10x3 from 0x0x1");
  CHECK(sliced({0, 0, 0}, {0, 0, 2}, {1, 1, 1}, {.ellipsis = 1, .new_axis = 2}) == "10x3x1x2 reshape");
  CHECK(sliced({0, 4}, {0, 6}, {1, 1}, {.new_axis = 1}) == "1x2x3x2 opaque");
}

TEST_CASE("a gather of evenly spaced positions, an unpack and a reversal are slices") {
  const auto gathered = [](const Ints& positions) {
    return Small({4, 8}, [&](TfliteWriter& file, int x, int y) {
      file.add(GATHER, {x, positions.size() == 1 ? file.scalar(positions[0]) : file.integers(positions)}, {y},
               tflite::CreateGatherOptions(file.out, -1));
    });
  };
  CHECK(gathered({1, 4, 7}).needs(1, {1, 2}) == Range{4, 5});
  CHECK(gathered({1, 4, 6}).last().op.kind == Op::gather);
  CHECK(gathered({5}).output() == Shape{4});
  CHECK(gathered({5}).last().op.begin == Shape{0, 5});

  const Small unpacked({4, 2, 3}, [](TfliteWriter& file, int x, int y) {
    file.add(UNPACK, {x}, {file.tensor({}), y}, tflite::CreateUnpackOptions(file.out, 2, 1));
  });
  CHECK(unpacked.output() == Shape{4, 3});
  CHECK(unpacked.last().op.begin == Shape{0, 1, 0});
  CHECK(unpacked.needs(0, {2, 3}) == Range{2, 3});

  const Small reversed({4, 3}, [](TfliteWriter& file, int x, int y) {
    file.add(REVERSE_V2, {x, file.integers({-1})}, {y});
  });
  CHECK(reversed.last().op.begin == Shape{0, 2});
  CHECK(reversed.last().op.step == Shape{1, -1});
}

TEST_CASE("rows are followed through the batches of a dilated convolution") {
  const auto moved = [](tflite::BuiltinOperator code, const Ints& shape) {
    return Small(shape, [&](TfliteWriter& file, int x, int y) {
      file.add(code, {x, file.integers({4}), file.integers({3, 2})}, {y});
    });
  };
  const Small dealt = moved(SPACE_TO_BATCH_ND, {1, 15, 6});
  CHECK(dealt.output() == Shape{4, 5, 6});
  CHECK(dealt.needs(1, {2, 3}) == Range{5, 9});
  CHECK(dealt.needs(0, {2, 3}) == Range{0, 1});
  const Small gathered = moved(BATCH_TO_SPACE_ND, {4, 5, 6});
  CHECK(gathered.output() == Shape{1, 15, 6});
  CHECK(gathered.needs(1, {5, 9}) == Range{2, 3});
  CHECK(gathered.needs(0, {0, 1}) == Range{0, 4});
}

TEST_CASE("a mirror pad needs the rows that it reflects") {
  const Small net({6}, [](TfliteWriter& file, int x, int y) {
    file.add(MIRROR_PAD, {x, file.integers({2, 3})}, {y});
  });
  const std::int64_t reflected[] = {2, 1, 0, 1, 2, 3, 4, 5, 4, 3, 2};
  REQUIRE(net.output() == Shape{std::ssize(reflected)});
  for (std::int64_t row = 0; row < std::ssize(reflected); ++row) {
    const Range needed = net.needs(0, {row, row + 1});
    CHECK((needed.begin <= reflected[row] && reflected[row] < needed.end));
  }
}

TEST_CASE("a three-dimensional convolution slides on each axis") {
  const auto padded = [](tflite::Padding padding) {
    return Small({1, 8, 9, 10, 2}, [&](TfliteWriter& file, int x, int y) {
      file.add(CONV_3D, {x, file.zeros({3, 3, 2, 2, 5})}, {y},
               tflite::CreateConv3DOptions(file.out, padding, 1, 3, 2, {}, 2));
    });
  };
  CHECK(padded(tflite::Padding::VALID).output() == Shape{1, 4, 4, 3, 5});
  const Small same = padded(tflite::Padding::SAME);
  CHECK(same.output() == Shape{1, 8, 5, 4, 5});
  CHECK(same.needs(1, {3, 4}) == Range{1, 6});
  CHECK(same.needs(2, {3, 4}) == Range{5, 8});
}

TEST_CASE("MediaPipe's transposed convolution is an ordinary one") {
  const Small net({1, 6, 4, 3}, [](TfliteWriter& file, int x, int y) {
    file.add_custom("Convolution2DTransposeBias", {x, file.zeros({5, 2, 2, 3}), file.zeros({5})}, {y},
                    {1, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0});
  });
  CHECK(net.last().op.kind == Op::transposed_conv2d);
  CHECK(net.output() == Shape{1, 12, 8, 5});
}

TEST_CASE("operators without arithmetic in Sluice still have shapes and stripes") {
  const Small summed({5, 4}, [](TfliteWriter& file, int x, int y) {
    file.add(CUMSUM, {x, file.scalar(1)}, {y});
  });
  CHECK(summed.needs(0, {1, 2}) == Range{1, 2});
  CHECK(summed.needs(1, {1, 2}) == Range{0, 4});

  const Small hot({5}, [](TfliteWriter& file, int x, int y) {
    file.add(ONE_HOT, {x, file.scalar(7), file.scalar(1), file.scalar(0)}, {y},
             tflite::CreateOneHotOptions(file.out, -1));
  });
  CHECK(hot.output() == Shape{5, 7});
  CHECK(hot.needs(0, {1, 2}) == Range{1, 2});

  const Small best({5, 9}, [](TfliteWriter& file, int x, int y) {
    file.add(TOPK_V2, {x, file.scalar(2)}, {file.tensor({}), y});
  });
  CHECK(best.output() == Shape{5, 2});

  const Small cache({100, 8}, [](TfliteWriter& file, int x, int y) {
    file.add(DYNAMIC_UPDATE_SLICE, {x, file.zeros({1, 8}), file.integers({3, 0})}, {y});
  });
  CHECK(cache.last().sharing == Sharing::in_place);
}

TEST_CASE("arithmetic on shapes leaves no part") {
  const Small net({2, 6, 4}, [](TfliteWriter& file, int x, int y) {
    const auto number = [&] { return file.tensor({}, {}, tflite::TensorType::INT32); };
    const int last = file.add(SUB, {file.add(RANK, {x}, {number()}), file.scalar(1)}, {number()});
    const int order = file.add(RANGE, {last, file.scalar(-1), file.scalar(-1)}, {number()});
    file.add(TRANSPOSE, {x, order}, {y});
  });
  CHECK(net.graph.parts.size() == 1);
  CHECK(net.output() == Shape{4, 6, 2});
}

}  // namespace
}  // namespace sluice
