#include "sluice/table_file.h"

#include "tools/systems/shortfall_json.h"

namespace sluice {

TableProblem read_table_problem(const JsonValue& value) {
  // The last six are other programs' answers, which benchmark instances carry.
  value.allow_keys({"capacity", "bytes", "cost", "extra", "io", "names", "contexts", "threshold", "name",
                    "about", "first_available", "two_phase", "greedy", "lower_bound", "best",
                    "best_is_optimal"});
  TableProblem problem;
  for (const JsonValue& capacity : value["capacity"].items()) problem.capacities.push_back(capacity.bytes());
  for (const JsonValue& bytes : value["bytes"].items()) problem.tables.push_back({.bytes = bytes.bytes()});
  const auto read_column = [&](std::string_view key, auto read) {
    const std::optional<JsonValue> column = value.find(key);
    if (!column) return;
    const std::vector<JsonValue> cells = column->items();
    if (cells.size() != problem.tables.size()) {
      column->reject("expected ", problem.tables.size(), " entries, as in \"bytes\", but found ",
                     cells.size());
    }
    for (std::size_t id = 0; id < cells.size(); ++id) read(cells[id], problem.tables[id]);
  };
  read_column("cost", [](const JsonValue& cell, Table& table) { table.cost = cell.integer(0); });
  read_column("extra", [](const JsonValue& cell, Table& table) { table.extra = cell.bytes(); });
  read_column("io", [](const JsonValue& cell, Table& table) { table.io = cell.bytes(); });
  read_column("names", [](const JsonValue& cell, Table& table) { table.name = cell.text(); });
  if (const auto contexts = value.find("contexts"))
    problem.contexts = static_cast<int>(contexts->integer(1, max_contexts));
  if (const auto threshold = value.find("threshold")) problem.threshold = threshold->bytes();
  return problem;
}

std::string to_json(const TablePlacement& placement) {
  nlohmann::ordered_json json{{"devices", nullptr}, {"max_cost", nullptr}};
  if (placement) {
    json["devices"] = placement.devices;
    json["max_cost"] = placement.max_cost;
    json["lower_bound"] = placement.lower_bound;
    for (const DeviceLoad& load : placement.loads) {
      json["loads"].push_back({{"tables", load.tables}, {"used", load.used}, {"cost", load.cost}});
    }
  }
  json["shortfall"] = shortfall_json(placement.shortfall);
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace sluice
