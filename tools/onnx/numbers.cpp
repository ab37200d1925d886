#include "tools/onnx/numbers.h"

#include <cmath>

#include "sluice/strided.h"
#include "tools/onnx/document.h"

namespace sluice::from_onnx {
namespace {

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
    if (op_.kind == Op::pad) return pad(inputs[0]);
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
      result[i] = entry->apply([&](int input) { return inputs[input][i]; }, op_);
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

  std::optional<Numbers> pad(const Numbers& inner) const {
    if (!output_.quantization.scales.empty()) return std::nullopt;
    const Shape from = row_major_strides(input(0).shape);
    const Shape to = row_major_strides(output_.shape);
    Numbers result(volume(output_.shape), op_.alpha);
    for (std::int64_t i = 0; i < std::ssize(inner); ++i) {
      std::int64_t place = 0;
      for (int axis = 0; axis < to.size(); ++axis)
        place += (i / from[axis] % input(0).shape[axis] + op_.begin[axis]) * to[axis];
      result[place] = inner[i];
    }
    return result;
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
  if (!has_contents(tensor) || !is_real(tensor.type)) return std::nullopt;
  Numbers numbers(volume(tensor.shape));
  decode_numbers(tensor.type, tensor.contents.bytes.data(), numbers);
  return numbers;
}

Contents encode(const Numbers& numbers, DataType type) {
  std::vector<std::byte> bytes(is_real(type) ? numbers.size() * element_bytes(type) : 0);
  encode_numbers(type, numbers, bytes.data());
  return owning(std::move(bytes));
}

Contents evaluate(const Graph& graph, const Part& part) {
  const bool known =
      std::ranges::all_of(part.inputs, [&](TensorId id) { return has_contents(graph.tensors[id]); });
  if (!known || volume(graph.tensors[part.outputs[0]].shape) == 0) return {};
  return Evaluation(graph, part).run();
}

}  // namespace sluice::from_onnx
