#include "sluice/partitioning.h"

namespace sluice {

Subgraphs::Subgraphs(const Graph& graph) : graph_(graph), uses_(graph), wanted_(graph.tensors.size()) {
  for (TensorId id = 0; id < wanted_.size(); ++id) wanted_[id] = graph.tensors[id].kept;
  for (const TensorId id : graph.outputs) wanted_[id] = true;
}

Subgraph Subgraphs::operator()(std::span<const PartId> parts, const Target& target) const {
  Subgraph cut{{.name = graph_.name}};
  std::vector<TensorId>& ids = cut.tensors;
  cut.graph.parts.reserve(parts.size());
  for (const PartId id : parts) {
    const Part& part = cut.graph.parts.emplace_back(graph_.parts[id]);
    ids.insert(ids.end(), part.inputs.begin(), part.inputs.end());
    ids.insert(ids.end(), part.outputs.begin(), part.outputs.end());
  }
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (Part& part : cut.graph.parts) {
    for (auto* operands : {&part.inputs, &part.outputs}) {
      for (TensorId& id : *operands)
        id = static_cast<TensorId>(std::ranges::lower_bound(ids, id) - ids.begin());
    }
  }

  const auto inside = [&](PartId id) { return has_part(parts, id); };
  cut.graph.tensors.reserve(ids.size());
  for (TensorId local = 0; local < ids.size(); ++local) {
    const TensorId id = ids[local];
    Tensor& tensor = cut.graph.tensors.emplace_back(graph_.tensors[id]);
    tensor.source_axes.clear();
    std::erase_if(tensor.homes, [&](const std::string& home) {
      return std::ranges::count(target.regions, home, &Region::name) == 0;
    });
    if (tensor.role != Role::activation) continue;
    if (!inside(uses_.producer[id])) {
      tensor.kept = false;  // The host has it.
      cut.graph.inputs.push_back(local);
    } else if (wanted_[id] || !std::ranges::all_of(uses_.consumers[id], inside)) {
      cut.graph.outputs.push_back(local);
    }
  }
  return cut;
}

}  // namespace sluice
