#include "tools/onnx/call.h"
#include "sluice/describe.h"

namespace sluice::from_onnx {

const Value& Call::input(int index) const {
  require(has(index), "it lacks input ", index);
  return *inputs[index];
}

Values Call::present() const {
  Values values;
  for (const std::optional<Value>& value : inputs) {
    if (value) values.push_back(*value);
  }
  return values;
}

std::int64_t Call::integer(std::string_view attribute, std::optional<std::int64_t> otherwise) const {
  const Attribute* found = node.attribute(attribute);
  require(found ? found->integers.size() == 1 : otherwise.has_value(), "it needs one integer for '",
          attribute, "'");
  return found ? found->integers[0] : *otherwise;
}

float Call::real(std::string_view attribute, float otherwise) const {
  const Attribute* found = node.attribute(attribute);
  require(!found || found->reals.size() == 1, "it needs one float for '", attribute, "'");
  return found ? found->reals[0] : otherwise;
}

std::string_view Call::text(std::string_view attribute, std::string_view otherwise) const {
  const Attribute* found = node.attribute(attribute);
  return found && !found->text.empty() ? found->text : otherwise;
}

int Call::axis(int rank, std::optional<std::int64_t> otherwise) const {
  return axis_within(integer("axis", otherwise), rank);
}

Numbers Call::numbers(int index) const {
  std::optional<Numbers> known = network.numbers(input(index));
  if (known) return std::move(*known);
  throw Unresolved(
      "it needs the values of '", network.tensor(input(index)).name, "', which ",
      network.is_constant(input(index)) ? "are missing or cannot be worked out" : "depend on the data");
}

std::optional<Integers> Call::list(std::string_view attribute, int index) const {
  if (const Attribute* found = node.attribute(attribute)) return found->integers;
  if (!has(index)) return std::nullopt;
  Integers integers;
  for (const double number : numbers(index)) integers.push_back(to_integer(number));
  return integers;
}

Integers Call::required_list(std::string_view attribute, int index) const {
  std::optional<Integers> found = list(attribute, index);
  require(found.has_value(), "it lacks its '", attribute, "'");
  return std::move(*found);
}

double Call::scalar(int index) const {
  require(volume(input(index).shape) == 1, "input ", index, " must be one number");
  return numbers(index)[0];
}

Values Call::whole(const std::vector<std::pair<Shape, DataType>>& results) const {
  Values operands;
  for (const Value& value : present()) operands.push_back(network.plain(value));
  std::vector<Outcome> outcomes;
  for (int i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
    const auto& [shape, type] = results[i];
    check_shape(shape, node.name);
    if (node.outputs[i] != absent)
      outcomes.push_back({Frame::plain(static_cast<int>(shape.size())), shape, type});
  }
  if (outcomes.empty()) return {};
  Values made = network.emit_many({}, std::move(operands), outcomes);
  for (int i = 0; i < made.size(); ++i) {
    if (node.outputs[i] == absent) made.emplace(made.begin() + i);
  }
  return made;
}

std::optional<std::vector<Numbers>> known_numbers(const Call& call, const Shape& result) {
  const Values inputs = call.present();
  const auto known = [&](const Value& value) { return has_contents(call.network.tensor(value)); };
  check_shape(result, call.node.name);
  if (!std::ranges::all_of(inputs, known) || !call.network.affords(result)) return std::nullopt;
  std::vector<Numbers> all;
  for (const Value& input : inputs) {
    std::optional<Numbers> numbers = call.network.numbers(input);
    if (!numbers) return std::nullopt;
    all.push_back(std::move(*numbers));
  }
  return all;
}

PerAxis<int> axes_within(const Integers& axes, int rank) {
  require(rank <= max_rank, "it makes more than ", max_rank, " axes");
  PerAxis<int> result;
  for (const std::int64_t axis : axes) {
    require(std::ranges::count(result, axis_within(axis, rank)) == 0, "axis ", axis, " is named twice");
    result.push_back(axis_within(axis, rank));
  }
  return result;
}

PerAxis<int> axes_from(int first, int rank) {
  PerAxis<int> axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

DataType to_type(std::int64_t number) {
  const std::optional<ElementType> element = element_type(number);
  require(element.has_value(), "Sluice has no element type ", number);
  return element->type;
}

}  // namespace sluice::from_onnx
