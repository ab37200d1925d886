#include "sluice/graph.h"

namespace sluice {

Shape Graph::space(const Part& part) const {
  Shape shape = part.outputs.empty() ? Shape{} : tensors[part.outputs[0]].shape;
  if (part.reduction) shape.push_back(part.reduction->extent);
  return shape;
}

Box Graph::needed(const Part& part, int input, const Box& made) const {
  const Shape& shape = tensors[part.inputs[input]].shape;
  return part.stripeable() ? propagate(part.propagators[input], made, shape) : whole_box(shape);
}

Uses::Uses(const Graph& graph) : producer(graph.tensors.size(), none), consumers(graph.tensors.size()) {
  for (PartId id = 0; id < graph.parts.size(); ++id) {
    for (const TensorId tensor : graph.parts[id].outputs) producer[tensor] = id;
    for (const TensorId tensor : graph.parts[id].inputs) {
      if (consumers[tensor].empty() || consumers[tensor].back() != id) consumers[tensor].push_back(id);
    }
  }
}

}  // namespace sluice
