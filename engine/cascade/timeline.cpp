#include "engine/cascade/timeline.h"

namespace sluice::detail {

Timeline::Timeline(const Graph& graph, std::vector<PartId> order)
    : graph_(&graph), order_(std::move(order)), lives_(graph.tensors.size()) {
  for (const TensorId id : graph.inputs) lives_[id].last = 0;
  for (int position = 0; position < size(); ++position) {
    for (const TensorId id : part(position).inputs) lives_[id].last = position;
    for (const TensorId id : part(position).outputs) lives_[id] = {position, position};
  }
  for (const TensorId id : graph.outputs) lives_[id].last = size();
  for (TensorId id = 0; id < lives_.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    if (tensor.role == Role::state || (tensor.role == Role::constant && used(id))) lives_[id] = {-1, size()};
    if (tensor.kept && used(id)) lives_[id].last = size();
  }
}

}  // namespace sluice::detail
