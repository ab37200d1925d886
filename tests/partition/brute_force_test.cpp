// Whole partitionings of seeded random graphs. SLUICE_SEEDS asks for a longer sweep.

#include <doctest/doctest.h>

#include "sluice/assemble.h"
#include "sluice/ethos_u.h"
#include "sluice/plan.h"
#include "tests/partition/fixtures.h"
#include "tests/support/random_graph.h"
#include "tests/support/seeds.h"

namespace sluice {
namespace {

using testing::core_backend;
using testing::seeds;

PartSet members(unsigned mask) {
  PartSet parts;
  for (PartId id = 0; mask >> id != 0; ++id) {
    if ((mask >> id & 1) != 0) parts.push_back(id);
  }
  return parts;
}

/// Costs with no structure, of which a few are refusals.
std::optional<Cycles> erratic_cost(const Backend& backend, const PartSet& parts, const Subgraph&) {
  std::uint64_t hash = backend.name[0];
  for (const PartId id : parts) hash = (hash + id + 1) * 0x9E3779B97F4A7C15 >> 7;
  return parts.size() > 1 && hash % 11 == 0 ? std::nullopt
                                            : std::optional<Cycles>(hash % 900 + 300 * parts.size());
}

/// Tries everything, and asks the planner or the callback about each set afresh.
class BruteForce {
 public:
  BruteForce(const Graph& graph, const System& system, const PartitionOptions& options)
      : graph_(graph), system_(system), options_(options), flow_(graph) {}

  /// Sets are added in an order in which they can run, so no cover has a cycle.
  Cycles fastest() const {
    const unsigned all = (1U << flow_.size()) - 1;
    std::vector<Cycles> costs(all + 1, infeasible);
    for (unsigned set = 1; set <= all; ++set) {
      for (int backend = 0; backend < system_.backends.size(); ++backend) {
        if (valid(members(set), system_.backends[backend].fusion))
          costs[set] = std::min(costs[set], cost(backend, members(set)));
      }
    }
    std::vector<Cycles> least(all + 1, infeasible);
    least[0] = 0;
    for (unsigned done = 1; done <= all; ++done) {
      const PartSet parts = members(done);
      if (!std::ranges::all_of(parts,
                               [&](PartId id) { return std::ranges::includes(parts, flow_.producers[id]); }))
        continue;
      for (unsigned set = done; set != 0; set = (set - 1) & done) {
        least[done] = std::min(least[done], add_costs(least[done ^ set], costs[set]));
      }
    }
    return least[all];
  }

  Cycles slowest_stage(int device = 0, PartId first = 0) const {
    const std::vector<int> owners = system_.device_backends();
    if (first == flow_.size()) return 0;
    if (device == owners.size()) return infeasible;
    Cycles least = slowest_stage(device + 1, first);
    PartSet parts;
    for (PartId last = first; last < flow_.size(); ++last) {
      parts.push_back(last);
      least = std::min(least, std::max(cost(owners[device], parts), slowest_stage(device + 1, last + 1)));
    }
    return least;
  }

 private:
  bool connected(const PartSet& parts) const {
    PartSet reached{parts[0]};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const PartId id : parts) {
        const bool touches =
            has_part(flow_.producers[id], reached[i]) || has_part(flow_.consumers[id], reached[i]);
        if (touches && std::ranges::count(reached, id) == 0) reached.push_back(id);
      }
    }
    return reached.size() == parts.size();
  }

  bool valid(const PartSet& parts, const FusionRules& rules) const {
    return connected(parts) && flow_.convex(parts) && flow_.depth(parts) <= rules.max_depth &&
           flow_.exits(parts) <= rules.max_exits && (rules.taps || !flow_.has_tap(parts));
  }

  Cycles cost(int id, const PartSet& parts) const {
    const Backend& backend = system_.backends[id];
    for (const PartId index : parts) {
      const Part& part = graph_.parts[index];
      if (!backend.admits(part.op) ||
          !backend.target.cost_model->cost(graph_, part, backend.target)->native())
        return infeasible;
    }
    const Footprint footprint = FootprintTally(graph_).of(parts);
    if (footprint.total(system_.contexts) > backend.memory) return infeasible;
    const Subgraph cut = Subgraphs(graph_)(parts, backend);
    std::optional<Cycles> cycles;
    if (options_.cost) {
      cycles = options_.cost(backend, parts, cut);
    } else if (const Fit fit =
                   plan(cut.graph, backend.target, {{options_.space}, {1}}).fastest_within(backend.budget)) {
      cycles = fit->cycles;
    }
    return cycles ? system_.common_cycles(id, static_cast<double>(*cycles)) +
                        system_.transfer_cycles(id, footprint)
                  : infeasible;
  }

  const Graph& graph_;
  const System& system_;
  const PartitionOptions& options_;
  Dataflow flow_;
};

