#pragma once

#include <functional>

#include "sluice/frontier.h"
#include "sluice/shape_range.h"

// One schedule, with one set of addresses, for every shape in a range:
//
//     RangedGraph ranged({{"image", parse_shape_range("1x96..320:32x96..320:32x3")}}, build);
//     Fit fit = fastest_within(plan(ranged.largest(), target), ranged, 256_KiB);
//     Schedule actual = at_shape(*fit, ranged.at({{"image", {1, 128, 96, 3}}}));
//     for (const Step& step : steps(actual)) ...

namespace sluice {

/// A range of up to this many shapes has each one checked.
inline constexpr std::int64_t max_enumerated_shapes = 4096;

/// The most extents that the axes of a range may have between them.
inline constexpr std::int64_t max_range_extents = 1 << 15;

/// A network whose inputs take any shape in their ranges.
class RangedGraph {
 public:
  /// Gives the graph at these shapes, or throws InputError if there is none.
  using Build = std::function<Graph(const InputShapes&)>;

  /// Builds the graph at each of `shapes()`. Throws InputError, naming the shape, if one is rejected, has
  /// other parts than the largest, or makes a tensor larger than the largest does.
  RangedGraph(InputRanges ranges, Build build);

  /// The graph to plan. Parts whose shapes vary are marked as dynamic, and share bytes only in ways that hold
  /// at every shape.
  const Graph& largest() const { return largest_; }

  /// Throws InputError for shapes outside the ranges.
  Graph at(const InputShapes& shapes) const;

  const InputRanges& ranges() const { return ranges_; }
  /// As by `shapes_to_check`.
  const std::vector<InputShapes>& shapes() const { return shapes_; }

 private:
  InputRanges ranges_;
  Build build_;
  std::vector<InputShapes> shapes_;
  Graph largest_;
};

/// Whether the ranges hold at most `max_enumerated_shapes`.
bool enumerable(const InputRanges& ranges);

/// Every shape, if the ranges are enumerable. Otherwise every extent of each axis, once with the other axes
/// at their least and once at their most. Throws InputError for an unbounded axis or too many extents.
std::vector<InputShapes> shapes_to_check(const InputRanges& ranges);

/// Throws InputError, naming the input, unless each range holds its input's shape.
void require_within(const InputRanges& ranges, const InputShapes& shapes);

/// Widens the buffers of a schedule for `ranged.largest()` until they serve every shape, and gives them
/// addresses. Cycles stay those of the largest shape. Throws ScheduleError, naming the shape, if the plans
/// cannot be followed there.
Schedule cover(Schedule schedule, const RangedGraph& ranged);

/// As Frontier::fastest_within, among covering schedules.
Fit fastest_within(const Frontier& frontier, const RangedGraph& ranged, Bytes budget = unlimited);

/// A covering schedule at one shape, to step through, verify or run. It has the same loops, addresses and
/// arenas. Throws ScheduleError if a buffer has no room for this shape.
Schedule at_shape(const Schedule& covering, Graph actual);

}  // namespace sluice
