#include "sluice/tensor.h"

#include "sluice/error.h"
#include "sluice/strided.h"

namespace sluice {
namespace {

struct TypeFacts {
  std::string_view name;
  int bytes;
};

constexpr TypeFacts types[] = {{"bool", 1},    {"int8", 1},      {"uint8", 1},      {"int16", 2},
                               {"uint16", 2},  {"int32", 4},     {"uint32", 4},     {"int64", 8},
                               {"uint64", 8},  {"float16", 2},   {"bfloat16", 2},   {"float32", 4},
                               {"float64", 8}, {"complex64", 8}, {"complex128", 16}};
static_assert(std::size(types) == static_cast<int>(DataType::complex128) + 1);

void check_size(const Tensor& tensor, std::span<const std::byte> elements) {
  const Bytes bytes = plain_bytes(tensor);
  if (elements.size() == bytes) return;
  throw InputError("tensor '", tensor.name, "' has ", bytes, " bytes, not ", elements.size());
}

}  // namespace

int element_bytes(DataType type) { return types[static_cast<int>(type)].bytes; }

std::string_view to_string(DataType type) { return types[static_cast<int>(type)].name; }

Bytes plain_bytes(const Tensor& tensor) { return volume(tensor.shape) * element_bytes(tensor.type); }

Shape source_shape(const Tensor& tensor) {
  return tensor.source_axes.empty() ? tensor.shape : permuted(tensor.shape, tensor.source_axes);
}

std::vector<std::byte> from_source_order(const Tensor& tensor, std::span<const std::byte> elements) {
  check_size(tensor, elements);
  Shape strides = row_major_strides(source_shape(tensor));
  if (!tensor.source_axes.empty()) strides = permuted(strides, inverse(tensor.source_axes));
  return copy_strided(elements.data(), element_bytes(tensor.type), tensor.shape, strides);
}

std::vector<std::byte> to_source_order(const Tensor& tensor, std::span<const std::byte> elements) {
  check_size(tensor, elements);
  Shape strides = row_major_strides(tensor.shape);
  if (!tensor.source_axes.empty()) strides = permuted(strides, tensor.source_axes);
  return copy_strided(elements.data(), element_bytes(tensor.type), source_shape(tensor), strides);
}

}  // namespace sluice
