#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sluice/schedule.h"

namespace sluice {

struct Point {
  Bytes memory = 0;  ///< The peak of live bytes in the fast region.
  Cycles cycles = 0;

  bool operator==(const Point&) const = default;
};

/// The answer to a budget. It reads like an optional Schedule.
struct Fit {
  bool fits = false;
  /// If nothing fits, the schedule with the least arena: that is the least budget that works.
  Schedule schedule;

  explicit operator bool() const { return fits; }
  /// These throw Error, naming the least budget, if nothing fits.
  const Schedule& operator*() const;
  const Schedule* operator->() const { return &**this; }
};

struct SearchStats {
  double seconds = 0;  ///< Wall time.
  int threads = 0;
  int orders = 0;
  std::int64_t stripes_costed = 0;
  std::int64_t open_plans = 0;
  std::int64_t closed_plans = 0;
};

/// The schedules that no other beats in both memory and cycles. Cheap to copy, and safe to share between
/// threads.
class Frontier {
 public:
  struct Data;

  explicit Frontier(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  /// Restores a frontier from the schedules of its points. Each needs only what `derive` does, and its
  /// point's memory and cycles. Throws InputError if there are none.
  Frontier(std::vector<Schedule> schedules, bool exact, const SearchStats& stats);

  /// Least memory first. Never empty.
  const std::vector<Point>& points() const;

  /// False if a limit or a stop request ended the search. The schedules are still valid.
  bool exact() const;

  const SearchStats& stats() const;

  /// Spells out one of `points()`, with addresses.
  Schedule schedule(std::size_t point) const;

  /// The same without addresses or arenas, which can take longer to find than the frontier did.
  Schedule unplaced(std::size_t point) const;

  /// The fastest schedule whose arenas fit both the budget and the target's regions.
  Fit fastest_within(Bytes budget = unlimited) const;

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace sluice
