#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/sizes.h"
#include "sluice/table_file.h"
#include "tools/cli/partitioning.h"
#include "tools/cli/summary.h"

namespace sluice::cli {
namespace {

struct TablesArguments {
  std::string file;
  TableMethod method = TableMethod::search;
  bool json = false;
};

void print_placement(const TableProblem& problem, const TablePlacement& placement) {
  fmt::print("{} on {}: the busiest costs {}, {}\n\n", counted(std::ssize(problem.tables), "table"),
             counted(std::ssize(problem.capacities), "device"), format_count(placement.max_cost),
             placement.max_cost == placement.lower_bound
                 ? "proven least"
                 : "and no placement is below " + format_count(placement.lower_bound));
  constexpr auto row = "  {:<8}{:>8}{:>12}{:>12}{:>14}{:>14}\n";
  fmt::print(row, "device", "tables", "used", "free", "cost", "cost/MiB");
  for (int device = 0; device < placement.loads.size(); ++device) {
    const DeviceLoad& load = placement.loads[device];
    fmt::print(row, device, load.tables, format_size(load.used),
               format_size(problem.capacities[device] - load.used), format_count(load.cost),
               cost_per_mib(load.cost, load.used));
  }
  std::vector<PlacedTable> tables;
  for (int id = 0; id < problem.tables.size(); ++id)
    tables.push_back({problem.tables[id], placement.devices[id]});
  if (tables.empty()) return;
  fmt::print("\n{}", summarize_tables(tables, [](int device) { return std::to_string(device); }));
}

void place_tables_of(const TablesArguments& arguments) {
  const TableProblem problem = read_table_problem(parse_json(read_text_file(arguments.file), arguments.file));
  const TablePlacement placement = place_tables(problem, arguments.method);
  if (arguments.json) fmt::print("{}", to_json(placement));
  if (!placement) throw DoesNotFit(to_string(*placement.shortfall));
  if (!arguments.json) print_placement(problem, placement);
}

}  // namespace

void add_tables_command(CLI::App& app) {
  const auto arguments = std::make_shared<TablesArguments>();
  CLI::App& command = *app.add_subcommand("tables", "Place embedding tables on devices");
  command.add_option("INSTANCE", arguments->file, "A JSON file with the arrays capacity, bytes and cost")
      ->required()
      ->type_name("");
  command
      .add_option_function<std::string>(
          "--method", [=](const std::string& name) { arguments->method = table_method_named(name); },
          "search (the default), first-available, two-phase or greedy")
      ->type_name("NAME");
  command.add_flag("--json", arguments->json, "Print the result as JSON");
  command.callback([arguments] { place_tables_of(*arguments); });
}

}  // namespace sluice::cli
