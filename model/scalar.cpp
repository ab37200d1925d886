#include "sluice/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "sluice/float16.h"

namespace sluice {
namespace {

/// Calls `visit` with a value of the C++ type, if there is one.
template <class Visit>
void with_type(DataType type, const Visit& visit) {
  switch (type) {
    case DataType::boolean:
    case DataType::uint8:
      return visit(std::uint8_t{});
    case DataType::int8:
      return visit(std::int8_t{});
    case DataType::int16:
      return visit(std::int16_t{});
    case DataType::uint16:
      return visit(std::uint16_t{});
    case DataType::int32:
      return visit(std::int32_t{});
    case DataType::uint32:
      return visit(std::uint32_t{});
    case DataType::int64:
      return visit(std::int64_t{});
    case DataType::uint64:
      return visit(std::uint64_t{});
    case DataType::float32:
      return visit(float{});
    case DataType::float64:
      return visit(double{});
    default:
      return;
  }
}

template <class Stored>
Stored narrowed(double number) {
  if constexpr (std::is_integral_v<Stored>) {
    using Limits = std::numeric_limits<Stored>;
    if (std::isnan(number)) return 0;
    if (number <= static_cast<double>(Limits::min())) return Limits::min();
    if (number >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<Stored>(number);
}

/// The bits of the nearest 16-bit float.
double half_bits(double number, DataType type) {
  const int fraction_bits = type == DataType::float16 ? 10 : 7;
  const int bias = type == DataType::float16 ? 15 : 127;
  const double infinity = std::ldexp(2 * bias + 1, fraction_bits);
  if (std::isnan(number)) return infinity + 1;
  const int exponent = std::clamp(std::ilogb(number), 1 - bias, bias + 1);
  const double steps = std::nearbyint(std::ldexp(std::abs(number), fraction_bits - exponent));
  return std::min(std::ldexp(exponent + bias - 1, fraction_bits) + steps, infinity) +
         (std::signbit(number) ? 0x8000 : 0);
}

bool is_half(DataType type) { return type == DataType::float16 || type == DataType::bfloat16; }

/// With the sign of x if alpha is not 0, and else of y.
double remainder_of(double x, double y, const Operator& op) {
  const double rest = std::fmod(x, y);
  return op.alpha == 0 && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

}  // namespace

void decode_numbers(DataType type, const std::byte* bytes, std::span<double> numbers) {
  with_type(is_half(type) ? DataType::uint16 : type, [&](auto stored) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
      numbers[i] = static_cast<double>(stored);
    }
  });
  if (!is_half(type)) return;
  for (double& number : numbers) {
    const auto bits = static_cast<std::uint16_t>(number);
    number =
        type == DataType::float16 ? half_to_float(bits) : std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
}

void encode_numbers(DataType type, std::span<const double> numbers, std::byte* bytes) {
  with_type(is_half(type) ? DataType::uint16 : type, [&](auto stored) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const double number = is_half(type) ? half_bits(numbers[i], type) : numbers[i];
      stored = narrowed<decltype(stored)>(type == DataType::boolean ? number != 0 : number);
      std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
    }
  });
}

std::int64_t to_integer(double number) { return narrowed<std::int64_t>(number); }

std::span<const Elementwise> elementwise_operators() {
  using enum Op;
  using Attributes = const Operator&;
  static constexpr Elementwise table[] = {
      {"Add", add, 2, [](double x, double y, Attributes) { return x + y; }},
      {"Sub", sub, 2, [](double x, double y, Attributes) { return x - y; }},
      {"Mul", mul, 2, [](double x, double y, Attributes) { return x * y; }},
      {"Div", Op::div, 2, [](double x, double y, Attributes) { return x / y; }},
      {"Min", minimum, 2, [](double x, double y, Attributes) { return std::min(x, y); }},
      {"Max", maximum, 2, [](double x, double y, Attributes) { return std::max(x, y); }},
      {"PRelu", prelu, 2, [](double x, double y, Attributes) { return x < 0 ? x * y : x; }},
      {"Pow", opaque, 2, [](double x, double y, Attributes) { return std::pow(x, y); }},
      {"Mod", opaque, 2, remainder_of},
      {"Equal", opaque, 2, [](double x, double y, Attributes) -> double { return x == y; }, true},
      {"Less", opaque, 2, [](double x, double y, Attributes) -> double { return x < y; }, true},
      {"LessOrEqual", opaque, 2, [](double x, double y, Attributes) -> double { return x <= y; }, true},
      {"Greater", opaque, 2, [](double x, double y, Attributes) -> double { return x > y; }, true},
      {"GreaterOrEqual", opaque, 2, [](double x, double y, Attributes) -> double { return x >= y; }, true},
      {"And", opaque, 2, [](double x, double y, Attributes) { return x * y; }, true},
      {"Or", opaque, 2, [](double x, double y, Attributes) { return x + y; }, true},
      {"Xor", opaque, 2, [](double x, double y, Attributes) { return x - y; }, true},
      {"Not", opaque, 1, [](double x, double, Attributes) { return 1 - x; }, true},
      {"IsNaN", opaque, 1, [](double x, double, Attributes) -> double { return std::isnan(x); }, true},
      {"IsInf", opaque, 1, nullptr, true},
      {"Where", opaque, 3, [](double, double chosen, Attributes) { return chosen; }},
      {"Expand", opaque, 1, [](double x, double, Attributes) { return x; }},
      {"Clip", clamp, 1,
       [](double x, double,
          Attributes op) { return std::fmin(std::fmax(x, op.activation.low), op.activation.high); }},
      {"Reciprocal", power, 1, [](double x, double, Attributes op) { return std::pow(x, op.alpha); }},
      {"Neg", neg, 1, [](double x, double, Attributes) { return -x; }},
      {"Abs", Op::abs, 1, [](double x, double, Attributes) { return std::abs(x); }},
      {"Sqrt", Op::sqrt, 1, [](double x, double, Attributes) { return std::sqrt(x); }},
      {"Exp", Op::exp, 1, [](double x, double, Attributes) { return std::exp(x); }},
      {"Log", Op::log, 1, [](double x, double, Attributes) { return std::log(x); }},
      {"Erf", Op::erf, 1, [](double x, double, Attributes) { return std::erf(x); }},
      {"Tanh", Op::tanh, 1, [](double x, double, Attributes) { return std::tanh(x); }},
      {"Sigmoid", logistic, 1, [](double x, double, Attributes) { return 1 / (1 + std::exp(-x)); }},
      {"Floor", opaque, 1, [](double x, double, Attributes) { return std::floor(x); }},
      {"Ceil", opaque, 1, [](double x, double, Attributes) { return std::ceil(x); }},
      {"Round", opaque, 1, [](double x, double, Attributes) { return std::nearbyint(x); }},
      {"Sign", opaque, 1, [](double x, double, Attributes) -> double { return (x > 0) - (x < 0); }},
      {"Sin", opaque, 1, [](double x, double, Attributes) { return std::sin(x); }},
      {"Cos", opaque, 1, [](double x, double, Attributes) { return std::cos(x); }},
      {"HardSwish", hard_swish, 1},
      {"Softplus", softplus, 1}};
  return table;
}

const Elementwise* elementwise_of(const Operator& op) {
  for (const Elementwise& entry : elementwise_operators()) {
    if (op.kind == Op::opaque ? entry.name == op.name : entry.kind == op.kind) return &entry;
  }
  return nullptr;
}

}  // namespace sluice
