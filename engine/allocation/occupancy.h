#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "engine/allocation/problem.h"

namespace sluice::allocation {

/// Which bytes are taken in which sections. It is a segment tree of merged address ranges, so that finding
/// a gap costs far less than the number of items alive.
class Occupancy {
 public:
  explicit Occupancy(const Problem& problem);

  void clear();
  void insert(const Item& item, Bytes address);

  /// Chooses the item that `lowest` and `highest` answer for, until the next change.
  void consider(const Item& item);
  Bytes lowest(Bytes from) const;
  std::optional<Bytes> highest(Bytes capacity) const;

 private:
  using Ranges = boost::container::small_vector<Range, 2>;  ///< Ascending, and apart.

  struct Node {
    Ranges throughout;  ///< Taken in all of its sections.
    Ranges somewhere;   ///< Taken in some of them, leaving out what only an ancestor records.
  };

  struct Obstacle {
    const Ranges* taken;
    Bytes offset;
    Bytes size;
  };

  static bool add(Ranges& ranges, Range added);

  const Problem& problem_;
  int leaves_;
  std::vector<Node> nodes_;
  const Item* item_ = nullptr;
  std::vector<Obstacle> obstacles_;
};

}  // namespace sluice::allocation
