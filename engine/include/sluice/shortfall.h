#pragma once

#include <string>

#include "sluice/shape.h"

namespace sluice {

/// Why a graph or a set of tables does not fit its devices.
struct Shortfall {
  std::string subject;  ///< What is left over, such as "operator 'conv1' (conv2d)" or "table 'users'".
  std::string place;    ///< Where it came closest, such as "device 2".
  Bytes missing = 0;    ///< 0 if the cause is not memory, or is known only to the host.
  /// False if the search only failed to find a fit, and one may exist.
  bool proven = true;
};

/// "table 'users' does not fit device 2: 4096 bytes are missing"
std::string to_string(const Shortfall& shortfall);

}  // namespace sluice
