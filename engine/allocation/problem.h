#pragma once

#include <span>
#include <vector>

#include "sluice/allocate.h"

namespace sluice::allocation {

/// A rectangle of time and bytes. Time is counted in sections: the largest sets of bars alive together.
struct Bar {
  int begin = 0;
  int end = 0;
  Bytes offset = 0;
  Bytes size = 0;

  bool operator==(const Bar&) const = default;
};

/// A request that takes some bytes, as bars that do not overlap.
struct Item {
  int request = 0;
  int first_bar = 0;
  int bar_count = 0;
  int begin = 0;  ///< The sections from its first bar to its last.
  int end = 0;
  Bytes height = 0;  ///< Where its highest bar ends.
  Bytes alignment = 1;
  std::optional<Bytes> pin;  ///< The address that it must have.
};

/// One address per item.
struct Placement {
  std::vector<Bytes> addresses;
  Bytes arena = 0;
};

/// Requests, reduced to what matters for placing them.
struct Problem {
  /// Throws InputError for a value out of range, or more than 2^60 bytes in all.
  explicit Problem(std::span<const AllocationRequest> requests);

  int sections() const { return static_cast<int>(load.size()); }
  std::span<const Bar> bars_of(const Item& item) const {
    return std::span(bars).subspan(item.first_bar, item.bar_count);
  }

  std::vector<Item> items;
  std::vector<Bar> bars;
  std::vector<Bytes> load;  ///< The bytes in use in each section.
  Bytes peak = 0;
};

}  // namespace sluice::allocation
