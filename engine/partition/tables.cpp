#include "sluice/tables.h"

#include <numeric>

#include "engine/partition/names.h"
#include "engine/partition/packing.h"
#include "sluice/error.h"
#include "sluice/target.h"

namespace sluice {
namespace {

std::string describe_table(const TableProblem& problem, int id) {
  const std::string& name = problem.tables[id].name;
  return name.empty() ? "table " + std::to_string(id) : "table '" + name + "'";
}

void validate(const TableProblem& problem) {
  if (problem.tables.size() > max_tables) throw InputError("there are more than ", max_tables, " tables");
  if (problem.capacities.empty() || problem.capacities.size() > max_devices) {
    throw InputError("there must be from 1 to ", max_devices, " devices");
  }
  if (problem.contexts < 1 || problem.contexts > max_contexts) {
    throw InputError("contexts must be from 1 to ", max_contexts);
  }
  for (int device = 0; device < problem.capacities.size(); ++device) {
    if (problem.capacities[device] < 0 || problem.capacities[device] > unlimited) {
      throw InputError("device ", device, ": its capacity must be from 0 to 2^60 bytes");
    }
  }
  Bytes bytes = 0;
  std::int64_t cost = 0;
  for (int id = 0; id < problem.tables.size(); ++id) {
    const Table& table = problem.tables[id];
    if (std::min({table.bytes, table.extra, table.io, table.cost}) < 0) {
      throw InputError(describe_table(problem, id), ": sizes and costs cannot be negative");
    }
    if (std::max({table.bytes, table.extra, table.cost}) > unlimited ||
        table.io > unlimited / problem.contexts || (bytes += problem.occupied(table)) > unlimited ||
        (cost += table.cost) > unlimited) {
      throw InputError(describe_table(problem, id), ": sizes or costs add up to more than 2^60");
    }
  }
}

/// What the three heuristics share: devices in an order that only stable sorts change.
class FirstFit {
 public:
  explicit FirstFit(const TableProblem& problem) : problem_(problem), order_(problem.capacities.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    placement_.devices.resize(problem.tables.size());
    placement_.loads.resize(order_.size());
  }

  /// Places the tables in turn. Before each, the devices are sorted by `key`, if there is one.
  void place(std::span<const int> tables, std::int64_t DeviceLoad::*key = nullptr) {
    if (!placement_) return;
    const auto before = [&](int a, int b) {
      return key && placement_.loads[a].*key < placement_.loads[b].*key;
    };
    std::stable_sort(order_.begin(), order_.end(), before);
    for (int i = 0; i < tables.size() && placement_; ++i) {
      const auto chosen = place(tables[i]);
      // Only that device has changed, and it has grown. The next call sorts by another key, from the order
      // in which the last table found them.
      if (chosen == order_.end() || i + 1 == tables.size()) continue;
      std::rotate(chosen, chosen + 1, std::lower_bound(chosen + 1, order_.end(), *chosen, before));
    }
  }

  TablePlacement placement() && { return std::move(placement_); }

 private:
  Bytes room(int device) const { return problem_.capacities[device] - placement_.loads[device].used; }

  std::vector<int>::iterator place(int id) {
    const Bytes bytes = problem_.occupied(problem_.tables[id]);
    const auto chosen = std::find_if(order_.begin(), order_.end(), [&](int at) { return bytes <= room(at); });
    if (chosen == order_.end()) {
      const int closest =
          *std::max_element(order_.begin(), order_.end(), [&](int a, int b) { return room(a) < room(b); });
      const bool too_large =
          bytes > *std::max_element(problem_.capacities.begin(), problem_.capacities.end());
      placement_ = {Shortfall{describe_table(problem_, id), "device " + std::to_string(closest),
                              bytes - room(closest), too_large}};
      return chosen;
    }
    placement_.devices[id] = *chosen;
    placement_.loads[*chosen].used += bytes;
    placement_.loads[*chosen].cost += problem_.tables[id].cost;
    return chosen;
  }

  const TableProblem& problem_;
  std::vector<int> order_;
  TablePlacement placement_;
};

TablePlacement run_heuristic(const TableProblem& problem, TableMethod method) {
  std::vector<int> ids(problem.tables.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto sort_descending = [&](std::span<int> some, std::int64_t Table::*key) {
    std::stable_sort(some.begin(), some.end(),
                     [&](int a, int b) { return problem.tables[a].*key > problem.tables[b].*key; });
  };
  FirstFit devices(problem);
  if (method == TableMethod::first_available) {
    devices.place(ids);
    return std::move(devices).placement();
  }
  sort_descending(ids, &Table::bytes);
  std::span<int> rest = ids;
  if (method == TableMethod::two_phase) {
    const auto big = std::count_if(ids.begin(), ids.end(),
                                   [&](int id) { return problem.tables[id].bytes > problem.threshold; });
    devices.place(rest.first(big), &DeviceLoad::used);
    rest = rest.subspan(big);
    sort_descending(rest, &Table::cost);
  }
  devices.place(rest, &DeviceLoad::cost);
  return std::move(devices).placement();
}

TablePlacement search(const TableProblem& problem, std::span<const partitioner::Item> items) {
  std::vector<partitioner::Packing> starts;
  for (const auto method : {TableMethod::two_phase, TableMethod::greedy, TableMethod::first_available}) {
    if (TablePlacement start = run_heuristic(problem, method)) {
      starts.push_back(measure(items, problem.capacities, std::move(start.devices)));
    }
  }
  partitioner::Packing best = pack(items, problem.capacities, std::move(starts));
  if (best.overflow == 0)
    return {.devices = std::move(best.devices), .lower_bound = best.proven ? best.max_cost : 0};
  const partitioner::Leftover left = leftover(items, problem.capacities, best);
  return {Shortfall{describe_table(problem, left.item), "device " + std::to_string(left.device), left.missing,
                    best.proven}};
}

}  // namespace

TableMethod table_method_named(std::string_view name) {
  constexpr std::string_view names[] = {"search", "first-available", "two-phase", "greedy"};
  return static_cast<TableMethod>(partitioner::position_of(name, names, "method"));
}

TablePlacement place_tables(const TableProblem& problem, TableMethod method) {
  validate(problem);
  std::vector<partitioner::Item> items;
  for (const Table& table : problem.tables) items.push_back({problem.occupied(table), table.cost});
  TablePlacement placement =
      method == TableMethod::search ? search(problem, items) : run_heuristic(problem, method);
  if (!placement) return placement;
  placement.loads.assign(problem.capacities.size(), {});
  for (int id = 0; id < items.size(); ++id) {
    DeviceLoad& load = placement.loads[placement.devices[id]];
    load = {load.used + items[id].bytes, load.cost + items[id].cost, load.tables + 1};
    placement.max_cost = std::max(placement.max_cost, load.cost);
  }
  placement.lower_bound =
      std::max(placement.lower_bound, least_max_cost(items, static_cast<int>(problem.capacities.size())));
  return placement;
}

}  // namespace sluice
