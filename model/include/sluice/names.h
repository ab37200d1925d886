#pragma once

#include <string_view>

#include "sluice/operator.h"
#include "sluice/tensor.h"

namespace sluice {

// The inverses of `to_string`. They throw InputError, listing the valid names, for any other.
Op op_named(std::string_view name);
DataType data_type_named(std::string_view name);

}  // namespace sluice
