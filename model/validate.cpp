#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "model/operators/operands.h"
#include "sluice/error.h"
#include "sluice/graph.h"

namespace sluice {
namespace {

using operators::max_factor;

constexpr double max_total_bytes = 0x1p56;

template <class... Pieces>
[[noreturn]] void reject(const Tensor& tensor, const Pieces&... pieces) {
  throw InputError("tensor '", tensor.name, "': ", pieces...);
}

template <class... Pieces>
[[noreturn]] void reject(const Part& part, const Pieces&... pieces) {
  throw InputError("part '", part.name, "': ", pieces...);
}

bool within(std::int64_t value, std::int64_t low, std::int64_t high) { return low <= value && value <= high; }

bool names_each_axis(const PerAxis<int>& axes, const Shape& shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) != 1) return false;
  }
  return axes.size() == shape.size();
}

/// Returns its plain bytes.
double check_tensor(const Tensor& tensor) {
  if (tensor.shape.size() > max_rank) reject(tensor, "more than ", max_rank, " axes");
  double bytes = element_bytes(tensor.type);
  for (const std::int64_t extent : tensor.shape) {
    if (extent < 0) reject(tensor, "the shape ", to_string(tensor.shape), " has a negative extent");
    bytes *= static_cast<double>(std::max<std::int64_t>(extent, 1));
    if (extent > max_extent || bytes > static_cast<double>(max_tensor_bytes)) {
      reject(tensor, "the shape ", to_string(tensor.shape), " overflows the limit of 16 TiB");
    }
  }
  if (!(tensor.compression > 0 && tensor.compression <= 1024)) {
    reject(tensor, "compression must be above 0 and at most 1024");
  }
  if (!tensor.source_axes.empty() && !names_each_axis(tensor.source_axes, tensor.shape)) {
    reject(tensor, "its source axes must name each of its ", tensor.shape.size(), " axes once");
  }
  if (tensor.external && tensor.role != Role::activation) reject(tensor, "only activations can be external");
  return bytes;
}

void check_propagators(const Graph& graph, const Part& part) {
  if (part.propagators.empty()) return;
  if (part.propagators.size() != part.inputs.size()) {
    reject(part, part.propagators.size(), " propagators for ", part.inputs.size(), " inputs");
  }
  const int rank = static_cast<int>(graph.space(part).size());
  for (int i = 0; i < part.inputs.size(); ++i) {
    const Tensor& input = graph.tensors[part.inputs[i]];
    if (part.propagators[i].size() != input.shape.size()) {
      reject(part, "the propagator of '", input.name, "' has ", part.propagators[i].size(),
             " axes, but the tensor has ", input.shape.size());
    }
    for (const AxisMap& map : part.propagators[i]) {
      if (!within(map.axis, AxisMap::whole, rank - 1)) {
        reject(part, "the propagator of '", input.name, "' follows axis ", map.axis, " of ", rank);
      }
      if (!within(map.scale, 1, max_factor) || !within(map.divisor, 1, max_factor) ||
          !within(map.first, -max_extent, max_extent) || !within(map.last, -max_extent, max_extent)) {
        reject(part, "the propagator of '", input.name, "' has a scale, divisor or offset out of range");
      }
    }
  }
  for (const int axis : part.whole_axes) {
    if (!within(axis, 0, rank - 1)) reject(part, "whole axis ", axis, " does not exist");
  }
}

