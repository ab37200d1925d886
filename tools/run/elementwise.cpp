// Functions of one or two elements. Any function of one small integer becomes a table.

#include <cmath>
#include <numbers>

#include "sluice/float16.h"
#include "tools/run/kernels/fixed_point.h"
#include "tools/run/numbers.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

using RealFunction = float (*)(float x, float alpha, float beta);

float gelu(float x, float approximate, float /*beta*/) {
  using namespace std::numbers;
  if (approximate == 0) return x / 2 * std::erfc(-x / sqrt2_v<float>);
  return x / 2 * (1 + std::tanh(sqrt2_v<float> * inv_sqrtpi_v<float> * (x + 0.044715F * x * x * x)));
}

RealFunction real_function(Op kind) {
  switch (kind) {
    case Op::clamp:
    case Op::convert:
      return [](float x, float, float) { return x; };
    case Op::leaky_relu:
      return [](float x, float alpha, float) { return x > 0 ? x : x * alpha; };
    case Op::hard_swish:
      return [](float x, float, float) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; };
    case Op::logistic:
      return [](float x, float, float) { return 1 / (1 + std::exp(-x)); };
    case Op::tanh:
      return [](float x, float, float) { return std::tanh(x); };
    case Op::exp:
      return [](float x, float, float) { return std::exp(x); };
    case Op::sqrt:
      return [](float x, float, float) { return std::sqrt(x); };
    case Op::rsqrt:
      return [](float x, float, float) { return 1 / std::sqrt(x); };
    case Op::neg:
      return [](float x, float, float) { return -x; };
    case Op::abs:
      return [](float x, float, float) { return std::abs(x); };
    case Op::log:
      return [](float x, float, float) { return std::log(x); };
    case Op::erf:
      return [](float x, float, float) { return std::erf(x); };
    case Op::softplus:
      return [](float x, float, float) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); };
    case Op::power:
      return [](float x, float alpha, float) { return std::pow(x, alpha); };
    case Op::elu:
      return [](float x, float alpha, float) { return x > 0 ? x : alpha * std::expm1(x); };
    case Op::gelu:
      return gelu;
    case Op::hard_sigmoid:
      return [](float x, float alpha, float beta) { return std::clamp(alpha * x + beta, 0.0F, 1.0F); };
    default:
      throw InputError("there is no such kernel");
  }
}

/// An 8-bit hard swish as LiteRT takes it: the product of the value and a gate, each in 16 bits.
double hard_swish(std::int32_t stored, const Coding& from, const Coding& to) {
  const auto saturated = [](std::int32_t x) { return std::clamp(x, INT16_MIN, INT16_MAX); };
  const auto times = [&](std::int32_t x, sl_scale scale) {
    return (x * saturated(sl_lower(scale.multiplier, 16)) + (1 << 14)) >> 15;
  };
  const std::int32_t x = (stored - from.zero_point) * 128;
  const sl_scale to_output = fixed_point(from.scale / 128 / to.scale);
  const sl_scale to_gate = fixed_point(from.scale / 128 / (3.0F / 32768));
  const std::int32_t ramp = to_gate.shift > 0
                                ? saturated(2 * times(saturated(sl_raise(x, to_gate.shift - 1)), to_gate))
                                : sl_lower(times(x, to_gate), -to_gate.shift);
  const std::int32_t product = (ramp + 32768) / 2 * times(x, to_output) / 32768;
  return sl_lower(product, -to_output.shift) + to.zero_point;
}

std::vector<std::byte> unary_table(const Operator& op, const Coding& from, const Coding& to) {
  const auto table = [&](const auto& result) { return tabulate(from, to, op.activation, result); };
  if (op.kind == Op::convert) return requantization(from, to, op.activation);
  const RealFunction function = real_function(op.kind);
  if (!is_small_integer(to.type))
    return table([&](std::int32_t x) { return function(from.real(x), op.alpha, op.beta); });
  if (op.kind == Op::clamp || op.kind == Op::leaky_relu || op.kind == Op::abs) {
    const double scale = from.scale;
    const sl_scale above = fixed_point(scale / to.scale);
    const sl_scale below = op.kind == Op::leaky_relu ? fixed_point(scale * op.alpha / to.scale) : above;
    return table([&](std::int32_t stored) {
      const std::int32_t x =
          op.kind == Op::abs ? std::abs(stored - from.zero_point) : stored - from.zero_point;
      return static_cast<double>(sl_rescale(x, x >= 0 ? above : below)) + to.zero_point;
    });
  }
  if (op.kind == Op::hard_swish && element_bytes(from.type) == 1 && from.scale < 127 * to.scale) {
    return table([&](std::int32_t x) { return hard_swish(x, from, to); });
  }
  return table([&](std::int32_t x) {
    return sl_round(function(from.real(x), op.alpha, op.beta) * (1 / to.scale)) + to.zero_point;
  });
}

