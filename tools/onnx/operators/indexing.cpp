// Operators that pick or replace elements by position. They run whole, but exporters mostly use them to build
// masks and tables out of constants, and those are worked out.

#include "sluice/describe.h"
#include "sluice/strided.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

using Places = std::vector<std::int64_t>;

std::int64_t position_within(double number, std::int64_t extent) {
  const std::int64_t index = to_integer(number);
  require(index >= -extent && index < extent, "the index ", index, " is outside ", extent, " positions");
  return floor_mod(index, extent);
}

/// Each index stands in for its own position on one axis.
Places places_on_axis(const Call& call, const Numbers& indices) {
  const Shape& data = call.input().shape;
  const Shape& shape = call.input(1).shape;
  require(shape.size() == data.size(), "its indices need ", data.size(), " axes");
  const int along = call.axis(call.input().rank(), 0);
  const Shape from = row_major_strides(shape);
  const Shape to = row_major_strides(data);
  Places places(indices.size());
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    for (int axis = 0; axis < data.size(); ++axis) {
      const std::int64_t own = i / from[axis] % shape[axis];
      places[i] +=
          position_within(axis == along ? indices[i] : static_cast<double>(own), data[axis]) * to[axis];
    }
  }
  return places;
}

/// What the rows of indices pick: a slice of the data each.
Shape shape_by_rows(const Call& call) {
  const Shape& data = call.input().shape;
  const Shape& indices = call.input(1).shape;
  const std::int64_t batch = call.integer("batch_dims", 0);
  require(batch >= 0 && batch < std::ssize(indices) && indices.back() >= 1 &&
              batch <= std::ssize(data) - indices.back(),
          "it indexes more axes than there are");
  Integers shape(indices.begin(), indices.end() - 1);
  shape.insert(shape.end(), data.begin() + batch + indices.back(), data.end());
  return to_shape(shape);
}

Places places_by_rows(const Call& call, const Numbers& indices) {
  const Shape& data = call.input().shape;
  const Shape& shape = call.input(1).shape;
  const std::int64_t batch = call.integer("batch_dims", 0);
  require(std::equal(data.begin(), data.begin() + batch, shape.begin()), "its batches differ");
  const Shape strides = row_major_strides(data);
  const std::int64_t depth = shape.back();
  Places places;
  for (std::int64_t row = 0; row < std::ssize(indices); row += depth) {
    std::int64_t first = batch == 0 ? 0 : row / row_major_strides(shape)[batch - 1] * strides[batch - 1];
    for (std::int64_t i = 0; i < depth; ++i)
      first += position_within(indices[row + i], data[batch + i]) * strides[batch + i];
    for (std::int64_t i = 0; i < strides[batch + depth - 1]; ++i) places.push_back(first + i);
  }
  return places;
}

bool by_rows(const Call& call) { return call.node.type.ends_with("ND"); }

Shape indexed_shape(const Call& call) { return by_rows(call) ? shape_by_rows(call) : call.input(1).shape; }

/// Where in the data each element of `indexed_shape` lies.
Places places_of(const Call& call, const Numbers& indices) {
  return by_rows(call) ? places_by_rows(call, indices) : places_on_axis(call, indices);
}

Values gather_elements(const Call& call) {
  const Shape shape = indexed_shape(call);
  const auto known = known_numbers(call, shape);
  if (!known) return call.whole({{shape, call.input().type}});
  Numbers picked;
  for (const std::int64_t place : places_of(call, (*known)[1])) picked.push_back((*known)[0][place]);
  return {call.network.constant(picked, shape, call.input().type)};
}

Values scatter(const Call& call) {
  static const std::map<std::string_view, Op> reductions{
      {"add", Op::add}, {"mul", Op::mul}, {"max", Op::maximum}, {"min", Op::minimum}};
  const Value& data = call.input();
  const std::string_view mode = call.text("reduction", "none");
  const auto reduction = reductions.find(mode);
  auto known = known_numbers(call, data.shape);
  if (!known || (mode != "none" && reduction == reductions.end()))
    return call.whole({{data.shape, data.type}});
  require(call.input(2).shape == indexed_shape(call), "its updates do not match its indices");
  const Elementwise* join = reduction == reductions.end() ? nullptr : elementwise_of({reduction->second});
  Numbers& result = (*known)[0];
  for (auto update = (*known)[2].begin(); const std::int64_t place : places_of(call, (*known)[1])) {
    result[place] = join ? join->function(result[place], *update, {}) : *update;
    ++update;
  }
  return {call.network.constant(result, data.shape, data.type)};
}

Values triangle(const Call& call) {
  const Value& x = call.input();
  require(x.rank() >= 2, "its input needs at least 2 axes");
  auto known = known_numbers(call, x.shape);
  if (!known) return call.whole({{x.shape, x.type}});
  const std::int64_t diagonal = call.has(1) ? to_integer(call.scalar(1)) : 0;
  const bool upper = call.integer("upper", 1) != 0;
  const std::int64_t columns = x.shape.back();
  Numbers& result = (*known)[0];
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    const std::int64_t own = i % columns - i / columns % x.shape[x.rank() - 2];
    if (upper ? own < diagonal : own > diagonal) result[i] = 0;
  }
  return {call.network.constant(result, x.shape, x.type)};
}

}  // namespace

Rules indexing_rules() {
  return {{{"GatherElements", "GatherND"}, gather_elements},
          {{"Scatter", "ScatterElements", "ScatterND"}, scatter},
          {{"Trilu"}, triangle}};
}

}  // namespace sluice::from_onnx
