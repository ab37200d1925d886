#pragma once

#include <span>

#include "sluice/operator.h"
#include "sluice/tensor.h"

// Arithmetic on single elements of any type, for working out constants and for the masks and indices that no
// kernel is tuned for. Numbers are doubles, so integers are exact up to 2^53.

namespace sluice {

/// Whether its elements are not complex.
inline bool is_real(DataType type) { return type != DataType::complex64 && type != DataType::complex128; }

/// Both need a real type. The bytes may be unaligned. Integers are cut towards zero and saturate.
void decode_numbers(DataType type, const std::byte* bytes, std::span<double> numbers);
void encode_numbers(DataType type, std::span<const double> numbers, std::byte* bytes);

/// Cuts towards zero and saturates.
std::int64_t to_integer(double number);

/// An operator that works element by element, under ONNX's name.
struct Elementwise {
  std::string_view name;
  Op kind;  ///< Opaque if Sluice has no such operator.
  int inputs;
  double (*function)(double x, double y, const Operator& op);  ///< Null if it is not worked out here.
  bool test = false;                                           ///< It gives booleans.

  /// `operand(i)` gives input i. Of three inputs, the first chooses between the others.
  template <class Operand>
  double apply(const Operand& operand, const Operator& op) const {
    const double x = operand(0);
    return function(x, operand(inputs == 3 && x != 0 ? 1 : inputs - 1), op);
  }
};

std::span<const Elementwise> elementwise_operators();

/// By its kind, or by its name if it is opaque. Null if there is none.
const Elementwise* elementwise_of(const Operator& op);

}  // namespace sluice
