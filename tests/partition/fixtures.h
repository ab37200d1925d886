#pragma once

#include <random>

#include "sluice/generic_model.h"
#include "sluice/partition.h"
#include "sluice/run_partitions.h"

namespace sluice::testing {

inline Backend core_backend(std::string name, int core = 55, int devices = 1) {
  return {std::move(name), cortex_m(core), devices};
}

/// Gives small random values to constants that have none, and draws the inputs.
inline std::vector<Array> fill_at_random(Graph& graph) {
  std::mt19937 random(1);
  const auto draw = [&](const Tensor& tensor) {
    std::vector<std::byte> bytes(plain_bytes(tensor));
    // Wider types are indices and biases.
    const int step = element_bytes(tensor.type);
    for (std::size_t i = 0; i < bytes.size(); i += step)
      bytes[i] = static_cast<std::byte>(random() % (step > 1 ? 8 : 256));
    return bytes;
  };
  for (Tensor& tensor : graph.tensors) {
    if (tensor.role != Role::constant || !tensor.contents.bytes.empty()) continue;
    const auto bytes = std::make_shared<std::vector<std::byte>>(draw(tensor));
    tensor.contents = {*bytes, bytes};
  }
  std::vector<Array> inputs;
  for (const TensorId id : graph.inputs) {
    inputs.push_back({graph.tensors[id].type, graph.tensors[id].shape, draw(graph.tensors[id])});
  }
  return inputs;
}

}  // namespace sluice::testing
