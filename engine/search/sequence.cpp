#include "engine/search/sequence.h"

#include <numeric>

namespace sluice::detail {

Sequence::Sequence(const Problem& problem, std::vector<PartId> order)
    : problem(problem),
      timeline(problem.graph, std::move(order)),
      reuse(timeline, problem.target),
      live(size() + 2),
      spillable(size() + 2) {
  for (TensorId id = 0; id < problem.tensors.size(); ++id) {
    const TensorFacts& facts = problem.tensors[id];
    if (!timeline.used(id) || !facts.can_be_fast()) continue;
    std::vector<Bytes>& changes = facts.placement == Placement::fast ? live : spillable;
    changes[timeline.birth(id) + 1] += facts.bytes;
    changes[timeline.death(id) + 1] -= facts.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  std::partial_sum(spillable.begin(), spillable.end(), spillable.begin());

  floor = std::max(live[0], live[size()]);
  for (int position = 0; position < size(); ++position) {
    const Part& part = timeline.part(position);
    if (!cascadable(problem.graph, part)) {
      const Bytes outputs = part.sharing == Sharing::none ? output_bytes(position, true) : 0;
      floor = std::max(floor, live[position] + outputs + part.scratch);
    }
  }

  operands.resize(size());
  for (int position = 0; position < size(); ++position) {
    const Part& part = timeline.part(position);
    if (!cascadable(problem.graph, part)) continue;
    const Shape& shape = problem.graph.tensors[part.outputs[0]].shape;
    const int axis = row_axis(shape);
    operands[position].row = problem.tensors[part.outputs[0]].bytes / (axis < 0 ? 1 : shape[axis]);
    for (const TensorId id : part.inputs) {
      const TensorFacts& facts = problem.tensors[id];
      if (!facts.can_be_fast()) continue;
      operands[position].largest_input = std::max(operands[position].largest_input, facts.bytes);
    }
  }
}

int Sequence::shared_with(const Sequence& other) const {
  const auto same = [&](int position) {
    return timeline.id(position) == other.timeline.id(position) &&
           std::ranges::all_of(timeline.part(position).outputs,
                               [&](TensorId id) { return reuse.packed(id) == other.reuse.packed(id); });
  };
  int position = 0;
  while (position < size() && other.floor <= floor && same(position)) ++position;
  return position;
}

Bytes Sequence::output_bytes(int position, bool spilled) const {
  Bytes bytes = 0;
  for (const TensorId id : timeline.part(position).outputs) {
    const TensorFacts& facts = problem.tensors[id];
    const bool fast =
        facts.placement == Placement::fast || (facts.placement == Placement::spillable && !spilled);
    if (fast && timeline.birth(id) == position) bytes += facts.bytes;
  }
  return bytes;
}

}  // namespace sluice::detail
