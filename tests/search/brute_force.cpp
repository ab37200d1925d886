#include "tests/search/brute_force.h"

#include <set>

#include "sluice/assemble.h"
#include "sluice/error.h"
#include "sluice/loop_nest.h"
#include "sluice/order.h"
#include "sluice/storage.h"

namespace sluice::testing {
namespace {

using Points = std::vector<Point>;

Points best_of(Points points) {
  std::ranges::sort(points, {}, [](const Point& point) { return std::pair(point.memory, point.cycles); });
  Points best;
  for (const Point& point : points) {
    if (best.empty() || point.cycles < best.back().cycles) best.push_back(point);
  }
  return best;
}

/// Every plan of one order, with one set of tensors spilled.
class Enumeration {
 public:
  Enumeration(Schedule whole, const SearchSpace& space, std::int64_t& allowed)
      : whole_(std::move(whole)),
        graph_(*whole_.graph),
        target_(*whole_.target),
        space_(space),
        allowed_(allowed),
        birth_(graph_.tensors.size(), -1),
        death_(birth_) {
    for (const TensorId id : graph_.inputs) death_[id] = 0;
    for (int position = 0; position < size(); ++position) {
      for (const TensorId id : part(position).inputs) death_[id] = position;
      for (const TensorId id : part(position).outputs) birth_[id] = death_[id] = position;
    }
    for (const TensorId id : graph_.outputs) death_[id] = size();
  }

  Points frontier() {
    std::vector<Points> before(size() + 1);
    before[0] = {{}};
    for (int last = 0; last < size(); ++last) {
      for (int first = std::max(last + 1 - space_.max_cascade, 0); first <= last; ++first) {
        for (const Point& plan : best_of(costs(first, last))) {
          for (const Point& earlier : before[first]) {
            before[last + 1].push_back({std::max(earlier.memory, plan.memory), earlier.cycles + plan.cycles});
          }
        }
      }
      before[last + 1] = best_of(before[last + 1]);
    }
    return before.back();
  }

 private:
  int size() const { return static_cast<int>(whole_.plans.size()); }
  const Part& part(int position) const { return graph_.parts[whole_.plans[position].stages[0].part]; }
  Bytes bytes(TensorId id) const { return whole_bytes(graph_.tensors[id], target_); }
  bool alive(TensorId id, int cut) const { return birth_[id] < cut && death_[id] >= cut; }
  bool can_be_fast(TensorId id) const {
    return homes(graph_.tensors[id], target_).usual == target_.fast_region;
  }
  bool fast(TensorId id) const { return can_be_fast(id) && std::ranges::count(whole_.spilled, id) == 0; }

  /// What the parts from `cut` to `last` wait for.
  std::set<TensorId> open(int cut, int last) const {
    std::set<TensorId> found;
    for (int position = cut; position <= last; ++position) {
      for (const TensorId id : part(position).inputs) {
        if (birth_[id] >= 0 && birth_[id] < cut) found.insert(id);
      }
    }
    return found;
  }

  std::set<std::int64_t> sizes(int position, int axis) const {
    const std::int64_t extent = graph_.space(part(position))[axis];
    Shape quanta = part_cost(graph_, part(position), target_)->quantum();
    quanta.resize(max_rank + 1, 1);
    const std::int64_t quantum = quanta[axis];
    std::set<std::int64_t> found{extent, 1};
    for (const int count : {1, 2, 4}) found.insert(std::min(count * quantum, extent));
    for (int pieces = 2; pieces < 1 << (space_.stripe_factors - 1); pieces *= 2) {
      found.insert(std::min(round_up(ceil_div(extent, pieces), quantum), extent));
    }
    return found;
  }

  /// Replaces each plan by the variants that `vary` adds.
  void branch(std::vector<Plan>& plans, const auto& vary) {
    std::vector<Plan> variants;
    for (Plan& plan : plans) vary(plan, [&] { variants.push_back(plan); });
    if (std::ssize(variants) > allowed_) {
      allowed_ = -1;
      variants.clear();
    }
    plans = std::move(variants);
  }

