#pragma once

#include "tools/onnx/network.h"

namespace sluice::from_onnx {

using Integers = std::vector<std::int64_t>;

/// The shapes of a node's results cannot be worked out, though the file may still declare them.
class Unresolved : public InputError {
  using InputError::InputError;
};

/// A node that meets its inputs. Each method throws InputError if the node lacks what it asks for.
struct Call {
  Network& network;
  const Node& node;
  std::int64_t opset;
  std::vector<std::optional<Value>> inputs;

  bool has(int index) const { return index >= 0 && index < inputs.size() && inputs[index]; }
  const Value& input(int index = 0) const;
  /// Those that are not left out.
  Values present() const;

  std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> otherwise = {}) const;
  float real(std::string_view attribute, float otherwise) const;
  std::string_view text(std::string_view attribute, std::string_view otherwise) const;
  /// The "axis" attribute, counted from the first of `rank` axes.
  int axis(int rank, std::optional<std::int64_t> otherwise = {}) const;

  /// An input's elements. Throws Unresolved unless they are known.
  Numbers numbers(int index) const;
  /// An attribute of older opsets that may have become input `index` in newer ones.
  std::optional<Integers> list(std::string_view attribute, int index = -1) const;
  Integers required_list(std::string_view attribute, int index = -1) const;
  /// An input that must be one known number.
  double scalar(int index) const;

  /// A result for each shape and type, from one opaque part that reads all the inputs whole.
  Values whole(const std::vector<std::pair<Shape, DataType>>& results) const;
};

/// What becomes of one of ONNX's operators.
struct Rule {
  std::vector<std::string_view> types;
  Values (*apply)(const Call&);
};

using Rules = std::vector<Rule>;

Rules arithmetic_rules();
Rules constant_rules();
Rules filter_rules();
Rules indexing_rules();
Rules movement_rules();
Rules product_rules();
Rules reduction_rules();
Rules resampling_rules();
Rules whole_rules();

/// The most that a node can make, if the data decides how much of that it does.
std::optional<std::pair<Shape, DataType>> largest_result(const Call& call);

// What the rules share.

/// The elements of each input, if all are known and a constant result of this shape is worth working out.
std::optional<std::vector<Numbers>> known_numbers(const Call& call, const Shape& result);

/// Each at most once. Negative axes count from the last.
PerAxis<int> axes_within(const Integers& axes, int rank);
/// From `first` to the last.
PerAxis<int> axes_from(int first, int rank);
DataType to_type(std::int64_t number);

Value reshaped(Network& network, const Value& value, const Shape& shape);
/// What the reshape that made this value read, if it had to reorder that.
std::optional<Value> unreshaped(const Network& network, const Value& value);
Value transposed(Value value, const PerAxis<int>& order);
/// Drops axes of one position.
Value squeezed(Value value, const PerAxis<int>& axes);
/// `count` positions of one axis.
Value sliced(Network& network, const Value& value, int axis, std::int64_t begin, std::int64_t count);
Value padded(Network& network, const Value& value, const Shape& before, const Shape& after, float fill);
/// An elementwise part, whose inputs broadcast. One that scales or shifts a filter's result joins the filter.
Value combined(Network& network, Operator op, Values inputs, std::optional<DataType> type = {});
Value times(Network& network, const Value& value, float factor);
/// A matrix product, as NumPy's.
Value multiplied(Network& network, Value left, Value right, DataType type);
/// Joins `x kind constant` to the filter that makes x, if that can be done.
bool fold_into_filter(Network& network, Op kind, const Value& x, const Value& constant);
/// A vector, shaped to broadcast along axis 1 of `rank` axes.
Value per_channel(Network& network, const Value& vector, int rank);

}  // namespace sluice::from_onnx
