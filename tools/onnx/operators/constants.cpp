// Operators that make constants out of shapes.

#include <cmath>

#include "sluice/describe.h"
#include "sluice/strided.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

Values shape_of_input(const Call& call) {
  const Shape& shape = call.input().shape;
  const std::int64_t rank = call.input().rank();
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t first = bound(call.integer("start", 0));
  const std::int64_t end = std::max(bound(call.integer("end", rank)), first);
  return {call.network.constant(Numbers(shape.begin() + first, shape.begin() + end), {end - first},
                                DataType::int64)};
}

Values size_of_input(const Call& call) {
  return {call.network.constant({static_cast<double>(volume(call.input().shape))}, {}, DataType::int64)};
}

Values constant_of_shape(const Call& call) {
  const Shape shape = to_shape(call.required_list("shape", 0));
  check_shape(shape, call.node.name);
  const Attribute* value = call.node.attribute("value");
  const Tensor* fill = value && value->literal ? &value->literal->tensor : nullptr;
  const std::optional<Numbers> number = fill ? decode(*fill) : Numbers{0};
  const bool known = number && number->size() == 1 && call.network.affords(shape);
  return {call.network.constant(known ? Numbers(volume(shape), number->front()) : Numbers{}, shape,
                                fill ? fill->type : DataType::float32)};
}

Values range_of_numbers(const Call& call) {
  const double start = call.scalar(0);
  const double step = call.scalar(2);
  require(step != 0, "its step is 0");
  const Shape shape{std::max<std::int64_t>(to_integer(std::ceil((call.scalar(1) - start) / step)), 0)};
  check_shape(shape, call.node.name);
  Numbers numbers(call.network.affords(shape) ? shape[0] : 0);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = start + static_cast<double>(i) * step;
  return {call.network.constant(numbers, shape, call.input().type)};
}

/// Older exports count with this, where newer ones have Range.
Values non_zero(const Call& call) {
  const Numbers numbers = call.numbers(0);
  const Shape& shape = call.input().shape;
  const Shape strides = row_major_strides(shape);
  Numbers positions;
  for (int axis = 0; axis < shape.size(); ++axis) {
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (numbers[i] != 0)
        positions.push_back(static_cast<double>(floor_div(i, strides[axis]) % shape[axis]));
    }
  }
  const Shape made{call.input().rank(), std::ssize(numbers) - std::ranges::count(numbers, 0)};
  return {call.network.constant(positions, made, DataType::int64)};
}

}  // namespace

Rules constant_rules() {
  return {{{"Shape"}, shape_of_input},
          {{"Size"}, size_of_input},
          {{"ConstantOfShape"}, constant_of_shape},
          {{"Range"}, range_of_numbers},
          {{"NonZero"}, non_zero}};
}

}  // namespace sluice::from_onnx
