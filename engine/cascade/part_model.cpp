#include "engine/cascade/part_model.h"

#include "engine/cascade/geometry.h"

namespace sluice::detail {
namespace {

PartModel::Input describe_input(const PartModel& model, int number) {
  const Tensor& tensor = model.graph.tensors[model.part.inputs[number]];
  const bool constant = tensor.role == Role::constant;
  const double compression = constant ? model.cost->compression(number) : 1;
  PartModel::Input input{
      &tensor, element_bytes(tensor.type) * (constant ? tensor.compression * compression : 1),
      storage_granule(tensor, model.target), BufferSize(tensor, model.target, compression), tensor.shape};
  input.tied.resize(tensor.shape.size());
  for (int axis = 0; model.part.stripeable() && axis < tensor.shape.size(); ++axis) {
    const AxisMap& map = model.part.propagators[number][axis];
    if (map.axis == AxisMap::whole) continue;
    input.reach[axis] = map({0, model.space[map.axis]}).clipped(tensor.shape[axis]).size();
    input.tied[axis] = 1U << map.axis;
  }
  input.whole_bytes = static_cast<double>(volume(tensor.shape)) * input.element_bytes;
  input.whole_buffer = input.size(volume(rounded(tensor.shape, input.granule)));
  return input;
}

}  // namespace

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
  inputs.reserve(part.inputs.size());
  for (int i = 0; i < part.inputs.size(); ++i) inputs.push_back(describe_input(*this, i));
  for (const TensorId id : part.outputs) {
    output_bytes.push_back(static_cast<double>(plain_bytes(graph.tensors[id])));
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
