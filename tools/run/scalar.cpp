// Elementwise parts on booleans, wide integers and other plain numbers, one element at a time.

#include "sluice/scalar.h"

#include <cmath>

#include "sluice/describe.h"
#include "tools/run/numbers.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

bool is_integer(DataType type) {
  return is_small_integer(type) || type == DataType::uint16 || type == DataType::int32 ||
         type == DataType::uint32 || type == DataType::int64 || type == DataType::uint64;
}

/// What is left of an integer that loses the bits which the type has no room for.
double wrapped(double number, DataType type) {
  const int bits = 8 * element_bytes(type);
  if (bits == 64) return number;
  const bool is_signed = type == DataType::int8 || type == DataType::int16 || type == DataType::int32;
  const double period = std::ldexp(1.0, bits);
  return number - period * std::floor(number / period + (is_signed ? 0.5 : 0));
}

struct ScalarWork {
  const Elementwise* entry = nullptr;  ///< Null for a cast.
  Operator op;
  std::vector<DataType> from;
  DataType to = DataType::float32;

  static void make(const void* context, const std::uint8_t* const* inputs, std::uint8_t* output) {
    const auto& [entry, op, from, to] = *static_cast<const ScalarWork*>(context);
    const auto operand = [inputs, &types = from](int input) {
      double number = 0;
      decode_numbers(types[input], reinterpret_cast<const std::byte*>(inputs[input]), {&number, 1});
      return number;
    };
    double result = entry ? entry->apply(operand, op) : operand(0);
    result = std::min<double>(std::max<double>(result, op.activation.low), op.activation.high);
    if (is_integer(to) && is_integer(from[0])) result = wrapped(std::trunc(result), to);
    encode_numbers(to, {&result, 1}, reinterpret_cast<std::byte*>(output));
  }
};

/// Whether a family of kernels, or a table, does the work.
bool has_faster_kernel(const Operation& operation) {
  const DataType from = operation.input().type;
  const DataType to = operation.output().type;
  if (operation.op.kind == Op::opaque) return false;
  if (is_small_integer(from)) return is_small_integer(to) || to == DataType::float32 || to == DataType::int32;
  if (operation.op.kind == Op::convert && from == to) return true;
  return to == DataType::float32 && (from == DataType::float32 || from == DataType::float16);
}

/// An opaque part may have an operator's name and yet read its inputs in another way.
bool reads_each_element(const Operation& operation) try {
  Part described = operation.part;
  describe_elementwise(operation.graph, described);
  return described.propagators == operation.part.propagators;
} catch (const InputError&) {
  return false;
}

}  // namespace

std::optional<Kernel> prepare_scalar(const Operation& operation) {
  const bool cast = operation.op.kind == Op::convert;
  const Elementwise* entry = elementwise_of(operation.op);
  if (!cast && (!entry || !entry->function || entry->inputs != operation.inputs())) return std::nullopt;
  if (!reads_each_element(operation) || has_faster_kernel(operation)) return std::nullopt;
  const auto is_plain = [](const Tensor& tensor) {
    return is_real(tensor.type) && tensor.quantization.scales.empty();
  };
  if (!is_plain(operation.output())) return std::nullopt;
  ScalarWork work{entry, operation.op, {}, operation.output().type};
  for (int i = 0; i < operation.inputs(); ++i) {
    if (!is_plain(operation.input(i))) return std::nullopt;
    work.from.push_back(operation.input(i).type);
  }
  Kernel kernel = find_kernel("scalar", DataType::float32);
  kernel.inputs = operation.inputs();
  kernel.params = sl_scalar_params{ScalarWork::make, kernel.keep("work", DataType::uint8, std::vector{work}),
                                   kernel.inputs};
  return kernel;
}

}  // namespace sluice::kernels