  void vary_stripe(std::vector<Plan>& plans, int last) {
    const Shape whole = graph_.space(part(last));
    for (int axis = 0; axis < whole.size() && part(last).stripeable(); ++axis) {
      const auto choices = sizes(last, axis);
      branch(plans, [&](Plan& plan, auto add) {
        int striped = 0;
        for (int before = 0; before < axis; ++before) striped += plan.stripe[before] < whole[before];
        for (const std::int64_t size : choices) {
          plan.stripe[axis] = size;
          if (size == whole[axis] || striped < space_.max_axes) add();
        }
      });
    }
  }

  void vary_making(std::vector<Plan>& plans, int first, int position, int last) {
    std::set<std::int64_t> rows{0};
    if (open(position + 1, last).size() == 1 &&
        target_.capabilities.rolling_buffers + (death_[part(position).outputs[0]] > last) > 0) {
      for (int axis = 0; axis < graph_.tensors[part(position).outputs[0]].shape.size(); ++axis)
        rows.merge(sizes(position, axis));
    }
    branch(plans, [&](Plan& plan, auto add) {
      Stage& stage = plan.stages[position - first];
      for (const std::int64_t count : rows) {
        stage.rows = count;
        add();
      }
      stage.rows = 0;
      stage.making = Making::recompute;
      if (death_[part(position).outputs[0]] <= last) add();
    });
  }

  void vary_access(std::vector<Plan>& plans, int first, int position) {
    for (int input = 0; input < part(position).inputs.size(); ++input) {
      const TensorId id = part(position).inputs[input];
      const bool external = graph_.tensors[id].external;
      if (birth_[id] >= first || fast(id) || !(external || target_.capabilities.copies)) continue;
      branch(plans, [&](Plan& plan, auto add) {
        for (const Access access : {Access::in_place, Access::copy_whole, Access::copy_slices}) {
          plan.stages[position - first].access[input] = access;
          add();
        }
      });
    }
  }

  void vary_reuse(std::vector<Plan>& plans, int first, int last) {
    branch(plans, [&](Plan& plan, auto add) {
      add();
      plan.reuse = Reuse::view;
      if (first == last && part(last).sharing == Sharing::view) add();
      for (plan.reused = 0; plan.reused < graph_.tensors.size(); ++plan.reused) {
        if (!alive(plan.reused, first) || death_[plan.reused] > last || !fast(plan.reused)) continue;
        plan.reuse = Reuse::in_place;
        if (first == last) add();
        plan.reuse = Reuse::overwrite;
        if (target_.capabilities.overwrite) add();
      }
    });
  }

  bool possible(int first, int last) const {
    for (int cut = first + 1; cut <= last; ++cut) {
      const auto waiting = open(cut, last);
      if (waiting.size() > space_.max_open || !part(cut).stripeable() || !part(cut - 1).stripeable() ||
          !waiting.contains(part(cut - 1).outputs[0])) {
        return false;
      }
    }
    int spilled = 0;
    Bytes held = 0;
    for (const TensorId id : whole_.spilled) {
      if (!alive(id, first) && birth_[id] != last) continue;
      ++spilled;
      held += bytes(id);
    }
    return spilled == 0 ||
           (spilled <= space_.max_spilled && held <= target_.regions[*target_.spill_region].size);
  }

