#include "tests/run/cases.h"

#include <random>

#include "sluice/cpu.h"
#include "sluice/generic_model.h"
#include "tests/support/random_graph.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

Contents contents_of(Array array) {
  const auto owner = std::make_shared<const Array>(std::move(array));
  return {owner->bytes, owner};
}

/// The same real range in another type.
void retype(Tensor& tensor, DataType type) {
  tensor.type = type;
  if (type == DataType::uint8) tensor.quantization.zero_points[0] += 128;
  if (type == DataType::int16) tensor.quantization = {{tensor.quantization.scales[0] / 256}, {0}};
  if (type == DataType::float32) tensor.quantization = {};
  if (tensor.role == Role::constant) tensor.contents = contents_of(random_array(type, tensor.shape, 1));
}

}  // namespace

Graph random_case(int seed, DataType type) {
  // A few are wide enough to fill the kernels' chunks and vectors.
  Graph graph = random_graph(seed, {.parts = 1 + seed % 7, .max_channels = seed % 11 == 0 ? 80 : 6});
  graph.tensors[graph.inputs[0]].external = seed % 3 == 0;
  graph.tensors[graph.outputs.back()].external = seed % 5 == 0;
  if (type == DataType::int8) return graph;
  retype(graph.tensors[graph.inputs[0]], type);
  for (Part& part : graph.parts) {
    for (const TensorId id : part.outputs) retype(graph.tensors[id], type);
    for (const TensorId id : part.inputs) {
      const bool weighted = part.op.kind <= Op::fully_connected;
      if (!weighted && graph.tensors[id].role == Role::constant) retype(graph.tensors[id], type);
    }
    describe(graph, part);
  }
  return graph;
}

Target random_target(int seed) {
  if (seed % 9 == 8) return cpu({});
  Target target = three_memories();
  if (seed % 13 != 1) target.spill_region.reset();
  target.alignment = seed / 4 % 2 == 0 ? 1 : 16;
  target.buffer_channels = seed / 8 % 4 == 3 ? 4 : 1;
  target.capabilities.prefetch = seed / 32 % 2 == 0;
  target.cost_model = std::make_shared<GenericModel>(Throughput{.macs_per_cycle = 8});
  return target;
}

Array random_array(DataType type, const Shape& shape, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  if (type == DataType::float32) {
    std::vector<float> reals(volume(shape));
    for (float& real : reals) real = static_cast<float>(random() % 2001) / 500 - 2;
    return array_of(type, shape, reals);
  }
  Array array{type, shape, std::vector<std::byte>(volume(shape) * element_bytes(type))};
  for (std::byte& byte : array.bytes) byte = static_cast<std::byte>(random());
  return array;
}

std::vector<Array> random_inputs(const Graph& graph, std::uint64_t seed) {
  std::vector<Array> inputs;
  for (const TensorId id : graph.inputs) {
    inputs.push_back(random_array(graph.tensors[id].type, source_shape(graph.tensors[id]), seed + id));
  }
  return inputs;
}

Graph with_weights(Graph graph) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    Tensor& tensor = graph.tensors[id];
    if (tensor.role != Role::constant || !tensor.contents.bytes.empty()) continue;
    Array values = random_array(tensor.type, tensor.shape, id);
    if (tensor.type == DataType::int32) std::ranges::fill(values.bytes, std::byte{});
    if (tensor.type == DataType::int8) tensor.quantization = {{1.0F / 400}, {0}};
    tensor.contents = contents_of(std::move(values));
  }
  return graph;
}

Schedule plain_schedule(Graph graph, Target target) {
  return unstriped(std::make_shared<Graph>(std::move(graph)), std::make_shared<Target>(std::move(target)));
}

}  // namespace sluice::testing
