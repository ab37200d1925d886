#include "engine/search/closed_plans.h"

#include <tuple>

namespace sluice::detail {

bool earlier(Link a, Link b, const std::vector<Link>& links) {
  for (;; a = links[a.rest], b = links[b.rest]) {
    // As unsigned, in step comes first and recompute last.
    const auto choice = [](const Link& link) {
      return std::tuple(static_cast<std::uint32_t>(link.rows), link.accesses);
    };
    if (choice(a) != choice(b) || a.rest == b.rest) return choice(a) < choice(b);
  }
}

Plan EndPlans::spell(const Sequence& sequence, const ClosedGroup& group, const ClosedPlan& closed) const {
  const Timeline& timeline = sequence.timeline;
  const Target& target = sequence.problem.target;
  Plan plan{.reuse = closed.reuse, .reused = closed.reused, .memory = closed.memory, .cycles = closed.cycles};
  const auto region_of = [&](TensorId id) {
    if (timeline.birth(id) >= group.first) return target.fast_region;
    const Homes choices = homes(timeline.graph().tensors[id], target);
    return std::binary_search(group.spilled_inputs.begin(), group.spilled_inputs.end(), id) ? *choices.spill
                                                                                            : choices.usual;
  };
  int position = group.first;
  for (std::int32_t index = closed.link; index != Link::none; index = links[index].rest, ++position) {
    const Link& link = links[index];
    Stage& stage = plan.stages.emplace_back(Stage{timeline.id(position)});
    const std::vector<TensorId>& inputs = timeline.part(position).inputs;
    for (int i = 0; i < inputs.size(); ++i) {
      stage.access.push_back(copyable(region_of(inputs[i]), target) ? access_to(link.accesses, i)
                                                                    : Access::in_place);
    }
    if (link.rest == Link::none) {
      plan.stripe = stripe_of(link.rows, sequence.part(position).sizes);
    } else if (link.rows == Link::recompute) {
      stage.making = Making::recompute;
    } else {
      stage.rows = link.rows;
    }
  }
  return plan;
}

Bytes EndPlans::bytes_held() const {
  std::size_t bytes = links.size() * sizeof(Link);
  for (const ClosedGroup& group : groups) bytes += sizeof group + group.plans.size() * sizeof(ClosedPlan);
  return static_cast<Bytes>(bytes);
}

}  // namespace sluice::detail
