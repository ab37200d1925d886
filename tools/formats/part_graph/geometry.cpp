// Reads parts that are spelled out as matrices and blocks.

#include <cmath>

#include "tools/formats/part_graph/pieces.h"

namespace sluice::part_graph {
namespace {

constexpr std::int64_t max_divisor = 1024;

/// A row says that n output positions need `coefficient * n + constant` input positions.
AxisMap to_map(const JsonValue& row, int axis, double coefficient, double constant, std::int64_t offset) {
  if (std::max(coefficient, std::abs(constant)) > 0x1p30) row.reject("its numbers are too large");
  for (std::int64_t divisor = 1; divisor <= max_divisor; ++divisor) {
    // The tolerance suits fractions that were written from single precision.
    const auto whole = [&](double value) {
      const double scaled = value * static_cast<double>(divisor);
      return std::abs(scaled - std::round(scaled)) <= 1e-5 * static_cast<double>(divisor);
    };
    const std::int64_t scale = std::llround(coefficient * static_cast<double>(divisor));
    if (scale == 0 || !whole(coefficient) || !whole(constant)) continue;
    const std::int64_t reach = scale + std::llround(constant * static_cast<double>(divisor));
    return {axis, scale, divisor, offset * divisor, offset * divisor + std::max<std::int64_t>(reach, 1) - 1};
  }
  row.reject(coefficient, " and ", constant, " are not fractions with a divisor up to ", max_divisor);
}

/// Marks in `followed` the output axes that the matrix mentions.
Propagator read_propagator(const JsonValue& source, const Tensor& input, PerAxis<bool>& followed) {
  source.allow_keys({"transform", "offset"});
  const std::vector<JsonValue> rows = source["transform"].items();
  const int rank = static_cast<int>(input.shape.size());
  if (rows.size() != rank + 1) {
    source["transform"].reject("the matrix has ", rows.size(), " rows, but the ", rank, " axes of '",
                               input.name, "' need ", rank + 1);
  }
  Shape offset(rank, 0);
  if (const auto given = source.find("offset")) {
    offset = read_shape(*given, -max_extent);
    if (offset.size() != rank) given->reject("there are ", offset.size(), " offsets for ", rank, " axes");
  }
  Propagator propagator(rank);
  for (int axis = 0; axis <= rank; ++axis) {
    const std::vector<JsonValue> row = rows[axis].items();
    if (row.size() != followed.size() + 1) {
      rows[axis].reject("the matrix has ", row.size(), " columns, but the output's ", followed.size(),
                        " axes need ", followed.size() + 1);
    }
    PerAxis<int> columns;
    for (int column = 0; column < followed.size(); ++column) {
      if (row[column].number() != 0) columns.push_back(column);
    }
    if (axis == rank && (!columns.empty() || row.back().number() != 1)) {
      rows[axis].reject("the last row must be zeros, then 1");
    }
    for (const int column : columns) followed[column] = true;
    // A row that mixes axes, or runs backwards, is no sliding window: the axis is read whole.
    if (columns.size() != 1 || row[columns[0]].number() < 0) continue;
    propagator[axis] =
        to_map(rows[axis], columns[0], row[columns[0]].number(), row.back().number(), offset[axis]);
  }
  return propagator;
}

/// An Ethos-U upscales as it reads, and TVM writes the matrix of such a part for the upscaled image.
void undo_upscale(const Shape& input, const Shape& output, Propagator& propagator) {
  for (int axis = 1; axis <= 2 && input.size() == 4 && output.size() == 4; ++axis) {
    AxisMap& map = propagator[axis];
    if (map.axis == axis && map.divisor == 1 && output[axis] > input[axis]) map.divisor = 2;
  }
}

BlockTable read_blocks(const JsonValue& source) {
  BlockTable table;
  if (const auto value = source.find("quantum")) table.quantum = read_shape(*value, 1);
  if (const auto value = source.find("subkernels")) table.subkernels = value->integer(1, max_extent);
  if (const auto value = source.find("weight_input")) {
    table.weight_input = static_cast<int>(value->integer(-1, max_parts));
  }
  for (const JsonValue& block : source["blocks"].items()) {
    const std::vector<JsonValue> fields = block.items();
    if (fields.size() != 4)
      block.reject("a block is [input shape, output shape, compute cycles, output cycles]");
    table.blocks.push_back(
        {read_shape(fields[0]), read_shape(fields[1], 1), fields[2].integer(0), fields[3].integer(0)});
  }
  return table;
}

}  // namespace

void read_geometry(const JsonValue& source, const Graph& graph, Part& part) {
  const auto kind = source.find("kind");
  if (kind && kind->one_of({"block", "inline"}) == 1) {
    part.blocks.emplace();
  } else if (source.find("blocks")) {
    part.blocks = read_blocks(source);
  }
  const auto list = source.find("propagators");
  if (!list) return;
  const std::vector<JsonValue> matrices = list->items();
  if (matrices.empty()) return;
  if (matrices.size() != part.inputs.size()) {
    list->reject("there are ", matrices.size(), " propagators for ", part.inputs.size(), " inputs");
  }
  const Shape& output = graph.tensors[part.outputs[0]].shape;
  PerAxis<bool> followed(output.size(), false);
  for (int i = 0; i < matrices.size(); ++i) {
    part.propagators.push_back(read_propagator(matrices[i], graph.tensors[part.inputs[i]], followed));
  }
  for (int axis = 0; axis < output.size(); ++axis) {
    if (!followed[axis]) part.whole_axes.push_back(axis);
  }
  const auto attributes = source.find("attrs");
  const auto upscale = attributes ? attributes->find("upscale") : std::nullopt;
  if (upscale && upscale->one_of({"none", "nearest", "zeros"}) > 0) {
    undo_upscale(graph.tensors[part.inputs[0]].shape, output, part.propagators[0]);
  }
}

}  // namespace sluice::part_graph
