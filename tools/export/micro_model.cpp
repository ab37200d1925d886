#include "tools/export/micro_model.h"

#include <algorithm>
#include <utility>

#include "tools/export/scratch.h"

namespace sluice::tflite {
namespace {

using enum BuiltinOperator;

constexpr int max_call_depth = 32;

bool among(BuiltinOperator code, std::initializer_list<BuiltinOperator> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

/// These kernels work out their output's shape afresh, and the planner takes its size from that.
bool sets_own_shape(BuiltinOperator code) {
  return among(code, {BATCH_MATMUL, CUSTOM, DEPTH_TO_SPACE, EMBEDDING_LOOKUP, GATHER, GATHER_ND, L2_POOL_2D,
                      SPACE_TO_DEPTH});
}

bool may_have_effects(BuiltinOperator code) {
  return code >= STABLEHLO_LOGISTIC || (code >= HASHTABLE && code <= HASHTABLE_SIZE) ||
         among(code, {CUSTOM, DELEGATE, CALL, CALL_ONCE, IF, WHILE, VAR_HANDLE, READ_VARIABLE,
                      ASSIGN_VARIABLE, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM, MULTINOMIAL});
}

std::vector<int> callees_of(const Operator& op) {
  if (const auto* call = op.options_as_IfOptions()) return {call->then_subgraph(), call->else_subgraph()};
  if (const auto* call = op.options_as_WhileOptions()) return {call->cond_subgraph(), call->body_subgraph()};
  if (const auto* call = op.options_as_CallOnceOptions()) return {call->init_subgraph()};
  return {};
}

/// Variables are not counted: they live in the persistent end of the arena.
Bytes arena_bytes(const sluice::Tensor& tensor, TensorType type) {
  if (tensor.role != Role::activation) return 0;
  const Bytes bytes = volume(tensor.shape) * (type == TensorType::RESOURCE ? 4 : element_bytes(tensor.type));
  if (bytes > INT32_MAX) throw InputError("tensor '", tensor.name, "' is over TFLite Micro's limit of 2 GiB");
  return round_up(bytes, micro_alignment);
}

}  // namespace

/// Follows a run of the model. Each operator takes one tick, and so does entering a subgraph.
class MicroModel::Clock {
 public:
  explicit Clock(const MicroModel& model)
      : requests(model.tensor_count() + model.step_count_, {.alignment = micro_alignment}),
        model_(model),
        reached_(model.routines_.size()) {}

  void run(int index, const Order* order, int depth) {
    if (depth > max_call_depth) {
      throw InputError("subgraphs call each other in a cycle, or more than ", max_call_depth, " deep");
    }
    const Routine& routine = model_.routines_[index];
    use(routine.inputs, now_);
    for (int position = 0; position < routine.steps.size(); ++position) {
      const Step& step = routine.steps[order != nullptr ? (*order)[position] : position];
      ++now_;
      use(step.outputs, now_);
      keep(model_.tensor_count() + step.number, step.scratch, {now_, now_ + 1});
      for (const int callee : step.callees) {
        ++now_;
        run(callee, nullptr, depth + 1);
      }
      use(step.inputs, 0);
      use(step.outputs, now_);
    }
    use(routine.outputs, now_);
    // TFLite Micro gives room even to a tensor that nothing uses. Each such has a moment to itself.
    for (std::int64_t id = routine.tensors.begin; !reached_[index] && id < routine.tensors.end; ++id) {
      if (requests[id].pieces.empty()) keep(id, model_.bytes_[id], {-id - 1, -id});
    }
    reached_[index] = true;
  }

  std::vector<AllocationRequest> requests;

 private:
  /// A lifetime starts where it is first said to, and ends where it is last said to.
  void keep(std::size_t request, Bytes bytes, Range time) {
    std::vector<Piece>& pieces = requests[request].pieces;
    if (bytes > 0) pieces = {{{pieces.empty() ? time.begin : pieces[0].lifetime.begin, time.end}, bytes}};
  }

  void use(const std::vector<TensorId>& ids, std::int64_t begin) {
    model_.file_.spend(1 + std::ssize(ids));
    for (const TensorId id : ids) keep(id, model_.bytes_[id], {begin, now_ + 1});
  }

