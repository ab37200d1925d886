#include <cmath>
#include <map>
#include <tuple>

#include "engine/ranges/structure.h"
#include "sluice/assemble.h"
#include "sluice/error.h"
#include "sluice/ranged.h"

namespace sluice {
namespace {

/// Finds the buffer that has the same use at another shape, where a ring may have become a recompute buffer.
class BufferUses {
 public:
  explicit BufferUses(const std::vector<Buffer>& buffers) {
    for (int index = 0; index < buffers.size(); ++index) add(buffers[index], index);
  }

  /// Gives the index of the first buffer that was added for this use.
  int add(const Buffer& buffer, int index) {
    const BufferKind kind = buffer.kind == BufferKind::recompute ? BufferKind::rolling : buffer.kind;
    return indices_.try_emplace({buffer.tensor, kind, buffer.part, buffer.input}, index).first->second;
  }

 private:
  std::map<std::tuple<TensorId, BufferKind, PartId, int>, int> indices_;
};

/// The same choices for another shape, with buffers but no addresses.
Schedule transferred(const Schedule& schedule, Graph graph) {
  const Graph& largest = *schedule.graph;
  detail::require_same_structure(graph, largest);
  for (PartId id = 0; id < graph.parts.size(); ++id) {
    graph.parts[id].dynamic = largest.parts[id].dynamic;
    if (largest.parts[id].sharing == Sharing::none) graph.parts[id].sharing = Sharing::none;
  }
  Schedule result{std::make_shared<const Graph>(std::move(graph)), schedule.target, schedule.plans,
                  schedule.spilled};
  for (Plan& plan : result.plans) {
    const Shape planned = largest.space(largest.parts[plan.stages.back().part]);
    Shape stripe = result.graph->space(result.graph->parts[plan.stages.back().part]);
    plan.looped.clear();
    for (int axis = 0; axis < std::min({stripe.size(), planned.size(), plan.stripe.size()}); ++axis) {
      if (plan.stripe[axis] >= planned[axis]) continue;
      stripe[axis] = plan.stripe[axis];
      plan.looped.push_back(axis);
    }
    plan.stripe = stripe;
  }
  derive(result);
  return result;
}

/// A schedule whose buffers grow as it meets shapes.
class Widening {
 public:
  Widening(Schedule schedule, const RangedGraph& ranged)
      : schedule_(std::move(schedule)), ranged_(ranged), uses_(schedule_.buffers) {}

  /// Says whether any buffer grew.
  bool meet(const InputShapes& shapes) try {
    bool grew = false;
    for (const Buffer& wanted : transferred(schedule_, ranged_.at(shapes)).buffers) {
      const int index = uses_.add(wanted, static_cast<int>(schedule_.buffers.size()));
      if (index == schedule_.buffers.size()) schedule_.buffers.emplace_back(wanted).bytes = 0;
      grew |= grow(schedule_.buffers[index], sampled_ ? across_axes(index, wanted) : wanted.bytes);
    }
    return grew;
  } catch (const ScheduleError& error) {
    throw ScheduleError("at ", to_string(shapes), ": ", error.what());
  }

  const Schedule& schedule() const { return schedule_; }

 private:
  /// Where axes are varied one at a time, each may reach its most together with the others.
  Bytes across_axes(int index, const Buffer& wanted) {
    const Buffer& planned = schedule_.buffers[index];
    auto& [planned_bytes, most] = extremes_.try_emplace(index, planned.bytes, planned.shape).first->second;
    for (int axis = 0; axis < most.size(); ++axis) most[axis] = std::max(most[axis], wanted.shape[axis]);
    if (volume(planned.shape) == 0) return wanted.bytes;
    const double ratio = static_cast<double>(volume(most)) / static_cast<double>(volume(planned.shape));
    return std::max(wanted.bytes, static_cast<Bytes>(std::ceil(static_cast<double>(planned_bytes) * ratio)));
  }

