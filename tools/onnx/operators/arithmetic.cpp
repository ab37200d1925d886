// Operators that work element by element, quantizing among them.

#include <cmath>

#include "sluice/describe.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

/// That of the first activation that has all the elements, or else all the axes.
Frame leading_frame(const Network& network, const Values& inputs, const Shape& shape) {
  const Value* lead = nullptr;
  for (const Value& input : inputs) {
    if (network.is_constant(input) || input.rank() != shape.size()) continue;
    if (input.shape == shape) return input.frame;
    if (lead == nullptr) lead = &input;
  }
  return lead ? lead->frame : Frame::plain(static_cast<int>(shape.size()));
}

/// Where an input's axes must lie to broadcast into `frame`. Axes in front that it lacks need not be added.
Frame broadcast_frame(const Frame& frame, const Value& input) {
  Frame wanted = frame.last(input.rank());
  const int unused = input.rank() == 0 ? frame.rank : std::ranges::min(wanted.axes);
  const int dropped = std::clamp(frame.rank - input.frame.rank, 0, unused);
  for (int& axis : wanted.axes) axis -= dropped;
  wanted.rank -= dropped;
  return wanted;
}

Values unary(const Call& call, Operator op) {
  return {combined(call.network, std::move(op), {call.input()})};
}

Values from_table(const Call& call) {
  const Elementwise& entry = *std::ranges::find(elementwise_operators(), call.node.type, &Elementwise::name);
  Values inputs;
  for (int i = 0; i < entry.inputs; ++i) inputs.push_back(call.input(i));
  const DataType type = entry.test ? DataType::boolean : inputs[entry.inputs == 3 ? 1 : 0].type;
  const Operator op{.kind = entry.kind, .alpha = static_cast<float>(call.integer("fmod", 0))};
  return {combined(call.network, op, inputs, type)};
}

Values fold_inputs(const Call& call) {
  const std::string& type = call.node.type;
  const Op kind = type == "Max" ? Op::maximum : type == "Min" ? Op::minimum : Op::add;
  Value result = call.input();
  for (int i = 1; i < call.inputs.size(); ++i)
    result = combined(call.network, {kind}, {result, call.input(i)});
  if (type != "Mean") return {result};
  const Value count = call.network.constant({static_cast<double>(call.inputs.size())}, {}, result.type);
  return {combined(call.network, {Op::div}, {result, count})};
}

Values clip(const Call& call) {
  Activation limits;
  limits = {call.real("min", limits.low), call.real("max", limits.high)};
  Value result = call.input();
  for (const int i : {1, 2}) {
    if (!call.has(i)) continue;
    if (call.network.numbers(call.input(i)) && result.type != DataType::int64) {
      (i == 1 ? limits.low : limits.high) = static_cast<float>(call.scalar(i));
    } else {
      result = combined(call.network, {i == 1 ? Op::maximum : Op::minimum}, {result, call.input(i)});
    }
  }
  limits.low = std::min(limits.low, limits.high);
  return {combined(call.network, {.kind = Op::clamp, .activation = limits}, {result})};
}

Values raise(const Call& call) {
  const Value& exponent = call.input(1);
  if (volume(exponent.shape) != 1 || exponent.rank() > call.input().rank() ||
      !call.network.numbers(exponent)) {
    return from_table(call);
  }
  return unary(call, {.kind = Op::power, .alpha = static_cast<float>(call.scalar(1))});
}

Values cast(const Call& call) {
  const DataType type = call.node.type == "Cast" ? to_type(call.integer("to")) : call.input(1).type;
  if (type == call.input().type) return {call.input()};
  return {combined(call.network, {Op::convert}, {call.network.real(call.input())}, type)};
}

Values gelu(const Call& call) {
  const bool rough = call.text("approximate", "none") == "tanh" || call.node.type.ends_with("FastGelu");
  const Value x = call.has(1) ? combined(call.network, {Op::add}, call.present()) : call.input();
  return {combined(call.network, {.kind = Op::gelu, .alpha = rough ? 1.0F : 0}, {x})};
}

/// x times a function of x.
Values gated(const Call& call) {
  Network& network = call.network;
  Value x = call.input();
  x.exclusive = false;
  Value gate = x;
  if (call.node.type == "Mish") {
    gate = combined(network, {Op::tanh}, {combined(network, {Op::softplus}, {x})});
  } else {
    const float slope = call.real("alpha", call.node.type == "Swish" ? 1 : 1.702F);
    if (slope != 1) gate = combined(network, {Op::mul}, {x, network.constant({slope}, {}, x.type)});
    gate = combined(network, {Op::logistic}, {gate});
  }
  return {combined(network, {Op::mul}, {x, gate})};
}

