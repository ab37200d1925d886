#include "tools/onnx/numbers.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "sluice/float16.h"
#include "sluice/strided.h"
#include "tools/onnx/document.h"

namespace sluice::from_onnx {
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

Contents owning(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {*owner, owner};
}

/// For each element of `whole`, the index of the one that a broadcast takes from `shape`.
std::vector<std::int64_t> broadcast_indices(const Shape& shape, const Shape& whole) {
  const Shape strides = row_major_strides(shape);
  std::vector<std::int64_t> indices(volume(whole));
  std::int64_t done = 1;
  for (int back = 1; back <= whole.size() && !indices.empty(); ++back) {
    const bool moves = back <= shape.size() && shape[shape.size() - back] > 1;
    const std::int64_t stride = moves ? strides[shape.size() - back] : 0;
    const std::int64_t count = done * whole[whole.size() - back];
    for (std::int64_t i = done; i < count; ++i) indices[i] = indices[i - done] + stride;
    done = count;
  }
  return indices;
}

/// Calls `change(number, scale, zero_point)` on each element of a quantized tensor.
template <class Change>
void rescale(const Tensor& tensor, Numbers& numbers, const Change& change) {
  const auto& [scales, zero_points, axis] = tensor.quantization;
  if (scales.empty()) return;
  const std::int64_t run = scales.size() > 1 ? row_major_strides(tensor.shape)[axis] : 1;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::size_t channel = i / run % scales.size();
    numbers[i] = change(numbers[i], scales[channel], static_cast<double>(zero_points[channel]));
  }
}

/// With the sign of x if alpha is not 0, and else of y.
double remainder_of(double x, double y, const Operator& op) {
  const double rest = std::fmod(x, y);
  return op.alpha == 0 && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

const Elementwise* elementwise_of(const Operator& op) {
  for (const Elementwise& entry : elementwise_operators()) {
    if (op.kind == Op::opaque ? entry.name == op.name : entry.kind == op.kind) return &entry;
  }
  return nullptr;
}

/// Works out one part whose inputs all have contents, and whose output has elements.
class Evaluation {
 public:
  Evaluation(const Graph& graph, const Part& part)
      : graph_(graph), part_(part), op_(part.op), output_(graph.tensors[part.outputs[0]]) {}

  Contents run() const {
    switch (op_.kind) {
      case Op::reshape:
        return input(0).contents;
      case Op::transpose:
        return strided(0, permuted(row_major_strides(input(0).shape), op_.axes));
      case Op::slice:
        return slice();
      case Op::concat:
        return concat();
      case Op::gather:
        return gather();
      default:
        return encode(compute().value_or(Numbers{}), output_.type);
    }
  }

 private:
  const Tensor& input(int index) const { return graph_.tensors[part_.inputs[index]]; }
  int width() const { return element_bytes(output_.type); }

  Contents strided(std::int64_t first, const Shape& strides) const {
    return owning(copy_strided(&input(0).contents.bytes[first * width()], width(), output_.shape, strides));
  }

  Contents slice() const {
    Shape strides = row_major_strides(input(0).shape);
    std::int64_t first = 0;
    for (int axis = 0; axis < strides.size(); ++axis) {
      first += op_.begin[axis] * strides[axis];
      strides[axis] *= op_.step[axis];
    }
    return strided(first, strides);
  }

  Contents concat() const {
    const std::int64_t rows = volume({output_.shape.begin(), output_.shape.begin() + op_.axes[0]});
    std::vector<std::byte> bytes;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (const TensorId id : part_.inputs) {
        const auto all = graph_.tensors[id].contents.bytes;
        const auto piece = all.subspan(row * (all.size() / rows), all.size() / rows);
        bytes.insert(bytes.end(), piece.begin(), piece.end());
      }
    }
    return owning(std::move(bytes));
  }

  Contents gather() const {
    const Tensor& table = input(0);
    const std::int64_t extent = table.shape[op_.axes[0]];
    const Bytes run = row_major_strides(table.shape)[op_.axes[0]] * width();
    const Numbers indices = decode(input(1)).value_or(Numbers{});
    std::vector<std::byte> bytes;
    for (Bytes row = 0; row < table.contents.bytes.size(); row += extent * run) {
      for (const double number : indices) {
        const std::int64_t index = to_integer(number);
        require(index >= -extent && index < extent, "the index ", index, " is outside ", extent,
                " positions");
        const auto piece = table.contents.bytes.subspan(row + floor_mod(index, extent) * run, run);
        bytes.insert(bytes.end(), piece.begin(), piece.end());
      }
    }
    return owning(std::move(bytes));
  }

  std::optional<Numbers> compute() const {
    std::vector<Numbers> inputs;
    for (int i = 0; i < part_.inputs.size(); ++i) {
      std::optional<Numbers> numbers = decode(input(i));
      if (!numbers) return std::nullopt;
      inputs.push_back(std::move(*numbers));
    }
    if (op_.kind == Op::convert) return convert(std::move(inputs[0]));
    if (op_.name.starts_with("Reduce") && !op_.axes.empty()) return reduce(inputs[0]);
    const Elementwise* entry = elementwise_of(op_);
    if (!entry || !entry->function || inputs.size() != entry->inputs || part_.propagators.empty())
      return std::nullopt;
    for (int i = 0; i < inputs.size(); ++i) {
      if (input(i).shape == output_.shape) continue;
      Numbers spread;
      for (const auto index : broadcast_indices(input(i).shape, output_.shape))
        spread.push_back(inputs[i][index]);
      inputs[i] = std::move(spread);
    }
    Numbers& result = inputs[0];
    for (std::size_t i = 0; i < result.size(); ++i) {
      // Of three inputs, the first chooses between the others.
      const double y = inputs.size() == 3 && result[i] != 0 ? inputs[1][i] : inputs.back()[i];
      result[i] = entry->function(result[i], y, op_);
    }
    return std::move(result);
  }

  Numbers convert(Numbers numbers) const {
    rescale(input(0), numbers, [](double x, float scale, double zero) { return (x - zero) * scale; });
    rescale(output_, numbers, [](double x, float scale, double zero) {
      return std::nearbyint(static_cast<float>(x) / scale) + zero;
    });
    return numbers;
  }

  std::optional<Numbers> reduce(const Numbers& terms) const {
    static const std::map<std::string_view, std::pair<std::string, double>> folds{
        {"ReduceSum", {"Add", 0}},
        {"ReduceProd", {"Mul", 1}},
        {"ReduceMax", {"Max", -INFINITY}},
        {"ReduceMin", {"Min", INFINITY}}};
    const auto fold = folds.find(op_.name);
    if (fold == folds.end() || part_.propagators.empty()) return std::nullopt;
    const auto& [name, start] = fold->second;
    const auto function = elementwise_of({.name = name})->function;
    Numbers result(volume(output_.shape), output_.type == DataType::boolean ? start > 0 : start);
    const std::vector<std::int64_t> indices = broadcast_indices(output_.shape, input(0).shape);
    for (std::size_t i = 0; i < terms.size(); ++i)
      result[indices[i]] = function(result[indices[i]], terms[i], op_);
    return result;
  }

  const Graph& graph_;
  const Part& part_;
  const Operator& op_;
  const Tensor& output_;
};

}  // namespace

