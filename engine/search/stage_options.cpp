#include "engine/search/stage_options.h"

namespace sluice::detail {
namespace {

/// Some of the inputs, each fetched in one way.
struct Fetch {
  Load load;
  Bytes memory = 0;
  Accesses accesses = 0;
};

RegionId input_region(const Problem& problem, const StageKey& key, int input) {
  const TensorFacts& facts = problem.tensors[problem.graph.parts[key.part].inputs[input]];
  const bool away =
      facts.placement == Placement::outside || (input < max_placed_inputs && (key.away >> input & 1) != 0);
  return away ? facts.away : problem.target.fast_region;
}

Handling outputs(const Problem& problem, const StageKey& key, const StageWork& work) {
  PerOperand<RegionId> homes;
  for (const TensorId id : problem.graph.parts[key.part].outputs) {
    const TensorFacts& facts = problem.tensors[id];
    const bool away = facts.placement == Placement::spillable ? key.output == StageKey::Output::spilled
                                                              : key.output != StageKey::Output::fast;
    homes.push_back(away && facts.placement != Placement::fast ? facts.away : problem.target.fast_region);
  }
  return work.outputs({homes.data(), homes.size()});
}

/// The ways to fetch the inputs from `first` up to `end`, all with the same Access.
boost::container::static_vector<Fetch, 3> ways(const Problem& problem, const StageKey& key,
                                               const StageWork& work, const Rates& rates, int first,
                                               int end) {
  const Target& target = problem.target;
  bool external = false;
  bool outside = false;
  bool sliced = false;
  for (int i = first; i < end; ++i) {
    const RegionId region = input_region(problem, key, i);
    external |= region == external_region;
    outside |= region != target.fast_region;
    sliced |= region != target.fast_region && work.sliced(i);
  }
  boost::container::static_vector<Fetch, 3> found;
  for (const Access access : {Access::in_place, Access::copy_whole, Access::copy_slices}) {
    const bool copies = external || (outside && target.capabilities.copies);
    if (access == Access::in_place ? external : !copies || (access == Access::copy_slices && !sliced))
      continue;
    Fetch& fetch =
        found.emplace_back(Fetch{.accesses = static_cast<Accesses>(static_cast<int>(access) << 2 * first)});
    for (int i = first; i < end; ++i) {
      const RegionId region = input_region(problem, key, i);
      const Handling handling = work.input(i, region, copyable(region, target) ? access : Access::in_place);
      fetch.load = fetch.load + input_load(handling.work, rates, i, target);
      fetch.memory += handling.bytes;
    }
  }
  return found;
}

/// Of two equal options, the earlier stays.
void insert(StageOptions& options, const StageOption& option) {
  std::size_t first = 0;
  for (; first < options.size() && options[first].memory <= option.memory; ++first) {
    if (options[first].cycles <= option.cycles) return;
    if (options[first].memory == option.memory) break;
  }
  std::size_t last = first;
  while (last < options.size() && options[last].cycles >= option.cycles) ++last;
  if (last == first) {
    options.insert(options.begin() + first, option);
  } else {
    options[first] = option;
    options.erase(options.begin() + first + 1, options.begin() + last);
  }
}

}  // namespace

StageOptions stage_options(const Problem& problem, const StageKey& key, int max_recompute) {
  const PartModel& model = problem.part(key.part).model;
  LoopWorks loops;
  for (const LoopWork* loop : {key.bands[0], key.bands[1], key.roll}) {
    if (loop != nullptr) loops.push_back(loop);
  }
  const StageWork work(model, loops);
  if (max_recompute > 0 && work.repeats() > max_recompute) return {};
  if (work.stripe() != model.space && !model.cost->allows(work.stripe())) return {};
  const Rates rates = model.cost->rates(work.stripe());
  const Handling written = outputs(problem, key, work);

  boost::container::static_vector<Fetch, 81> fetches{
      {output_load(written.work, rates, problem.target),
       written.bytes + work.accumulator_bytes() + model.scratch}};
  const int inputs = static_cast<int>(model.inputs.size());
  for (int first = 0; first < std::min(inputs, 4); ++first) {
    const auto choices = ways(problem, key, work, rates, first, first < 3 ? first + 1 : inputs);
    const std::size_t known = fetches.size();
    fetches.resize(known * choices.size(), boost::container::default_init);
    for (std::size_t i = fetches.size(); i-- > 0;) {
      const Fetch& before = fetches[i % known];
      const Fetch& way = choices[i / known];
      fetches[i] = {before.load + way.load, before.memory + way.memory,
                    static_cast<Accesses>(before.accesses | way.accesses)};
    }
  }
  const double compute = compute_cycles(work.steps(), work.elements(), rates);
  StageOptions options;
  for (const Fetch& fetch : fetches) {
    // Most copies cannot even make up for the wait before the first step.
    if (!options.empty() && options[0].memory <= fetch.memory &&
        static_cast<double>(options[0].cycles) <= compute + fetch.load.first_copy)
      continue;
    insert(options, {fetch.memory, part_cycles(compute, fetch.load, problem.target), fetch.accesses});
  }
  return options;
}

}  // namespace sluice::detail
