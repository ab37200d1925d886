#include "engine/cascade/part_model.h"

#include "engine/cascade/geometry.h"
#include "sluice/storage.h"

namespace sluice::detail {

PartModel::PartModel(const Graph& graph, PartId id, const Target& target)
    : graph(graph),
      target(target),
      part(graph.parts[id]),
      cost(part_cost(graph, part, target)),
      space(graph.space(part)) {
  quantum = cost->quantum();
  quantum.resize(space.size(), 1);
  for (std::int64_t& size : quantum) size = std::clamp<std::int64_t>(size, 1, max_extent);
  output_rank = static_cast<int>(space.size()) - (part.reduction ? 1 : 0);
  scratch = round_up(part.scratch + cost->scratch(), target.alignment);
  if (cascadable(graph, part)) {
    const int rank = target.capabilities.streamed_reductions ? static_cast<int>(space.size()) : output_rank;
    for (int axis = 0; axis < rank; ++axis)
      divisible_axes |= static_cast<unsigned>(passes(part, axis)) << axis;
  }
  for (int i = 0; i < part.inputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[part.inputs[i]];
    const bool constant = tensor.role == Role::constant;
    const double compression = constant ? cost->compression(i) : 1;
    inputs.push_back({&tensor, compression,
                      element_bytes(tensor.type) * (constant ? tensor.compression * compression : 1),
                      storage_granule(tensor, target)});
  }
}

Tiling PartModel::band(const Tiling& asked) const {
  return asked.moves() && divisible(asked.axis) ? covering(asked, space[asked.axis]) : unmoved(asked);
}

bool cascadable(const Graph& graph, const Part& part) {
  if (!part.stripeable()) return false;
  const Tensor& output = graph.tensors[part.outputs[0]];
  return output.role == Role::activation && volume(output.shape) > 0;
}

bool passes(const Part& part, int axis) {
  return std::find(part.whole_axes.begin(), part.whole_axes.end(), axis) == part.whole_axes.end();
}

}  // namespace sluice::detail
