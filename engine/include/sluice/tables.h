#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/shortfall.h"

namespace sluice {

inline constexpr int max_tables = 100'000;
inline constexpr int max_devices = 1024;
inline constexpr int max_contexts = 4096;

/// An embedding table, with all that must stay on its device.
struct Table {
  std::string name;
  Bytes bytes = 0;
  std::int64_t cost = 1;  ///< The work of its lookups, in any unit.
  Bytes extra = 0;        ///< The constants of its neighbours.
  Bytes io = 0;           ///< Inputs and outputs, which each context has for itself.
};

struct TableProblem {
  std::vector<Table> tables;
  std::vector<Bytes> capacities;       ///< One per device.
  int contexts = 1;                    ///< Requests in flight at once.
  Bytes threshold = Bytes{100} << 20;  ///< TableMethod::two_phase places larger tables first.

  /// What a table takes on its device.
  Bytes occupied(const Table& table) const { return table.bytes + table.extra + contexts * table.io; }
};

/// The three heuristics are Glow's. Each puts a table on the first device that has room for it.
enum class TableMethod {
  /// Starts from the best of the others and exchanges tables between devices, so it is never worse than
  /// they are. Small problems are searched exhaustively.
  search,
  first_available,  ///< Tables and devices as given.
  two_phase,        ///< Big tables by size to the emptiest device, then the rest by cost to the idlest.
  greedy,           ///< Tables by size to the idlest device.
};

/// "search", "first-available", "two-phase" or "greedy", in any letter case and with any separator. Throws
/// InputError, listing these, for anything else.
TableMethod table_method_named(std::string_view name);

struct DeviceLoad {
  Bytes used = 0;
  std::int64_t cost = 0;
  int tables = 0;
};

struct TablePlacement {
  std::optional<Shortfall> shortfall;  ///< If set, nothing is placed.
  std::vector<int> devices;            ///< One per table.
  std::vector<DeviceLoad> loads;       ///< One per device.
  std::int64_t max_cost = 0;           ///< Of any device.
  std::int64_t lower_bound = 0;        ///< Proven: no placement has a smaller `max_cost`.

  explicit operator bool() const { return !shortfall; }
};

/// Puts each table on a device so that all fit and the busiest device has little to do. The same problem
/// always gets the same answer. Throws InputError if a number is negative or out of range.
TablePlacement place_tables(const TableProblem& problem, TableMethod method = TableMethod::search);

}  // namespace sluice
