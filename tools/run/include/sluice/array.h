#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/tensor.h"

namespace sluice {

/// A tensor's value: its elements as they are stored, row-major.
struct Array {
  DataType type = DataType::int8;
  Shape shape;
  std::vector<std::byte> bytes;

  bool operator==(const Array&) const = default;
};

/// Reads the bytes of a NumPy .npy file, in either byte order and either axis order. Throws InputError.
Array parse_npy(std::string_view file);

/// The bytes of a .npy file. Throws InputError for a type that NumPy lacks.
std::string to_npy(const Array& array);

}  // namespace sluice
