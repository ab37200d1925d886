#pragma once

#include <map>
#include <string>

#include "tools/run/kernel.h"

namespace sluice::emit {

/// The arrays of the weights file. Equal arrays are written once.
class Constants {
 public:
  explicit Constants(std::string_view prefix) : prefix_(prefix) {}

  /// The array's symbol. Its contents must outlive this object.
  std::string symbol(const kernels::Table& table);

  const std::string& declarations() const { return declarations_; }
  const std::string& definitions() const { return definitions_; }
  Bytes bytes() const { return bytes_; }

 private:
  std::string prefix_;
  std::map<std::pair<DataType, std::string_view>, std::string> symbols_;
  std::string declarations_;
  std::string definitions_;
  Bytes bytes_ = 0;
};

/// The definition of a kernel's parameters as the variable `name`, or nothing if it has none.
std::string define_params(const kernels::Kernel& kernel, std::string_view name, Constants& constants);

}  // namespace sluice::emit
