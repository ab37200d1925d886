#include "sluice/shortfall.h"

namespace sluice {

std::string to_string(const Shortfall& shortfall) {
  if (shortfall.missing == 0) return shortfall.subject + " cannot be built for " + shortfall.place;
  const std::string missing = std::to_string(shortfall.missing) +
                              (shortfall.missing == 1 ? " byte is missing" : " bytes are missing");
  if (shortfall.proven) return shortfall.subject + " does not fit " + shortfall.place + ": " + missing;
  return "no room was found for " + shortfall.subject + ": on " + shortfall.place + ", " + missing +
         " (another placement may fit)";
}

}  // namespace sluice