/// None if it is by block or changes from run to run. Scales that are missing are 0, which no kernel takes.
std::optional<Quantization> quantization_of(const Call& call) {
  Network& network = call.network;
  const Value& x = call.input();
  const Value& scale = call.input(1);
  if (!network.is_constant(scale) || (call.has(2) && !network.is_constant(call.input(2))) ||
      call.integer("block_size", 0) != 0) {
    return std::nullopt;
  }
  Quantization result;
  const std::int64_t count = volume(scale.shape);
  if (count != 1) {
    const int axis = call.axis(x.rank(), 1);
    require(count == x.shape[axis] && count > 0, "it has ", count, " scales for ", x.shape[axis],
            " channels");
    require(count <= max_parts, "it has more than ", max_parts, " scales");
    result.axis = x.frame.axes[axis];
  }
  const auto zeros = call.has(2) ? network.numbers(call.input(2)) : Numbers{0};
  const auto scales = zeros ? network.numbers(scale) : std::nullopt;
  require(!zeros || zeros->size() == 1 || zeros->size() == count,
          "its scales and zero points differ in number");
  for (std::int64_t i = 0; i < count; ++i) {
    result.scales.push_back(scales ? static_cast<float>((*scales)[i]) : 0);
    result.zero_points.push_back(zeros ? to_integer((*zeros)[i % zeros->size()]) : 0);
  }
  return result;
}

/// A conversion whose scales are operands.
Values convert_by_operands(const Call& call, DataType type) {
  if (volume(call.input(1).shape) != 1) return call.whole({{call.input().shape, type}});
  return {combined(call.network, {}, call.present(), type)};
}

Values quantize_linear(const Call& call) {
  const std::int64_t named = call.integer("output_dtype", 0);
  const DataType type = call.has(2) ? call.input(2).type : named != 0 ? to_type(named) : DataType::uint8;
  const std::optional<Quantization> quantization = quantization_of(call);
  if (!quantization) return convert_by_operands(call, type);
  return {call.network.quantize(call.input(), type, *quantization)};
}

Values dequantize_linear(const Call& call) {
  const std::int64_t named = call.integer("output_dtype", 0);
  const DataType type = named != 0 ? to_type(named) : call.input(1).type;
  require(type != call.input().type, "its input is not quantized");
  const std::optional<Quantization> quantization = quantization_of(call);
  if (!quantization) return convert_by_operands(call, type);
  return {call.network.dequantize(call.input(), type, *quantization)};
}

}  // namespace

Value combined(Network& network, Operator op, Values inputs, std::optional<DataType> type) {
  Shape shape;
  for (const Value& input : inputs) shape = broadcast(shape, input.shape);
  for (int side = 0; side < 2 && inputs.size() == 2; ++side) {
    const bool allowed = side == 0 || op.kind == Op::add || op.kind == Op::mul;
    if (allowed && shape == inputs[side].shape &&
        fold_into_filter(network, op.kind, inputs[side], inputs[1 - side])) {
      return inputs[side];
    }
  }
  const Frame frame = leading_frame(network, inputs, shape);
  for (Value& input : inputs) {
    input = network.arranged(input, broadcast_frame(frame, input));
  }
  const bool opaque = op.kind == Op::opaque;
  const Value result = network.emit(std::move(op), std::move(inputs), {frame, shape, type});
  if (opaque) network.describe_last_as_elementwise();
  return result;
}

Rules arithmetic_rules() {
  Rules rules{
      {{"Sum", "Mean", "Max", "Min"}, fold_inputs},
      {{"Clip"}, clip},
      {{"Pow"}, raise},
      {{"Cast", "CastLike"}, cast},
      {{"Gelu", "com.microsoft.Gelu", "com.microsoft.FastGelu", "com.microsoft.BiasGelu"}, gelu},
      {{"Mish", "Swish", "com.microsoft.QuickGelu"}, gated},
      {{"QuantizeLinear", "com.microsoft.QuantizeLinear"}, quantize_linear},
      {{"DequantizeLinear", "com.microsoft.DequantizeLinear"}, dequantize_linear},
      {{"Identity", "Dropout"}, [](const Call& call) { return Values{call.input()}; }},
      {{"Relu"}, [](const Call& call) { return unary(call, {.kind = Op::clamp, .activation = {0}}); }},
      {{"Reciprocal"}, [](const Call& call) { return unary(call, {.kind = Op::power, .alpha = -1}); }},
      {{"LeakyRelu"},
       [](const Call& call) {
         return unary(call, {.kind = Op::leaky_relu, .alpha = call.real("alpha", 0.01F)});
       }},
      {{"Elu"},
       [](const Call& call) { return unary(call, {.kind = Op::elu, .alpha = call.real("alpha", 1)}); }},
      {{"HardSigmoid"},
       [](const Call& call) {
         return unary(
             call,
             {.kind = Op::hard_sigmoid, .alpha = call.real("alpha", 0.2F), .beta = call.real("beta", 0.5F)});
       }},
      {{"Selu", "Celu", "Softsign", "ThresholdedRelu", "Shrink", "Tan", "Asin", "Acos", "Atan", "Sinh",
        "Cosh", "Asinh", "Acosh", "Atanh", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"},
       [](const Call& call) {
         call.input();
         return Values{combined(call.network, {}, call.present())};
       }},
      {{}, from_table}};
  // A rule of its own comes first. Expand is in the table only to be worked out.
  for (const Elementwise& entry : elementwise_operators()) {
    if (entry.name != "Expand") rules.back().types.push_back(entry.name);
  }
  return rules;
}

}  // namespace sluice::from_onnx
