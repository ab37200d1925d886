#pragma once

#include "sluice/allocate.h"
#include "sluice/schedule.h"

namespace sluice {

/// Works out all that follows from a schedule's choices. Given its graph, target, spilled tensors and each
/// plan's stages, stripe and reuse, this fills in the buffers, memory and cycles, but no addresses.
/// Throws ScheduleError if the choices cannot be followed.
void derive(Schedule& schedule);

/// Gives the buffers of a derived schedule their addresses, and fills in the arenas.
void assign_addresses(Schedule& schedule, const AllocationOptions& options = {});

/// Tries schedules against one budget.
class Fitter {
 public:
  explicit Fitter(Bytes budget) : budget_(budget) {}

  /// Whether the arenas fit the budget and the target's regions. If they do not at first, it searches harder
  /// for addresses, but half as hard after each failure: neighbouring schedules tend to fail alike.
  bool operator()(Schedule& schedule);

 private:
  Bytes budget_;
  std::int64_t effort_ = 16 * AllocationOptions{}.effort;
};

/// Runs each part whole, in `order` or else the graph's, with no bytes shared and only external
/// tensors copied. Throws ScheduleError if `order` is not an order of the graph.
Schedule unstriped(std::shared_ptr<const Graph> graph, std::shared_ptr<const Target> target,
                   std::span<const PartId> order = {});

}  // namespace sluice
