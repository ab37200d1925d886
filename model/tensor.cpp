#include "sluice/tensor.h"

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

}  // namespace

int element_bytes(DataType type) { return types[static_cast<int>(type)].bytes; }

std::string_view to_string(DataType type) { return types[static_cast<int>(type)].name; }

}  // namespace sluice