bool has_contents(const Tensor& tensor) {
  return tensor.role == Role::constant && std::ssize(tensor.contents.bytes) == plain_bytes(tensor);
}

std::optional<Numbers> decode(const Tensor& tensor) {
  if (!has_contents(tensor)) return std::nullopt;
  const bool half = tensor.type == DataType::float16 || tensor.type == DataType::bfloat16;
  std::optional<Numbers> numbers;
  with_type(half ? DataType::uint16 : tensor.type, [&](auto stored) {
    numbers.emplace(volume(tensor.shape));
    for (std::size_t i = 0; i < numbers->size(); ++i) {
      std::memcpy(&stored, &tensor.contents.bytes[i * sizeof stored], sizeof stored);
      (*numbers)[i] = static_cast<double>(stored);
    }
  });
  if (!half) return numbers;
  for (double& number : *numbers) {
    const auto bits = static_cast<std::uint16_t>(number);
    number = tensor.type == DataType::float16 ? half_to_float(bits)
                                              : std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
  return numbers;
}

Contents encode(const Numbers& numbers, DataType type) {
  if (type == DataType::float16 || type == DataType::bfloat16) {
    Numbers bits = numbers;
    for (double& number : bits) number = half_bits(number, type);
    return encode(bits, DataType::uint16);
  }
  std::vector<std::byte> bytes;
  with_type(type, [&](auto stored) {
    bytes.resize(numbers.size() * sizeof stored);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      stored = narrowed<decltype(stored)>(type == DataType::boolean ? numbers[i] != 0 : numbers[i]);
      std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
    }
  });
  return owning(std::move(bytes));
}

std::int64_t to_integer(double number) { return narrowed<std::int64_t>(number); }

Contents evaluate(const Graph& graph, const Part& part) {
  const bool known =
      std::ranges::all_of(part.inputs, [&](TensorId id) { return has_contents(graph.tensors[id]); });
  if (!known || volume(graph.tensors[part.outputs[0]].shape) == 0) return {};
  return Evaluation(graph, part).run();
}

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
      {"IsNaN", opaque, 1, nullptr, true},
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

}  // namespace sluice::from_onnx
