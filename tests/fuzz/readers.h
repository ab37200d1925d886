#pragma once

#include <span>
#include <string_view>

namespace sluice::testing {

/// A file format that Sluice reads. Its seeds are in the folder seeds/NAME.
struct Reader {
  std::string_view name;
  void (*read)(std::string_view bytes);

  /// False if the bytes are refused as bad input. Any other exception is a fault, and goes through.
  bool accepts(std::string_view bytes) const;
};

std::span<const Reader> readers();

}  // namespace sluice::testing