  const MicroModel& model_;
  std::vector<bool> reached_;  ///< Per subgraph.
  std::int64_t now_ = 0;
};

MicroModel::MicroModel(File& file) : file_(file) {
  for (const SubGraph* subgraph : *file.model().subgraphs()) routines_.push_back(read_routine(*subgraph));
}

MicroModel::Routine MicroModel::read_routine(const SubGraph& subgraph) {
  const auto first = static_cast<TensorId>(bytes_.size());
  for (TensorId id = 0; id < size_of(subgraph.tensors()); ++id) {
    const Tensor& stored = *subgraph.tensors()->Get(id);
    bytes_.push_back(arena_bytes(file_.tensor(subgraph, id), stored.type()));
    // MicroAllocator::AllocateVariables looks up a variable's offset by its index within its own subgraph,
    // and gives it no memory if it finds one.
    if (stored.is_variable()) leave_to_runtime(id);
  }
  Routine routine{{first, std::ssize(bytes_)},
                  numbered(subgraph, subgraph.inputs(), first),
                  numbered(subgraph, subgraph.outputs(), first)};
  for (int index = 0; index < size_of(subgraph.operators()); ++index) {
    routine.steps.push_back(read_step(subgraph, *subgraph.operators()->Get(index), first));
  }
  return routine;
}

MicroModel::Step MicroModel::read_step(const SubGraph& subgraph, const Operator& op, TensorId first) {
  file_.spend(16);
  const BuiltinOperator code = builtin_code(file_.code(op));
  Step step{numbered(subgraph, op.inputs(), first),
            numbered(subgraph, op.outputs(), first),
            callees_of(op),
            may_have_effects(code),
            kernel_scratch(file_, subgraph, op),
            step_count_++};
  for (const int callee : step.callees) file_.subgraph(callee);
  for (const TensorId id : step.outputs) {
    const Tensor& stored = *subgraph.tensors()->Get(id - first);
    const bool open = (size_of(stored.shape()) == 0 && !stored.has_rank()) || !unknown_axes(stored).empty();
    if (open && sets_own_shape(code)) leave_to_runtime(id);
  }
  compiled_ = compiled_ || file_.name(op) == "ethos-u";
  return step;
}

std::vector<TensorId> MicroModel::numbered(const SubGraph& subgraph, const flatbuffers::Vector<int>* ids,
                                           TensorId first) {
  std::vector<TensorId> result = file_.tensor_ids(subgraph, ids, true);
  std::erase(result, -1);
  for (TensorId& id : result) id += first;
  return result;
}

void MicroModel::leave_to_runtime(TensorId id) { left_to_runtime_ += std::exchange(bytes_[id], 0) > 0; }

/// The first subgraph, with as state all that is not written just once, before it is read. One more state
/// tensor chains the operators that have effects.
Graph MicroModel::dataflow() const {
  const Routine& main = routines_[0];
  Graph graph{.inputs = main.inputs, .outputs = main.outputs};
  const auto world = static_cast<TensorId>(main.tensors.end);
  for (TensorId id = 0; id < world; ++id) {
    const bool variable = file_.subgraph(0).tensors()->Get(id)->is_variable();
    graph.tensors.push_back({.shape = {bytes_[id]}, .role = variable ? Role::state : Role::activation});
  }
  graph.tensors.push_back({.shape = {0}, .role = Role::state});
  std::vector<bool> used(world);
  for (const TensorId id : main.inputs) used[id] = true;
  for (const Step& step : main.steps) {
    for (const TensorId id : step.inputs) used[id] = true;
    for (const TensorId id : step.outputs) {
      if (used[id]) graph.tensors[id].role = Role::state;
      used[id] = true;
    }
    graph.parts.push_back({.inputs = step.inputs, .outputs = step.outputs, .scratch = step.scratch});
    if (step.has_effects) graph.parts.back().inputs.push_back(world);
  }
  return graph;
}

Order MicroModel::best_order() const {
  const Target target{.regions = {{"arena"}}, .capabilities = {.views = false, .in_place = false}};
  return least_peak_order(dataflow(), target).order;
}

std::vector<AllocationRequest> MicroModel::requests(const Order& order) const {
  Clock clock(*this);
  clock.run(0, &order, 0);
  return std::move(clock.requests);
}

}  // namespace sluice::tflite
