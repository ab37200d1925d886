#include "tools/formats/tflite/callees.h"

namespace sluice::tflite {
namespace {

constexpr int max_call_depth = 32;
constexpr Bytes alignment = 16;

}  // namespace

Bytes Callees::memory(const Operator& op, int depth) {
  // A loop's condition and body hold its variables at the same time. Only one branch runs.
  const auto loop = [&](const auto* options) {
    return peak(options->cond_subgraph(), depth) + peak(options->body_subgraph(), depth);
  };
  if (const auto* options = op.options_as_WhileOptions()) return loop(options);
  if (const auto* options = op.more_options_as_StablehloWhileOptions()) return loop(options);
  if (const auto* options = op.options_as_IfOptions()) {
    return std::max(peak(options->then_subgraph(), depth), peak(options->else_subgraph(), depth));
  }
  if (const auto* options = op.options_as_CallOptions()) return peak(options->subgraph(), depth);
  if (const auto* options = op.options_as_CallOnceOptions()) return peak(options->init_subgraph(), depth);
  if (const auto* options = op.more_options_as_CompositeOptions()) {
    return peak(options->decomposition_subgraph(), depth);
  }
  Bytes most = 0;
  if (const auto* options = op.more_options_as_StablehloCaseOptions()) {
    file_.spend(size_of(options->branch_subgraphs()));
    for (int i = 0; i < size_of(options->branch_subgraphs()); ++i) {
      most = std::max(most, peak(options->branch_subgraphs()->Get(i), depth));
    }
  }
  return most;
}

Bytes Callees::tensor_bytes(const SubGraph& subgraph, TensorId id) {
  const sluice::Tensor tensor = file_.tensor(subgraph, id);
  if (tensor.role == Role::constant) return 0;
  if (unknown_axes(*subgraph.tensors()->Get(id)).size() > 1) {
    throw InputError("the size of '", tensor.name,
                     "', in a subgraph that it calls, is not known until it runs");
  }
  return round_up(plain_bytes(tensor), alignment);
}

Bytes Callees::peak(std::int64_t index, int depth) {
  const SubGraph& subgraph = file_.subgraph(index);
  if (peaks_[index] != unknown) return peaks_[index];
  if (depth == max_call_depth) {
    throw InputError("subgraphs call each other in a cycle, or more than ", max_call_depth, " deep");
  }
  const int count = size_of(subgraph.operators());
  file_.spend(count + size_of(subgraph.tensors()));
  std::vector<Range> lives(size_of(subgraph.tensors()), {count + 1, 0});
  const auto use = [&](const flatbuffers::Vector<int>* ids, int time) {
    for (const TensorId id : file_.tensor_ids(subgraph, ids, true)) {
      if (id < 0) continue;
      const bool always = subgraph.tensors()->Get(id)->is_variable();
      lives[id].begin = std::min<std::int64_t>(lives[id].begin, always ? 0 : time);
      lives[id].end = std::max<std::int64_t>(lives[id].end, (always ? count : time) + 1);
    }
  };
  use(subgraph.inputs(), 0);
  use(subgraph.outputs(), count);
  for (int time = 0; time < count; ++time) {
    use(subgraph.operators()->Get(time)->inputs(), time);
    use(subgraph.operators()->Get(time)->outputs(), time);
  }
  std::vector<double> change(count + 2);
  for (TensorId id = 0; id < lives.size(); ++id) {
    if (lives[id].empty()) continue;
    const auto bytes = static_cast<double>(tensor_bytes(subgraph, id));
    change[lives[id].begin] += bytes;
    change[lives[id].end] -= bytes;
  }
  double alive = 0;
  double most = 0;
  for (int time = 0; time <= count; ++time) {
    alive += change[time];
    const Bytes called = time < count ? memory(*subgraph.operators()->Get(time), depth + 1) : 0;
    most = std::max(most, alive + static_cast<double>(called));
  }
  if (most > max_tensor_bytes) throw InputError("subgraph ", index, " overflows the limit of 16 TiB");
  return peaks_[index] = static_cast<Bytes>(most);
}

}  // namespace sluice::tflite
