#include "sluice/run_partitions.h"

#include "sluice/error.h"

namespace sluice {

PartitionedExecutor::PartitionedExecutor(const Partitioning& partitioning) : graph_(partitioning.graph) {
  for (const Partition& partition : partitioning.partitions) {
    members_.push_back({partition.schedule.graph, partition.tensors, Executor(partition.schedule)});
  }
}

std::vector<Array> PartitionedExecutor::run(std::span<const Array> inputs) {
  check_inputs(*graph_, inputs);
  for (int i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = graph_->tensors[graph_->inputs[i]];
    values_[graph_->inputs[i]] = {tensor.type, tensor.shape, from_source_order(tensor, inputs[i].bytes)};
  }
  for (Member& member : members_) run(member);
  std::vector<Array> outputs;
  for (const TensorId id : graph_->outputs) outputs.push_back(read(id));
  return outputs;
}

void PartitionedExecutor::run(Member& member) {
  const Graph& graph = *member.graph;
  std::vector<Array> inputs;
  for (const TensorId id : graph.inputs) inputs.push_back(values_.at(member.tensors[id]));
  std::vector<TensorId> states;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].role != Role::state) continue;
    states.push_back(id);
    if (const auto value = values_.find(member.tensors[id]); value != values_.end()) {
      member.executor.write(id, value->second);
    }
  }
  std::vector<Array> outputs = member.executor.run(inputs);
  for (int i = 0; i < outputs.size(); ++i) values_[member.tensors[graph.outputs[i]]] = std::move(outputs[i]);
  for (const TensorId id : states) values_[member.tensors[id]] = member.executor.read(id);
}

Array PartitionedExecutor::read(TensorId id) const {
  if (id < 0 || id >= graph_->tensors.size()) throw InputError("there is no tensor ", id);
  const Tensor& tensor = graph_->tensors[id];
  const auto value = values_.find(id);
  const std::span<const std::byte> bytes =
      value == values_.end() ? tensor.contents.bytes : value->second.bytes;
  if (std::ssize(bytes) != plain_bytes(tensor)) {
    throw InputError("no run has left a value in tensor '", tensor.name, "'");
  }
  return {tensor.type, source_shape(tensor), to_source_order(tensor, bytes)};
}

}  // namespace sluice