std::vector<std::byte> float16_table() {
  std::vector<float> reals(1 << 16);
  for (int bits = 0; bits < reals.size(); ++bits)
    reals[bits] = half_to_float(static_cast<std::uint16_t>(bits));
  const auto bytes = std::as_bytes(std::span(reals));
  return {bytes.begin(), bytes.end()};
}

sl_operation operation_of(Op kind) {
  static constexpr std::pair<Op, sl_operation> operations[] = {
      {Op::add, SL_ADD},         {Op::sub, SL_SUBTRACT},    {Op::mul, SL_MULTIPLY}, {Op::div, SL_DIVIDE},
      {Op::minimum, SL_MINIMUM}, {Op::maximum, SL_MAXIMUM}, {Op::prelu, SL_PRELU}};
  for (const auto& [op, operation] : operations) {
    if (op == kind) return operation;
  }
  return SL_SQUARED_DIFFERENCE;
}

void set_scales(sl_binary_params& binary, const Coding& left, const Coding& right, const Coding& output) {
  require(binary.operation != SL_DIVIDE, "there is no kernel for ", to_string(left.type));
  if (binary.operation == SL_MULTIPLY || binary.operation == SL_PRELU) {
    binary.left = fixed_point(static_cast<double>(left.scale) / output.scale);
    binary.result = fixed_point(static_cast<double>(left.scale) * right.scale / output.scale);
    return;
  }
  const bool squared = binary.operation == SL_SQUARED_DIFFERENCE;
  if (left.type == DataType::int16) {
    binary.headroom = squared ? 0 : 15;
  } else {
    binary.headroom = squared ? 7 : 20;
  }
  const double common = 2.0 * std::max(left.scale, right.scale);
  const double unit = std::ldexp(common, -binary.headroom);
  binary.left = fixed_point(left.scale / common);
  binary.right = fixed_point(right.scale / common);
  binary.result = fixed_point((squared ? unit * unit : unit) / output.scale);
}

}  // namespace

Kernel prepare_binary(const Operation& operation) {
  Kernel kernel = find_two_input_kernel("binary", operation);
  const Coding output(operation.output());
  sl_binary_params binary{.operation = operation_of(operation.op.kind),
                          .limits = limits_of(output, operation.op.activation)};
  if (output.type != DataType::float32) {
    set_scales(binary, Coding(operation.input(0)), Coding(operation.input(1)), output);
  }
  kernel.params = binary;
  return kernel;
}

Kernel prepare_unary(const Operation& operation) {
  const Operator& op = operation.op;
  const Coding from(operation.input());
  const Coding to(operation.output());
  const bool plain_conversion = op.kind == Op::convert && op.activation == Activation{};
  if (plain_conversion && from == to) return through_table(operation, {});
  if (plain_conversion && from.type == DataType::float16 && to.type == DataType::float32) {
    return through_table(operation, float16_table());
  }
  if (from.type != DataType::float32) return through_table(operation, unary_table(op, from, to));
  if (op.kind == Op::convert && !operation.output().quantization.scales.empty() &&
      is_small_integer(to.type)) {
    Kernel kernel = find_kernel("quantize", to.type);
    kernel.params = sl_quantize_params{to.scale, limits_of(to, op.activation)};
    return kernel;
  }
  require_alike(from.type, to.type);
  Kernel kernel = find_kernel("unary", from.type);
  kernel.params =
      sl_unary_params{real_function(op.kind), op.alpha, op.beta, op.activation.low, op.activation.high};
  return kernel;
}

}  // namespace sluice::kernels
