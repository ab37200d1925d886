#include "tools/onnx/declared_shapes.h"

#include <boost/algorithm/string/predicate.hpp>

#include "sluice/describe.h"
#include "tools/onnx/numbers.h"

namespace sluice::from_onnx {
namespace {

/// Some exporters give every unknown extent the same empty name.
bool names_extent(const std::string& symbol) { return !symbol.empty() && symbol != "?" && symbol != "None"; }

/// The axis that is called a batch, or else the first of several.
int batch_axis(const std::vector<Dimension>& dimensions) {
  for (int axis = 0; axis < dimensions.size(); ++axis) {
    if (boost::algorithm::icontains(dimensions[axis].symbol, "batch")) return axis;
  }
  return dimensions.size() > 1 ? 0 : -1;
}

bool suits(const Symbol& input, const Shape& shape) {
  const auto allows = [](const Dimension& dimension, std::int64_t extent) {
    return dimension.extent.value_or(extent) == extent;
  };
  return !input.dimensions || std::ranges::equal(*input.dimensions, shape, allows);
}

}  // namespace

DeclaredShapes::DeclaredShapes(const Document& document, const ReadOptions& options) {
  for (std::size_t index = 0; index < document.main.inputs.size(); ++index) {
    const Name name = document.main.inputs[index];
    const Symbol& input = document.symbols[name];
    require(input.type.has_value(), "input '", input.name, "' is not a tensor of numbers");
    if (const auto shape = options.shapes.find(input.name); shape != options.shapes.end()) {
      take(input, inputs_[name] = shape->second);
    } else if (index < options.fed.size() && suits(input, options.fed[index])) {
      take(input, inputs_[name] = options.fed[index]);
    }
  }
  for (const Name name : document.main.inputs) {
    if (!inputs_.contains(name)) assume_batch(document.symbols[name]);
  }
  for (const Name name : document.main.inputs) {
    if (!inputs_.contains(name)) inputs_[name] = settle(document.symbols[name]);
  }
}

void DeclaredShapes::take(const Symbol& input, const Shape& shape) {
  check_shape(shape, input.name);
  if (!input.dimensions) return;
  require(input.dimensions->size() == shape.size(), "input '", input.name, "' has ", input.dimensions->size(),
          " axes, but --shape gives it ", shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::optional<std::int64_t> fixed = (*input.dimensions)[axis].extent;
    if (!fixed || *fixed == shape[axis]) continue;
    overridden_ = true;
    notes_.push_back("--shape overrides axis " + std::to_string(axis) + " of '" + input.name +
                     "', which the model fixes at " + std::to_string(*fixed));
  }
  learn(input, shape);
}

void DeclaredShapes::assume_batch(const Symbol& input) {
  const int axis = input.dimensions ? batch_axis(*input.dimensions) : -1;
  if (axis < 0 || extent((*input.dimensions)[axis])) return;
  const std::string& symbol = (*input.dimensions)[axis].symbol;
  if (names_extent(symbol)) extents_[symbol] = 1;
  notes_.push_back("the batch of '" + input.name + "' is taken to be 1");
}

std::optional<std::int64_t> DeclaredShapes::extent(const Dimension& dimension) const {
  const auto known = extents_.find(dimension.symbol);
  return known == extents_.end() ? dimension.extent : known->second;
}

Shape DeclaredShapes::settle(const Symbol& input) const {
  require(input.dimensions.has_value(), "input '", input.name, "' has no shape: pass --shape ", input.name,
          "=SHAPE");
  require(input.dimensions->size() <= max_rank, "input '", input.name, "' has more than ", max_rank, " axes");
  Shape shape;
  std::string unknown;
  std::string flag;
  for (const Dimension& dimension : *input.dimensions) {
    const int axis = static_cast<int>(shape.size());
    shape.push_back(extent(dimension).value_or(axis == batch_axis(*input.dimensions) ? 1 : -1));
    flag += (axis == 0 ? "" : "x") + (shape.back() < 0 ? "N" : std::to_string(shape.back()));
    if (shape.back() >= 0) continue;
    unknown += (unknown.empty() ? "axis " : " and axis ") + std::to_string(axis);
    if (!dimension.symbol.empty()) unknown += " ('" + dimension.symbol + "')";
  }
  require(unknown.empty(), "input '", input.name, "' has no size on ", unknown, ": pass --shape ", input.name,
          "=", flag, ", with a number or a range such as 96..320:32 for N");
  check_shape(shape, input.name);
  return shape;
}

Shape DeclaredShapes::input(Name name) const { return inputs_.at(name); }

void DeclaredShapes::learn(const Symbol& symbol, const Shape& shape) {
  if (!symbol.dimensions || symbol.dimensions->size() != shape.size()) return;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::string& name = (*symbol.dimensions)[axis].symbol;
    if (names_extent(name)) extents_.try_emplace(name, shape[axis]);
  }
}

std::optional<Shape> DeclaredShapes::find(const Symbol& symbol) const {
  if (overridden_ || !symbol.dimensions || symbol.dimensions->size() > max_rank) return std::nullopt;
  Shape shape;
  for (const Dimension& dimension : *symbol.dimensions) {
    const std::optional<std::int64_t> known = extent(dimension);
    if (!known) return std::nullopt;
    shape.push_back(*known);
  }
  return shape;
}

}  // namespace sluice::from_onnx
