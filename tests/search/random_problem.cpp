#include "tests/search/random_problem.h"

#include <random>

#include "sluice/ethos_u.h"
#include "sluice/generic_model.h"

namespace sluice::testing {
namespace {

class ErraticCost : public UniformCost {
 public:
  using UniformCost::UniformCost;

  Rates rates(const Shape& stripe) const override {
    Rates rates = least_rates();
    rates.cycles_per_element += noise(stripe, 3) / 8.0;
    for (Traffic& traffic : rates.inputs) traffic = {1 + noise(stripe, 5) / 4.0, 1 + noise(stripe, 4)};
    return rates;
  }
  bool allows(const Shape& stripe) const override { return noise(stripe, 11) != 0; }
  Bytes scratch() const override { return 3; }

 private:
  static int noise(const Shape& stripe, int kinds) {
    std::int64_t hash = 0;
    for (const std::int64_t size : stripe) hash = (hash * 131 + size) % 10007;
    return static_cast<int>(hash % kinds);
  }
};

class ErraticModel : public CostModel {
 public:
  std::unique_ptr<PartCost> cost(const Graph&, const Part& part, const Target& target) const override {
    return std::make_unique<ErraticCost>(single_pass_rates(part, target, 0.5), Shape{1, 2});
  }
};

}  // namespace

RandomProblem random_problem(std::uint64_t seed, const RandomGraphOptions& size) {
  std::mt19937_64 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  RandomProblem problem{random_graph(seed, size)};
  Graph& graph = problem.graph;
  Target& target = problem.target;
  target = {.name = "random",
            .regions = {{"sram", unlimited, 8, 8},
                        {"flash", unlimited, 1, 1, 9, 9, 4},
                        {"dram", unlimited, 2, 2, 5, 5}},
            .constant_region = 1,
            .alignment = below(3) == 0 ? 4 : 1,
            .buffer_channels = below(4) == 0 ? 2 : 1,
            .step_cycles = below(12),
            .separate_ports = below(2) == 0};
  switch (below(4)) {
    case 0:
      target.cost_model = std::make_shared<GenericModel>(Throughput{4, 1, 2, 1});
      break;
    case 1:
      target.cost_model = ethos_u55(256).cost_model;
      break;
    default:
      target.cost_model = std::make_shared<ErraticModel>();
  }
  Capabilities& can = target.capabilities;
  for (bool* flag : {&can.rolling_buffers, &can.prefetch, &can.views, &can.in_place, &can.overwrite,
                     &can.streamed_reductions}) {
    *flag = below(5) != 0;
  }
  can.copies = below(3) == 0;
  if (below(6) == 0) {
    target.spill_region = 2;
    if (below(2) == 0) target.regions[2].size = size.max_extent * size.max_extent * size.max_channels;
  } else if (below(8) == 0) {
    graph.tensors[graph.parts[below(size.parts)].outputs[0]].homes = {"dram"};
  } else if (below(3) == 0) {
    graph.tensors[graph.inputs[0]].external = true;
  } else if (below(4) == 0) {
    graph.tensors[graph.outputs.back()].external = true;
  }
  SearchSpace& space = problem.options.space;
  space.through_waists = below(3) == 0;
  space.max_open = below(6) == 0 ? 1 : space.max_open;
  space.max_recompute = below(4) == 0 ? below(3) : space.max_recompute;
  space.max_spilled = 1 + below(3);
  problem.options.threads.count = 1;
  return problem;
}

}  // namespace sluice::testing