/// An NPU behind a link, and two cores.
System random_system(int seed, Strategy strategy) {
  std::mt19937 random(seed);
  System system{"random", {{"npu", ethos_u55(32)}, core_backend("m55"), core_backend("core", 7)}, strategy};
  system.contexts = 1 + seed % 2;
  system.backends[0].link = {4, 20};
  system.backends[1].deny = parse_operator_list(seed % 2 == 0 ? "conv2d,add" : "pad,concat,max_pool");
  for (Backend& backend : system.backends) {
    backend.launch_cycles = static_cast<Cycles>(random() % 600);
    backend.fusion.max_depth = 2 + static_cast<int>(random() % 3);
    if (random() % 2 == 0) backend.budget = 150 + static_cast<Bytes>(random() % 900);
  }
  return system;
}

PartitionOptions small_search(bool host_costs) {
  PartitionOptions options{.space = {.max_axes = 1}};
  if (host_costs) options.cost = erratic_cost;
  return options;
}

TEST_CASE("covers equal brute force") {
  for (int seed = 0; seed < seeds(120); ++seed) {
    CAPTURE(seed);
    const Graph graph = testing::random_graph(seed, {.parts = 4 + seed % 5});
    System system = random_system(seed, Strategy::fastest);
    for (Backend& backend : system.backends) {
      backend.fusion.max_exits = 1 + seed % 3;
      backend.fusion.taps = seed % 4 < 2;
    }
    PartitionOptions options = small_search(seed % 7 < 4);
    options.coalesce = false;
    options.max_candidates = 1000;
    const Cycles least = BruteForce(graph, system, options).fastest();
    const Partitioning found = partition(graph, system, options);
    CHECK((found ? found.cycles() : infeasible) == least);
    if (!found) continue;
    CHECK(found.exact);
    CHECK_NOTHROW(verify(found));

    options.coalesce = true;
    const Partitioning joined = partition(graph, system, options);
    CHECK(joined.cycles() <= least);
    CHECK_NOTHROW(verify(joined));
  }
}

TEST_CASE("pipelines equal brute force") {
  for (int seed = 0; seed < seeds(60); ++seed) {
    CAPTURE(seed);
    const Graph graph = testing::random_graph(seed, {.parts = 4 + seed % 5});
    System system = random_system(seed, Strategy::balanced);
    if (seed % 3 != 0) system.backends = {system.backends[2]};
    system.backends.back().devices = seed % 3 != 0 ? 3 : 1;
    system.backends.back().link = {1, 10};
    if (seed % 4 == 1) system.backends.back().memory = 1500;
    const PartitionOptions options = small_search(seed % 5 < 2);
    const Partitioning found = partition(graph, system, options);
    const bool piped = found && found.strategy == Strategy::balanced;
    CHECK((piped ? found.interval() : infeasible) == BruteForce(graph, system, options).slowest_stage());
    if (found) CHECK_NOTHROW(verify(found));
  }
}

TEST_CASE("every strategy fits its devices, runs in order, and computes what the whole does") {
  int fitted = 0;
  for (int seed = 0; seed < seeds(90); ++seed) {
    CAPTURE(seed);
    Graph graph = testing::random_graph(seed, {.parts = 6 + seed % 13});
    graph.tensors[graph.inputs[0]].external = seed % 4 == 0;
    graph.tensors[graph.parts[2].outputs[0]].kept = seed % 5 == 0;
    const std::vector<Array> inputs = testing::fill_at_random(graph);
    System system =
        random_system(seed, std::array{Strategy::fastest, Strategy::balanced, Strategy::memory}[seed % 3]);
    for (int id = 0; id < 3; ++id) {
      system.backends[id].devices = 1 + (seed + id) % 3;
      system.backends[id].memory = 600 + 100 * (seed * (id + 3) % 23);
    }
    PartitionOptions options = small_search(false);
    options.max_exact_parts = seed % 2 == 0 ? 0 : 100;
    const Partitioning found = partition(graph, system, options);
    if (!found) {
      CHECK(found.shortfall->missing > 0);
      CHECK(found.partitions.empty());
      continue;
    }
    ++fitted;
    REQUIRE_NOTHROW(verify(found));
    const std::vector<int> owners = system.device_backends();
    std::vector<Bytes> used(owners.size());
    for (const Partition& partition : found.partitions) {
      used[partition.device] += FootprintTally(graph).of(partition.parts).total(system.contexts);
      CHECK(used[partition.device] <= system.backends[owners[partition.device]].memory);
    }
    CHECK(PartitionedExecutor(found).run(inputs) ==
          run(unstriped(found.graph, std::make_shared<Target>(cortex_m(55))), inputs));

    options.threads.count = 1;
    CHECK(std::ranges::equal(
        partition(graph, system, options).partitions, found.partitions, [](auto& a, auto& b) {
          return a.device == b.device && a.parts == b.parts && a.schedule.buffers == b.schedule.buffers;
        }));
  }
  CHECK(2 * fitted > seeds(90));
}

}  // namespace
}  // namespace sluice
