#include "tools/formats/tflite/call.h"
#include "sluice/describe.h"

#include <cstring>

namespace sluice::tflite {
namespace {

bool holds_integers(const sluice::Tensor& tensor) {
  return (tensor.type == DataType::int32 || tensor.type == DataType::int64) &&
         tensor.quantization.scales.empty() && volume(tensor.shape) <= most_integers;
}

template <class Stored>
Integers widened(std::span<const std::byte> bytes) {
  Integers values;
  for (; !bytes.empty(); bytes = bytes.subspan(sizeof(Stored))) {
    Stored value;
    std::memcpy(&value, bytes.data(), sizeof value);
    // No extent is this large, and the clamp keeps arithmetic on attributes from overflowing.
    values.push_back(std::clamp<std::int64_t>(value, -2 * max_extent, 2 * max_extent));
  }
  return values;
}

std::optional<std::int64_t> combine(BuiltinOperator code, std::int64_t left, std::int64_t right) {
  using enum BuiltinOperator;
  if (std::max(std::abs(left), std::abs(right)) > std::numeric_limits<std::int32_t>::max())
    return std::nullopt;
  if (code == ADD) return left + right;
  if (code == SUB) return left - right;
  if (code == MUL) return left * right;
  if (code == MAXIMUM) return std::max(left, right);
  if (code == MINIMUM) return std::min(left, right);
  if (code == DIV && right != 0) return left / right;
  if (code == FLOOR_DIV && right > 0) return floor_div(left, right);
  if (code == FLOOR_MOD && right > 0) return floor_mod(left, right);
  return std::nullopt;
}

/// An operator on scalars and lists, whose output has `count` elements.
std::optional<Integers> evaluate_lists(BuiltinOperator code, const sluice::Operator& op,
                                       const std::vector<Integers>& lists, std::int64_t count) {
  const Integers& first = lists[0];
  Integers values;
  if (op.kind == Op::reshape || op.kind == Op::convert || op.kind == Op::concat ||
      code == BuiltinOperator::PACK) {
    for (const Integers& list : lists) values.insert(values.end(), list.begin(), list.end());
    return values;
  }
  if (code == BuiltinOperator::REDUCE_PROD && count == 1 && first.size() <= max_rank) {
    return Integers{volume(to_shape(first))};
  }
  for (std::int64_t i = 0; i < count; ++i) {
    std::optional<std::int64_t> value;
    if (op.kind == Op::slice && op.begin.size() == 1) {
      value = first[op.begin[0] + i * op.step[0]];
    } else if (op.kind == Op::gather) {
      if (lists[1][i] >= 0 && lists[1][i] < first.size()) value = first[lists[1][i]];
    } else if (lists.size() == 2 && op.activation == sluice::Activation{}) {
      value = combine(code, first[i % first.size()], lists[1][i % lists[1].size()]);
    }
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<Integers> values_of(const sluice::Tensor& tensor) {
  if (!holds_integers(tensor) || tensor.role == Role::state) return std::nullopt;
  if (std::ssize(tensor.contents.bytes) != plain_bytes(tensor)) return std::nullopt;
  return tensor.type == DataType::int32 ? widened<std::int32_t>(tensor.contents.bytes)
                                        : widened<std::int64_t>(tensor.contents.bytes);
}

}  // namespace

TensorId Call::id(int input) const {
  if (!has(input)) throw InputError("its input ", input, " is missing");
  return inputs[input];
}

std::vector<TensorId> Call::given_inputs() const {
  std::vector<TensorId> given = inputs;
  std::erase(given, -1);
  return given;
}

std::optional<Integers> Call::integers(int input) const { return values_of(tensor(input)); }

std::optional<Integers> Call::integers(int input, int count) const {
  if (volume(shape(input)) != count) {
    throw InputError("its input '", tensor(input).name, "' has ", volume(shape(input)), " values, not ",
                     count);
  }
  return integers(input);
}

std::optional<Integers> evaluate(const Call& call, const Translation& translation) {
  if (call.outputs.size() != 1) return std::nullopt;
  const sluice::Tensor& output = call.graph.tensors[call.outputs[0]];
  if (!holds_integers(output) || output.shape.size() > 1 || output.role != Role::activation)
    return std::nullopt;
  if (translation.values) return translation.values;
  std::vector<Integers> lists;
  for (const TensorId id : translation.inputs) {
    std::optional<Integers> list = values_of(call.graph.tensors[id]);
    if (!list || list->empty() || call.graph.tensors[id].shape.size() > 1) return std::nullopt;
    lists.push_back(std::move(*list));
  }
  if (lists.empty()) return std::nullopt;
  return evaluate_lists(call.code, translation.op, lists, volume(output.shape));
}

Shape with_axis(const Shape& shape, int axis, std::int64_t extent) {
  Integers extents(shape.begin(), shape.end());
  extents.insert(extents.begin() + axis, extent);
  return to_shape(extents);
}

Translation reshape_to(const Call& call, const Shape& shape) {
  return {{.kind = Op::reshape}, {call.id(0)}, std::vector<Shape>{shape}};
}

}  // namespace sluice::tflite
