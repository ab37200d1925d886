#include "engine/search/problem.h"

#include "engine/search/stage_options.h"
#include "sluice/error.h"
#include "sluice/storage.h"

namespace sluice::detail {
namespace {

void check(const SearchOptions& options) {
  const auto require = [](std::int64_t value, const char* name, std::int64_t low, std::int64_t high) {
    if (value < low || value > high)
      throw InputError(name, " must be from ", low, " to ", high, ", not ", value);
  };
  const SearchSpace& space = options.space;
  require(space.max_cascade, "max_cascade", 1, max_parts);
  require(space.max_axes, "max_axes", 0, max_striped_axes);
  require(space.max_open, "max_open", 1, max_open_limit);
  require(space.stripe_factors, "stripe_factors", 0, 64);
  require(space.max_recompute, "max_recompute", 0, 1 << 20);
  require(space.max_spilled, "max_spilled", 0, 8);
  if (options.budget && *options.budget < 0) throw InputError("the budget cannot be negative");
}

LeastCycles least_cycles(const PartModel& model, std::span<const TensorFacts> tensors) {
  PerOperand<RegionId> regions;
  bool spills = false;
  for (const TensorId id : model.part.inputs) {
    const TensorFacts& facts = tensors[id];
    regions.push_back(facts.placement == Placement::outside ? facts.away : model.target.fast_region);
    spills |= facts.has_choice();
  }
  for (const TensorId id : model.part.outputs) spills |= tensors[id].placement != Placement::fast;
  return {model, regions, spills};
}

}  // namespace

PartFacts::PartFacts(const Graph& graph, PartId id, const Target& target,
                     std::span<const TensorFacts> tensors, int factors)
    : model(graph, id, target), least(least_cycles(model, tensors)) {
  for (int axis = 0; axis < model.space.size(); ++axis) {
    sizes.push_back(
        stripe_sizes(model.space[axis], model.quantum[axis], model.divisible(axis) ? factors : 0));
  }
  if (!model.part.stripeable()) return;
  granule = stripe_granule(graph.tensors[model.part.outputs[0]], target);
  buffer_size = BufferSize(graph.tensors[model.part.outputs[0]], target);
}

Problem::Problem(const Graph& graph, const Target& target, const SearchOptions& options)
    : graph(graph), target(target), factors_(options.space.stripe_factors), parts_(graph.parts.size()) {
  check(options);
  std::vector<bool> made(graph.tensors.size());
  std::vector<bool> fixed(graph.tensors.size());
  for (const Part& part : graph.parts) {
    for (const TensorId id : part.outputs) made[id] = graph.tensors[id].role == Role::activation;
    for (std::size_t i = max_placed_inputs; i < part.inputs.size(); ++i) fixed[part.inputs[i]] = true;
  }
  tensors.reserve(graph.tensors.size());
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    const Homes choices = homes(tensor, target);
    TensorFacts facts{Placement::fast, choices.spill.value_or(choices.usual), whole_bytes(tensor, target)};
    if (choices.usual != target.fast_region) {
      facts.placement = made[id] && !fixed[id] && !tensor.external ? Placement::slow : Placement::outside;
    } else if (choices.spill && !fixed[id] && options.space.max_spilled > 0) {
      facts.placement = Placement::spillable;
      spills = true;
    }
    tensors.push_back(facts);
  }
}

void Problem::prepare(PartId id) {
  if (parts_[id]) return;
  parts_[id] = std::make_unique<PartFacts>(graph, id, target, tensors, factors_);
}

void Problem::cost_whole(PartId id) {
  if (!parts_[id]->whole.empty()) return;
  std::uint8_t slow = 0;
  for (int i = 0; i < graph.parts[id].inputs.size(); ++i) {
    if (tensors[graph.parts[id].inputs[i]].placement == Placement::slow) slow |= 1U << i;
  }
  parts_[id]->whole = stage_options(*this, {id, slow, StageKey::Output::usual}, 0);
}

}  // namespace sluice::detail
