#pragma once

#include <span>
#include <vector>

#include "sluice/dataflow.h"

namespace sluice::partitioner {

/// Which of some disjoint sets of parts wait for which. Parts in none of them are ignored.
class Waits {
 public:
  Waits(const Dataflow& flow, std::span<const PartSet* const> sets);

  /// An order in which the sets can run. It stays with one label for as long as a set of that label is ready,
  /// and else takes the first set that is. Sets that wait on a cycle are left out.
  std::vector<int> order(std::span<const int> labels) const;

  /// Sets that wait for each other in a ring, or none.
  std::vector<int> cycle() const;

 private:
  std::vector<std::vector<int>> before_;
  std::vector<std::vector<int>> after_;
};

}  // namespace sluice::partitioner