void check_blocks(const Graph& graph, const Part& part) {
  const BlockTable& table = *part.blocks;
  if (table.blocks.empty()) return;
  if (part.inputs.empty() || part.outputs.empty()) reject(part, "blocks need an input and an output");
  const auto check = [&](const Shape& shape, TensorId of, const char* what) {
    const Tensor& tensor = graph.tensors[of];
    if (shape.size() != tensor.shape.size()) reject(part, what, " must have the rank of '", tensor.name, "'");
    for (const std::int64_t extent : shape) {
      if (!within(extent, 1, max_extent)) reject(part, what, " must be positive");
    }
  };
  if (!table.quantum.empty()) check(table.quantum, part.outputs[0], "the quantum");
  if (table.subkernels < 1) reject(part, "subkernels must be positive");
  if (!within(table.weight_input, -1, std::ssize(part.inputs) - 1)) {
    reject(part, "there is no weight input ", table.weight_input);
  }
  for (const Block& block : table.blocks) {
    check(block.output, part.outputs[0], "a block's output shape");
    if (block.compute_cycles < 0 || block.output_cycles < 0) reject(part, "a block has negative cycles");
    for (const std::int64_t extent : block.input) {
      if (!within(extent, 0, max_extent)) reject(part, "a block's input shape is negative or too large");
    }
  }
}

void check_part(const Graph& graph, const Part& part) {
  for (const auto* operands : {&part.inputs, &part.outputs}) {
    for (const TensorId id : *operands) {
      if (!within(id, 0, std::ssize(graph.tensors) - 1)) reject(part, "there is no tensor ", id);
    }
  }
  if (!within(part.scratch, 0, max_tensor_bytes)) reject(part, "scratch is out of range");
  if (!within(part.view_offset, 0, max_tensor_bytes)) reject(part, "the view's offset is out of range");
  if (part.reduction &&
      (!within(part.reduction->extent, 0, max_extent) || !within(part.reduction->accumulator_bytes, 1, 16))) {
    reject(part, "the reduction is out of range");
  }
  check_propagators(graph, part);
  if (part.blocks) check_blocks(graph, part);
}

void check_dataflow(const Graph& graph) {
  std::vector<bool> ready(graph.tensors.size());
  std::vector<bool> at_edge(graph.tensors.size());
  for (const TensorId id : graph.inputs) ready[id] = at_edge[id] = true;
  const auto available = [&](TensorId id) { return ready[id] || graph.tensors[id].role != Role::activation; };
  for (const Part& part : graph.parts) {
    for (const TensorId id : part.inputs) {
      if (available(id)) continue;
      const std::string& name = graph.tensors[id].name;
      const Uses uses(graph);
      if (uses.producer[id] == Uses::none) reject(part, "nothing makes its input '", name, "'");
      reject(part, "it reads '", name, "' before '", graph.parts[uses.producer[id]].name,
             "' makes it: the graph has a cycle or is out of order");
    }
    for (const TensorId id : part.outputs) {
      const Tensor& tensor = graph.tensors[id];
      if (tensor.role == Role::constant) reject(part, "it writes the constant '", tensor.name, "'");
      if (ready[id]) reject(part, "its output '", tensor.name, "' already has a value");
      ready[id] = tensor.role == Role::activation;
    }
  }
  for (const TensorId id : graph.outputs) {
    if (!available(id)) reject(graph.tensors[id], "nothing makes this graph output");
    at_edge[id] = true;
  }
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].external && !at_edge[id]) {
      reject(graph.tensors[id], "only graph inputs and outputs can be external");
    }
  }
}

}  // namespace

void validate(const Graph& graph) {
  if (graph.parts.size() > max_parts) throw InputError("the graph has more than ", max_parts, " parts");
  double bytes = 0;
  for (const Tensor& tensor : graph.tensors)
    bytes += check_tensor(tensor) * std::max(tensor.compression, 1.0);
  if (bytes > max_total_bytes) throw InputError("the graph's tensors overflow the limit of 64 PiB in all");
  for (const auto* edge : {&graph.inputs, &graph.outputs}) {
    for (const TensorId id : *edge) {
      if (!within(id, 0, std::ssize(graph.tensors) - 1)) {
        throw InputError("the graph's inputs or outputs name tensor ", id, ", which does not exist");
      }
    }
  }
  for (const Part& part : graph.parts) check_part(graph, part);
  check_dataflow(graph);
}

}  // namespace sluice