  Points costs(int first, int last) {
    if (!possible(first, last)) return {};
    std::vector<Plan> plans{{.stripe = graph_.space(part(last))}};
    for (int position = first; position <= last; ++position) {
      plans[0].stages.push_back({.part = whole_.plans[position].stages[0].part,
                                 .access = std::vector(part(position).inputs.size(), Access::in_place)});
    }
    vary_stripe(plans, last);
    for (int position = first; position < last; ++position) vary_making(plans, first, position, last);
    for (int position = first; position <= last; ++position) vary_access(plans, first, position);
    vary_reuse(plans, first, last);
    allowed_ -= std::ssize(plans);

    Schedule schedule = whole_;
    schedule.plans.erase(schedule.plans.begin() + first, schedule.plans.begin() + last);
    Points points;
    for (Plan& plan : plans) {
      schedule.plans[first] = std::move(plan);
      try {
        derive(schedule);
      } catch (const ScheduleError&) {
        continue;
      }
      const Point cost{schedule.plans[first].memory, schedule.plans[first].cycles};
      const auto beats = [&](const Point& known) {
        return known.memory <= cost.memory && known.cycles <= cost.cycles;
      };
      if (std::ranges::none_of(points, beats) && in_space(schedule, first, last)) points.push_back(cost);
    }
    return points;
  }

  bool in_space(const Schedule& schedule, int first, int last) const {
    const LoopNest nest = loop_nests(schedule)[first];
    std::vector<StageNest> stages = nest.prologue;
    for (const Clock& clock : nest.clocks)
      stages.insert(stages.end(), clock.stages.begin(), clock.stages.end());
    for (const StageNest& stage : stages) {
      const auto& chosen = schedule.plans[first].stages;
      const auto index = std::ranges::find(chosen, stage.part, &Stage::part) - chosen.begin();
      const int position = first + static_cast<int>(index);
      if (chosen[index].rows > 0 && stage.roll.moves() &&
          !sizes(position, stage.roll.axis).contains(chosen[index].rows)) {
        return false;
      }
      if (space_.max_recompute > 0 && repeats(stage) > space_.max_recompute) return false;
      if (position > first && !may_cross(schedule, nest, first, position, last)) return false;
    }
    return true;
  }

  double repeats(const StageNest& stage) const {
    const Shape space = graph_.space(graph_.parts[stage.part]);
    const auto along = [&](const Tiling& tiling) {
      if (!tiling.moves()) return static_cast<double>(tiling.ticks.size());
      std::int64_t made = 0;
      for (auto tick = tiling.ticks.begin; tick < tiling.ticks.end; ++tick)
        made += tiling.at(tick).clipped(space[tiling.axis]).size();
      return static_cast<double>(made) / static_cast<double>(space[tiling.axis]);
    };
    double product = 1;
    for (const Tiling& band : stage.bands) product *= along(band);
    return product * along(stage.roll);
  }

  /// Whether no plan with these loops could need less by starting before the cut.
  bool waist(const Plan& plan, const LoopNest& nest, int cut, int last) const {
    const auto live = [&](int at) {
      Bytes sum = 0;
      for (TensorId id = 0; id < birth_.size(); ++id) sum += alive(id, at) && can_be_fast(id) ? bytes(id) : 0;
      return sum;
    };
    const auto row_axis = [&](int position) {
      const Shape& shape = graph_.tensors[part(position).outputs[0]].shape;
      return std::ranges::find_if(shape, [](std::int64_t extent) { return extent > 1; }) - shape.begin();
    };
    const Shape whole = graph_.space(part(last));
    std::vector<int> striped;
    for (int axis = 0; axis < whole.size(); ++axis) {
      if (plan.stripe[axis] < whole[axis]) striped.push_back(axis);
    }
    double width = 1;
    for (int band = 0; band < nest.bands.size(); ++band) {
      width *= static_cast<double>(plan.stripe[striped[band]]) / static_cast<double>(whole[striped[band]]);
    }
    const TensorId output = part(last).outputs[0];
    const bool overwrites = nest.bands.empty()
                                ? plan.reuse == Reuse::overwrite
                                : target_.capabilities.overwrite && striped[0] == row_axis(last) &&
                                      (fast(output) || !can_be_fast(output));
    bool narrowest = true;
    for (int later = cut + 1; later <= last + 1; ++later) narrowest &= live(later) > live(cut);
    const auto saving = [&](const std::vector<TensorId>& inputs) {
      const auto holds_output = [&](TensorId id) { return can_be_fast(id) && bytes(id) >= bytes(output); };
      return overwrites && narrowest && can_be_fast(output) && std::ranges::any_of(inputs, holds_output)
                 ? bytes(output)
                 : 0;
    };
    Bytes rows = 0;
    for (int start = cut - 1; start > last - space_.max_cascade && start >= 0 && part(start).stripeable();
         --start) {
      const Shape& shape = graph_.tensors[part(start).outputs[0]].shape;
      rows += bytes(part(start).outputs[0]) / (row_axis(start) == shape.size() ? 1 : shape[row_axis(start)]);
      const Bytes gain = live(cut) - live(start) +
                         std::max<Bytes>(saving(part(start).inputs) - saving(part(cut - 1).outputs), 0);
      if (static_cast<double>(gain) / static_cast<double>(rows) > std::max(width, 1.0 / 16)) return false;
      narrowest &= live(start) > live(cut);
    }
    return true;
  }

