#pragma once

#include <nlohmann/json.hpp>

#include "sluice/shortfall.h"

namespace sluice {

inline nlohmann::ordered_json shortfall_json(const std::optional<Shortfall>& shortfall) {
  if (!shortfall) return nullptr;
  return {{"subject", shortfall->subject},
          {"place", shortfall->place},
          {"missing", shortfall->missing},
          {"proven", shortfall->proven}};
}

}  // namespace sluice
