#pragma once

#include <cstdlib>

namespace sluice::testing {

/// How many random cases to try: SLUICE_SEEDS if it is set, or else a quick share.
inline int seeds(int quick) {
  const char* wanted = std::getenv("SLUICE_SEEDS");
  return wanted != nullptr ? std::atoi(wanted) : quick;
}

}  // namespace sluice::testing