  bool grow(Buffer& buffer, Bytes bytes) {
    if (bytes <= buffer.bytes) return false;
    const Bytes extra = round_up(bytes, schedule_.target->alignment * buffer.slots) - buffer.bytes;
    buffer.bytes += extra;
    if (buffer.region != schedule_.target->fast_region || schedule_.plans.empty()) return true;
    for (int plan = buffer.first_plan; plan <= buffer.last_plan; ++plan) {
      schedule_.memory = std::max(schedule_.memory, schedule_.plans[plan].memory += extra);
    }
    return true;
  }

  Schedule schedule_;
  const RangedGraph& ranged_;
  bool sampled_ = !enumerable(ranged_.ranges());
  BufferUses uses_;
  std::map<int, std::pair<Bytes, Shape>> extremes_;  ///< By buffer: its bytes at first, its longest extents.
};

/// Covers schedules one after another. The shapes that were hard on one are tried first on the next.
class Coverer {
 public:
  explicit Coverer(const RangedGraph& ranged) : ranged_(ranged), shapes_(ranged.shapes()) {}

  /// None if its memory passes the limit or it cannot be followed at some shape. It has no addresses.
  std::optional<Schedule> attempt(Schedule schedule, Bytes limit) {
    Widening widening(std::move(schedule), ranged_);
    for (auto shapes = shapes_.begin(); shapes != shapes_.end(); ++shapes) {
      bool followed = true;
      try {
        if (!widening.meet(*shapes)) continue;
      } catch (const ScheduleError&) {
        followed = false;
      }
      std::rotate(shapes_.begin(), shapes, shapes + 1);
      if (!followed || widening.schedule().memory > limit) return std::nullopt;
    }
    return widening.schedule();
  }

 private:
  const RangedGraph& ranged_;
  std::vector<InputShapes> shapes_;
};

}  // namespace

Schedule cover(Schedule schedule, const RangedGraph& ranged) {
  derive(schedule);
  Widening widening(std::move(schedule), ranged);
  for (const InputShapes& shapes : ranged.shapes()) widening.meet(shapes);
  Schedule result = widening.schedule();
  assign_addresses(result);
  return result;
}

Fit fastest_within(const Frontier& frontier, const RangedGraph& ranged, Bytes budget) {
  const std::vector<Point>& points = frontier.points();
  const Schedule smallest = frontier.schedule(0);
  const Bytes room = std::min(budget, smallest.target->regions[smallest.target->fast_region].size);
  Coverer coverer(ranged);
  Fitter fits(room);
  for (std::size_t point = points.size(); point-- > 0;) {
    if (points[point].memory > room) continue;
    std::optional<Schedule> found = coverer.attempt(frontier.schedule(point), room);
    if (!found) continue;
    assign_addresses(*found);
    if (fits(*found)) return {true, std::move(*found)};
  }
  // Running each part whole works at any shape.
  Fit least{false, cover(unstriped(smallest.graph, smallest.target), ranged)};
  for (std::size_t point = 0; point < points.size() && points[point].memory < least.schedule.arena();
       ++point) {
    std::optional<Schedule> other = coverer.attempt(frontier.schedule(point), least.schedule.arena());
    if (other) assign_addresses(*other);
    if (other && other->arena() < least.schedule.arena()) least.schedule = std::move(*other);
  }
  least.fits = fits(least.schedule);
  return least;
}

Schedule at_shape(const Schedule& covering, Graph actual) {
  Schedule result = transferred(covering, std::move(actual));
  BufferUses uses(covering.buffers);
  for (Buffer& buffer : result.buffers) {
    const int index = uses.add(buffer, -1);
    if (index < 0 || covering.buffers[index].bytes < buffer.bytes) {
      const std::string& name = buffer.tensor < 0 ? result.graph->parts[buffer.part].name
                                                  : result.graph->tensors[buffer.tensor].name;
      throw ScheduleError("a buffer for '", name, "' needs ", buffer.bytes, " bytes, but has ",
                          index < 0 ? 0 : covering.buffers[index].bytes);
    }
    buffer.address = covering.buffers[index].address;
  }
  result.arenas = covering.arenas;
  return result;
}

}  // namespace sluice
