#include "tools/formats/tflite/variables.h"

#include "sluice/describe.h"

namespace sluice::tflite {

TensorId Variables::named(const VarHandleOptions& name, std::optional<TensorId> handle) {
  const std::string key = file_.text(name.container()) + "/" + file_.text(name.shared_name());
  const auto [entry, added] = by_name_.try_emplace(key, handle.value_or(std::ssize(graph_.tensors)));
  if (added && !handle) graph_.tensors.push_back({.name = "variable:" + key});
  graph_.tensors[entry->second].role = Role::state;
  all_.insert(entry->second);
  return entry->second;
}

void Variables::hold(TensorId variable, const sluice::Tensor& value) {
  sluice::Tensor& tensor = graph_.tensors[variable];
  if (!all_.contains(variable) || plain_bytes(value) < plain_bytes(tensor)) return;
  if (plain_bytes(value) > plain_bytes(tensor)) tensor.contents = {};
  tensor.shape = value.shape;
  tensor.type = value.type;
}

std::vector<Variables::Access> Variables::accesses(const SubGraph& subgraph) {
  std::map<TensorId, TensorId> handles;
  std::vector<Access> found;
  for (int index = 0; index < size_of(subgraph.operators()); ++index) {
    file_.spend(1);
    const Operator& op = *subgraph.operators()->Get(index);
    const BuiltinOperator code = builtin_code(file_.code(op));
    const std::vector<TensorId> inputs = file_.tensor_ids(subgraph, op.inputs(), true);
    const std::vector<TensorId> outputs = file_.tensor_ids(subgraph, op.outputs(), true);
    if (const VarHandleOptions* name = op.options_as_VarHandleOptions();
        name != nullptr && !outputs.empty()) {
      handles[outputs[0]] = named(*name);
    }
    TensorId value = -1;
    if (code == BuiltinOperator::READ_VARIABLE && !outputs.empty()) value = outputs[0];
    if (code == BuiltinOperator::ASSIGN_VARIABLE && inputs.size() == 2) value = inputs[1];
    if (value < 0 || inputs.empty() || !handles.contains(inputs[0])) continue;
    found.push_back({handles[inputs[0]], file_.tensor(subgraph, value)});
    hold(found.back().variable, found.back().value);
  }
  return found;
}

bool Variables::take_initialiser(const SubGraph& subgraph) {
  const std::vector<Access> assigned = accesses(subgraph);
  int others = 0;
  for (int index = 0; index < size_of(subgraph.operators()); ++index) {
    others += subgraph.operators()->Get(index)->options_as_VarHandleOptions() == nullptr ? 1 : 0;
  }
  const auto is_known = [&](const Access& access) {
    const sluice::Tensor& variable = graph_.tensors[access.variable];
    return access.value.role == Role::constant && !access.value.contents.bytes.empty() &&
           access.value.shape == variable.shape && access.value.type == variable.type;
  };
  if (others != assigned.size() || !std::ranges::all_of(assigned, is_known)) return false;
  for (const Access& access : assigned) graph_.tensors[access.variable].contents = access.value.contents;
  return true;
}

void Variables::visit_callee(const SubGraph& subgraph) {
  for (const Access& access : accesses(subgraph)) of_callees_.insert(access.variable);
}

void Variables::to_copy(Part& part) const {
  const bool reads = part.op.name == "READ_VARIABLE" && part.inputs.size() == 1 && part.outputs.size() == 1;
  const bool assigns = part.op.name == "ASSIGN_VARIABLE" && part.inputs.size() == 2 && part.outputs.empty();
  if ((!reads && !assigns) || !all_.contains(part.inputs[0])) return;
  const sluice::Tensor& variable = graph_.tensors[part.inputs[0]];
  const sluice::Tensor& value = graph_.tensors[reads ? part.outputs[0] : part.inputs[1]];
  if (value.shape != variable.shape || value.type != variable.type) return;
  if (assigns) {
    part.outputs = {part.inputs[0]};
    part.inputs = {part.inputs[1]};
  }
  part.op.kind = Op::reshape;
  describe(graph_, part);
  part.sharing = Sharing::none;
}

}  // namespace sluice::tflite
