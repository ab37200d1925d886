#include <set>

#include "sluice/partitioning.h"

namespace sluice {

Subgraphs::Subgraphs(const Graph& graph) : graph_(graph), uses_(graph), wanted_(graph.tensors.size()) {
  for (TensorId id = 0; id < wanted_.size(); ++id) wanted_[id] = graph.tensors[id].kept;
  for (const TensorId id : graph.outputs) wanted_[id] = true;
}

/// A reader outside the set is surely done only if the set waits for it.
bool Subgraphs::needed_later(TensorId input, std::span<const PartId> parts) const {
  constexpr int max_visits = 256;  // Beyond them it assumes the worst, so that the time stays bounded.
  int visits = 0;
  const auto awaited = [&](PartId reader) {
    std::set<PartId> reached{reader};
    // What is inserted lies ahead, so the walk comes to it.
    for (auto at = reached.begin(); at != reached.end() && *at <= parts.back() && ++visits < max_visits;
         ++at) {
      for (const TensorId id : graph_.parts[*at].outputs) {
        for (const PartId to : uses_.consumers[id]) {
          if (has_part(parts, to)) return true;
          reached.insert(to);
        }
      }
    }
    return false;
  };
  return wanted_[input] || std::ranges::any_of(uses_.consumers[input], [&](PartId reader) {
           return !has_part(parts, reader) && !awaited(reader);
         });
}

Subgraph Subgraphs::operator()(std::span<const PartId> parts, const Backend& backend) const {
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
      return std::ranges::count(backend.target.regions, home, &Region::name) == 0;
    });
    if (tensor.role != Role::activation) continue;
    if (!inside(uses_.producer[id])) {
      tensor.kept = backend.link.bandwidth == 0 && !tensor.external && needed_later(id, parts);
      cut.graph.inputs.push_back(local);
    } else if (wanted_[id] || !std::ranges::all_of(uses_.consumers[id], inside)) {
      cut.graph.outputs.push_back(local);
    }
  }
  return cut;
}

}  // namespace sluice
