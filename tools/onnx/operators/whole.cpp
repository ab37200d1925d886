// Operators of which Sluice knows only the shapes. They run whole.

#include "sluice/describe.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

const Shape& shape_with(const Call& call, int input, int least_rank) {
  require(call.input(input).rank() >= least_rank, "input ", input, " needs at least ", least_rank, " axes");
  return call.input(input).shape;
}

Values one_result(const Call& call, const Shape& shape) { return call.whole({{shape, call.input().type}}); }

Values like_input(const Call& call) { return one_result(call, call.input().shape); }

Values recurrent(const Call& call) {
  const Shape& x = shape_with(call, 0, 3);
  const Shape& state_weights = shape_with(call, 2, 3);
  const std::int64_t directions = state_weights[0];
  const std::int64_t hidden = state_weights[2];
  const bool batch_first = call.integer("layout", 0) != 0;
  const Shape all =
      batch_first ? Shape{x[0], x[1], directions, hidden} : Shape{x[0], directions, x[1], hidden};
  const Shape last = batch_first ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden};
  const DataType type = call.input().type;
  return call.whole({{all, type}, {last, type}, {last, type}});
}

Values top_k(const Call& call) {
  Shape shape = call.input().shape;
  std::int64_t& extent = shape[call.axis(call.input().rank(), -1)];
  const Integers k = call.required_list("k", 1);
  require(k.size() == 1 && k[0] <= extent, "it needs one k, of at most ", extent);
  extent = k[0];
  return call.whole({{shape, call.input().type}, {shape, DataType::int64}});
}

Values one_hot(const Call& call) {
  Shape shape = call.input().shape;
  shape.insert(shape.begin() + call.axis(call.input().rank() + 1, -1), to_integer(call.scalar(1)));
  return call.whole({{shape, call.input(2).type}});
}

Values grid_sample(const Call& call) {
  const Shape& x = shape_with(call, 0, 3);
  const Shape& grid = shape_with(call, 1, 3);
  Shape shape{x[0], x[1]};
  shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
  return one_result(call, shape);
}

Values roi_align(const Call& call) {
  return one_result(call, {shape_with(call, 1, 2)[0], shape_with(call, 0, 4)[1],
                           call.integer("output_height", 1), call.integer("output_width", 1)});
}

Values short_time_fourier(const Call& call) {
  const Shape& signal = shape_with(call, 0, 2);
  const std::int64_t step = to_integer(call.scalar(1));
  const std::int64_t length = call.has(3) ? to_integer(call.scalar(3)) : shape_with(call, 2, 1)[0];
  require(step >= 1 && length >= 1 && length <= signal[1], "its frames do not fit its signal");
  const std::int64_t bins = call.integer("onesided", 1) != 0 ? length / 2 + 1 : length;
  return one_result(call, {signal[0], (signal[1] - length) / step + 1, bins, 2});
}

Values packed_matmul(const Call& call) {
  Shape shape = shape_with(call, 0, 1);
  shape.back() = call.integer("N");
  return one_result(call, shape);
}

/// Even from a constant, each run draws new numbers, so the part reads nothing.
Values random_numbers(const Call& call) {
  const bool like = call.has(0);
  const Shape shape = like ? call.input().shape : to_shape(call.required_list("shape"));
  const DataType usual = like ? call.input().type : DataType::float32;
  const DataType type = call.node.attribute("dtype") ? to_type(call.integer("dtype")) : usual;
  const bool reads = call.node.type == "Bernoulli" && !call.network.is_constant(call.input());
  return (reads ? call : Call{call.network, call.node, call.opset}).whole({{shape, type}});
}

}  // namespace

std::optional<std::pair<Shape, DataType>> largest_result(const Call& call) {
  const auto constant = [&](const Value& value) { return call.network.is_constant(value); };
  if (std::ranges::all_of(call.present(), constant)) return std::nullopt;
  if (!call.has(0)) return std::nullopt;
  const Value& x = call.input();
  if (call.node.type == "NonZero") return std::pair{Shape{x.rank(), volume(x.shape)}, DataType::int64};
  if (call.node.type == "Compress") {
    const bool flat = call.node.attribute("axis") == nullptr;
    Shape shape = flat ? Shape{volume(x.shape)} : x.shape;
    std::int64_t& extent = shape[flat ? 0 : call.axis(x.rank())];
    extent = std::min(extent, volume(call.input(1).shape));
    return std::pair{shape, x.type};
  }
  if (call.node.type != "NonMaxSuppression") return std::nullopt;
  const Shape& scores = shape_with(call, 1, 3);
  const std::int64_t most = !call.has(2)              ? 0
                            : constant(call.input(2)) ? to_integer(call.scalar(2))
                                                      : scores[2];
  return std::pair{Shape{scores[0] * scores[1] * std::clamp<std::int64_t>(most, 0, scores[2]), 3},
                   DataType::int64};
}

Rules whole_rules() {
  return {{{"TensorScatter", "ReverseSequence", "MeanVarianceNormalization", "RotaryEmbedding",
            "com.microsoft.RotaryEmbedding"},
           like_input},
          {{"LSTM", "GRU", "RNN"}, recurrent},
          {{"RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike", "Bernoulli"},
           random_numbers},
          {{"TopK"}, top_k},
          {{"OneHot"}, one_hot},
          {{"GridSample"}, grid_sample},
          {{"RoiAlign"}, roi_align},
          {{"STFT"}, short_time_fourier},
          {{"com.microsoft.MatMulNBits"}, packed_matmul}};
}

}  // namespace sluice::from_onnx