  bool may_cross(const Schedule& schedule, const LoopNest& nest, int first, int cut, int last) const {
    const TensorId crossing = part(cut - 1).outputs[0];
    if (space_.through_waists || open(cut, last).size() > 1 || !can_be_fast(crossing) ||
        !waist(schedule.plans[first], nest, cut, last)) {
      return true;
    }
    const Plan& plan = schedule.plans[first];
    Bytes held = 0;
    for (const Buffer& buffer : schedule.buffers) {
      if (buffer.first_plan != first || buffer.region != target_.fast_region) continue;
      const auto stage = std::ranges::find(plan.stages, buffer.part, &Stage::part);
      if ((buffer.part < 0 ? birth_[buffer.tensor] : first + (stage - plan.stages.begin())) < cut) continue;
      if (buffer.kind != BufferKind::staging || !nest.write_back) {
        held += buffer.bytes;
      } else if (nest.bands.empty()) {
        Shape stripe = buffer.shape;
        stripe[nest.write_back->axis] -= nest.write_back->delay;
        held += buffer_bytes(graph_.tensors[buffer.tensor], volume(stripe), target_);
      }
    }
    return held < bytes(crossing);
  }

  Schedule whole_;  ///< Each part alone.
  const Graph& graph_;
  const Target& target_;
  const SearchSpace& space_;
  std::int64_t& allowed_;
  std::vector<int> birth_;
  std::vector<int> death_;
};

}  // namespace

std::optional<std::vector<Point>> brute_force(const Graph& graph, const Target& target,
                                              const SearchSpace& space, std::int64_t most_plans) {
  // The outputs of a part spill together.
  std::vector<std::vector<TensorId>> units;
  for (const TensorId id : graph.inputs) units.push_back({id});
  for (const Part& part : graph.parts) units.push_back(part.outputs);
  for (auto& unit : units)
    std::erase_if(unit, [&](TensorId id) { return !homes(graph.tensors[id], target).spill; });
  std::erase(units, std::vector<TensorId>{});

  Points points;
  for (const Order& order : candidate_orders(graph, target)) {
    Schedule whole = unstriped(std::make_shared<Graph>(graph), std::make_shared<Target>(target), order);
    for (unsigned chosen = 0; chosen < 1U << units.size(); ++chosen) {
      whole.spilled.clear();
      for (std::size_t i = 0; i < units.size(); ++i) {
        if ((chosen >> i & 1) != 0)
          whole.spilled.insert(whole.spilled.end(), units[i].begin(), units[i].end());
      }
      std::ranges::sort(whole.spilled);
      std::ranges::copy(Enumeration(whole, space, most_plans).frontier(), std::back_inserter(points));
      if (most_plans < 0) return std::nullopt;
    }
  }
  return best_of(points);
}

}  // namespace sluice::testing
