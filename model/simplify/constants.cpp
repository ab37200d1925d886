#include "model/simplify/constants.h"

#include <cmath>
#include <cstring>

#include "sluice/float16.h"
#include "sluice/strided.h"

namespace sluice::constants {
namespace {

/// Applies `convert(element, index)` to each element.
template <class Stored, class Convert>
Contents to_floats(const Tensor& input, Convert convert) {
  const auto values = std::make_shared<std::vector<float>>(volume(input.shape));
  for (std::int64_t i = 0; i < std::ssize(*values); ++i) {
    Stored stored;
    std::memcpy(&stored, &input.contents.bytes[i * sizeof stored], sizeof stored);
    (*values)[i] = convert(stored, i);
  }
  return {std::as_bytes(std::span(*values)), values};
}

template <class Stored>
Contents dequantize(const Tensor& input) {
  const Quantization& quantization = input.quantization;
  const std::int64_t channels = std::ssize(quantization.scales);
  const std::int64_t run =
      channels > 1 ? volume({input.shape.begin() + quantization.axis + 1, input.shape.end()}) : 1;
  return to_floats<Stored>(input, [&](Stored stored, std::int64_t index) {
    const std::int64_t channel = channels > 1 ? index / run % channels : 0;
    const double steps = stored - static_cast<double>(quantization.zero_points[channel]);
    return static_cast<float>(quantization.scales[channel] * steps);
  });
}

bool has_valid_scales(const Tensor& tensor) {
  const auto& [scales, zero_points, axis] = tensor.quantization;
  return !scales.empty() && zero_points.size() == scales.size() &&
         (scales.size() == 1 ||
          (axis >= 0 && axis < tensor.shape.size() && tensor.shape[axis] == scales.size()));
}

/// Copies the elements that a slice or a transpose picks.
Contents rearrange(const Operator& op, const Tensor& input, const Shape& shape) {
  const Shape pitches = row_major_strides(input.shape);
  std::int64_t first = 0;
  Shape strides = permuted(pitches, op.kind == Op::transpose ? op.axes : PerAxis<int>{});
  for (int axis = 0; op.kind == Op::slice && axis < pitches.size(); ++axis) {
    first += op.begin[axis] * pitches[axis];
    if (op.step[axis] != 0) strides.push_back(shape[strides.size()] > 1 ? op.step[axis] * pitches[axis] : 0);
  }
  if (volume(shape) == 0) return {};
  const int width = element_bytes(input.type);
  const auto bytes = std::make_shared<const std::vector<std::byte>>(
      copy_strided(&input.contents.bytes[first * width], width, shape, strides));
  return {*bytes, bytes};
}

}  // namespace

bool can_evaluate(const Graph& graph, const Part& part) {
  if (part.inputs.size() != 1 || part.outputs.size() != 1) return false;
  const Tensor& input = graph.tensors[part.inputs[0]];
  const Tensor& output = graph.tensors[part.outputs[0]];
  if (part.op.kind == Op::convert) {
    const bool narrow =
        input.type == DataType::int8 || input.type == DataType::uint8 || input.type == DataType::int16;
    return output.type == DataType::float32 &&
           (input.type == DataType::float16 || (narrow && has_valid_scales(input)));
  }
  const bool moves =
      part.op.kind == Op::reshape || part.op.kind == Op::transpose || part.op.kind == Op::slice;
  return moves && input.type == output.type && input.quantization.scales == output.quantization.scales &&
         input.quantization.zero_points == output.quantization.zero_points;
}

Contents evaluate(const Graph& graph, const Part& part) {
  const Tensor& input = graph.tensors[part.inputs[0]];
  if (part.op.kind == Op::reshape) return input.contents;
  if (part.op.kind != Op::convert) return rearrange(part.op, input, graph.tensors[part.outputs[0]].shape);
  switch (input.type) {
    case DataType::int8:
      return dequantize<std::int8_t>(input);
    case DataType::uint8:
      return dequantize<std::uint8_t>(input);
    case DataType::int16:
      return dequantize<std::int16_t>(input);
    default:
      return to_floats<std::uint16_t>(input,
                                      [](std::uint16_t bits, std::int64_t) { return half_to_float(bits); });
  }
}

}  // namespace sluice::constants
