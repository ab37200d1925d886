#include "engine/partition/job.h"

#include <numeric>
#include <unordered_set>

#include "engine/partition/names.h"
#include "engine/search/least_cycles.h"
#include "sluice/error.h"

namespace sluice::partitioner {
namespace {

/// No schedule runs the part in fewer cycles.
double least_cycles(const detail::PartModel& model) {
  const Target& target = model.target;
  if (model.part.sharing == Sharing::view && target.capabilities.views) return 0;
  detail::PerOperand<RegionId> regions;
  for (const TensorId id : model.part.inputs) {
    const Tensor& tensor = model.graph.tensors[id];
    regions.push_back(tensor.role == Role::constant ? homes(tensor, target).usual : target.fast_region);
  }
  return detail::LeastCycles(model, regions)();
}

}  // namespace

Job::Job(const Graph& graph, const System& system, const PartitionChoices& choices, const Services& services)
    : graph(graph),
      system(system),
      choices(choices),
      services(services),
      flow(graph),
      subgraphs(graph),
      runs_(backends(), std::vector<bool>(flow.size())),
      shares_(backends(), std::vector<Cycles>(flow.size())),
      bounds_hold_(choices.cost || !large() || std::ranges::all_of(system.backends, [](const Backend& b) {
                     return b.roofline.has_value();
                   })) {
  check_pins();
  services.for_each(backends(), [&](std::size_t backend) { survey(static_cast<int>(backend)); });
  for (PartId id = 0; id < flow.size(); ++id) {
    if (std::ranges::any_of(runs_, [&](const std::vector<bool>& runs) { return runs[id]; })) continue;
    const Part& part = graph.parts[id];
    if (const auto pin = system.pins.find(part.name); pin != system.pins.end()) {
      throw InputError(describe_operator(part), " is pinned to '", pin->second, "', which does not run it");
    }
    throw InputError("no back end of '", system.name, "' runs ", describe_operator(part));
  }
}

void Job::check_pins() const {
  if (system.pins.empty()) return;
  std::vector<std::string_view> names;
  for (const Part& part : graph.parts) names.push_back(part.name);
  const std::unordered_set<std::string_view> known(names.begin(), names.end());
  for (const auto& [name, backend] : system.pins) {
    if (known.contains(name)) continue;
    if (names.empty()) throw InputError("'", name, "' is pinned, but the graph has no parts");
    throw InputError("'", name, "' is pinned, but no part has that name; the nearest is '",
                     nearest_name(name, names), "'");
  }
}

void Job::survey(int id) {
  const Backend& backend = system.backends[id];
  PartSet all(flow.size());
  std::iota(all.begin(), all.end(), 0);
  const Graph local = subgraphs(all, backend).graph;
  PartSet supported;
  for (const PartId part : all) {
    const auto pin = system.pins.find(local.parts[part].name);
    if (!backend.admits(local.parts[part].op) || (pin != system.pins.end() && pin->second != backend.name))
      continue;
    const detail::PartModel model(local, part, backend.target);
    if (!model.cost->native()) continue;
    runs_[id][part] = true;
    supported.push_back(part);
    if (choices.cost) continue;
    if (backend.roofline) {
      shares_[id][part] = system.common_cycles(id, roofline_cycles(local, model.part, *backend.roofline));
    } else if (bounds_hold_) {
      double least = least_cycles(model);
      // A cost model may fuse a part into its producer where no other part comes between them.
      if (model.part.inputs.size() == 1 && !flow.producers[part].empty()) {
        const Graph pair = subgraphs(std::array{flow.producers[part][0], part}, backend).graph;
        least = std::min(least, least_cycles({pair, 1, backend.target}));
      }
      // A set's cycles are rounded up once, not part by part.
      shares_[id][part] = std::max<Cycles>(system.common_cycles(id, least) - 1, 0);
    }
  }
  if (bounds_hold_ || backend.roofline) return;
  for (const Plan& plan : unhindered(id, supported).plans) {
    shares_[id][supported[plan.stages[0].part]] = system.common_cycles(id, static_cast<double>(plan.cycles));
  }
}

Schedule Job::unhindered(int backend, const PartSet& parts) const {
  Target target = system.backends[backend].target;
  for (Region& region : target.regions) region.size = unlimited;
  target.spill_region.reset();
  target.capabilities.reorder = false;
  SearchSpace space = services.space;
  space.max_cascade = 1;
  return services.plan(subgraphs(parts, system.backends[backend]).graph, std::move(target), space, unlimited)
      .unplaced(0);
}

bool Job::runs(int backend, const PartSet& parts) const {
  return std::ranges::all_of(parts, [&](PartId part) { return runs(backend, part); });
}

Cycles Job::shares(int backend, const PartSet& parts) const {
  Cycles sum = 0;
  for (const PartId part : parts) sum = add_costs(sum, share(backend, part));
  return sum;
}

}  // namespace sluice::partitioner
