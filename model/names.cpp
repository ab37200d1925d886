#include "sluice/names.h"

#include "sluice/error.h"

namespace sluice {
namespace {

template <class Enum>
Enum named(std::string_view name, Enum last, std::string_view what) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (to_string(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  std::string valid;
  for (int i = 0; i < static_cast<int>(last); ++i) valid.append(to_string(static_cast<Enum>(i))).append(", ");
  throw InputError("there is no ", what, " '", name, "'; there are ", valid, to_string(last));
}

}  // namespace

Op op_named(std::string_view name) { return named(name, Op::gather, "operator"); }

DataType data_type_named(std::string_view name) { return named(name, DataType::complex128, "data type"); }

}  // namespace sluice
