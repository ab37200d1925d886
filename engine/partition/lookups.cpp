#include "sluice/lookups.h"

#include <boost/pending/disjoint_sets.hpp>

#include "engine/partition/names.h"

namespace sluice {
namespace {

constexpr int ungrouped = -1;

bool is_called(const Operator& op, std::initializer_list<std::string_view> pieces) {
  if (op.kind != Op::opaque) return false;
  const std::string name = partitioner::folded(op.name);
  return std::any_of(pieces.begin(), pieces.end(), [&](auto piece) { return name.find(piece) != name.npos; });
}

bool is_index(const Tensor& tensor) {
  return tensor.type == DataType::int32 || tensor.type == DataType::int64 || tensor.type == DataType::uint32;
}

bool follows_lookups(const Graph& graph, const Part& part, const Neighbours& neighbours) {
  switch (part.op.kind) {
    case Op::clamp:
    case Op::convert:
    case Op::sum:
    case Op::mean:
      return true;
    case Op::tanh:
      return neighbours.tanh;
    case Op::normalize:
      return neighbours.layer_norm;
    case Op::concat:
      return neighbours.concat;
    default:
      if (neighbours.layer_norm && is_called(part.op, {"layernorm"})) return true;
      if (!neighbours.tile || !is_called(part.op, {"tile"}) || part.inputs.empty()) return false;
      const Shape& shape = graph.tensors[part.inputs[0]].shape;
      return !shape.empty() && shape[0] == 1;
  }
}

}  // namespace

std::optional<Lookup> as_lookup(const Graph& graph, const Part& part) {
  if (part.inputs.size() < 2) return {};
  Lookup lookup{part.inputs[0], part.inputs[1]};
  int axis = 0;
  if (part.op.kind == Op::gather) {
    if (!part.op.axes.empty()) axis = part.op.axes[0];
  } else if (is_called(part.op, {"embedding", "sparselengths"})) {
    // Frameworks disagree on the order of the operands. All have the indices before offsets and lengths.
    const auto size = [&](TensorId id) {
      const Tensor& tensor = graph.tensors[id];
      return std::tuple(tensor.role == Role::constant, tensor.shape.size() > 1, volume(tensor.shape));
    };
    lookup.table = *std::max_element(part.inputs.begin(), part.inputs.end(),
                                     [&](TensorId a, TensorId b) { return size(a) < size(b); });
    const auto indices = std::find_if(part.inputs.begin(), part.inputs.end(), [&](TensorId id) {
      return id != lookup.table && is_index(graph.tensors[id]);
    });
    if (indices == part.inputs.end()) return {};
    lookup.indices = *indices;
  } else {
    return {};
  }
  const Tensor& table = graph.tensors[lookup.table];
  if (table.role != Role::constant || axis < 0 || axis >= table.shape.size()) return {};
  lookup.rows = table.shape[axis];
  return lookup;
}

std::vector<LookupGroup> find_lookups(const Graph& graph, const Neighbours& neighbours) {
  const Dataflow flow(graph);
  // A group is known by one of its tables.
  boost::disjoint_sets_with_storage<> tables(graph.tensors.size());
  std::vector<TensorId> table_of(flow.size(), ungrouped);
  for (PartId id = 0; id < flow.size(); ++id) {
    if (const std::optional<Lookup> lookup = as_lookup(graph, graph.parts[id])) {
      table_of[id] = lookup->table;
    } else if (follows_lookups(graph, graph.parts[id], neighbours)) {
      for (const PartId from : flow.producers[id]) {
        if (table_of[from] == ungrouped) continue;
        if (table_of[id] != ungrouped) tables.union_set(table_of[id], table_of[from]);
        table_of[id] = table_of[from];
      }
    }
  }
  const auto group_of = [&](PartId id) {
    return table_of[id] == ungrouped ? ungrouped : static_cast<int>(tables.find_set(table_of[id]));
  };
  for (PartId id = flow.size() - 1; id >= 0; --id) {
    const PartSet& users = flow.consumers[id];
    if (table_of[id] == ungrouped && !flow.result[id] &&
        std::all_of(users.begin(), users.end(),
                    [&](PartId to) { return group_of(to) == group_of(users[0]); })) {
      table_of[id] = table_of[users[0]];
    }
  }

  std::vector<LookupGroup> groups;
  std::vector<int> index(graph.tensors.size(), ungrouped);
  std::vector<bool> listed(graph.tensors.size());
  for (PartId id = 0; id < flow.size(); ++id) {
    if (table_of[id] == ungrouped) continue;
    int& group = index[group_of(id)];
    if (group == ungrouped) {
      group = static_cast<int>(groups.size());
      groups.emplace_back();
    }
    groups[group].parts.push_back(id);
    if (!listed[table_of[id]]) groups[group].tables.push_back(table_of[id]);
    listed[table_of[id]] = true;
  }
  return groups;
}

}  // namespace sluice
