#include "tools/cli/partitioning.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "sluice/files.h"
#include "sluice/partitioning_file.h"
#include "sluice/sizes.h"
#include "sluice/system_file.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/summary.h"

namespace sluice::cli {
namespace {

constexpr std::size_t partition_rows = 40;
constexpr std::size_t table_rows = 40;

std::string rows_left_out(std::size_t count, std::size_t shown) {
  return count > shown ? fmt::format("  and {} more; --json has all\n", format_count(count - shown)) : "";
}

std::string summarize_devices(const Partitioning& whole) {
  constexpr auto row = "  {:<12}{:>7} {:>15}{:>7}{:>12}{:>12}{:>12}\n";
  const System& system = *whole.system;
  const std::vector<int> owners = system.device_backends();
  const std::vector<DeviceUse> uses = whole.devices();
  const auto interval = static_cast<double>(std::max<Cycles>(whole.interval(), 1));
  std::string text = fmt::format(row, "device", "parts", "cycles", "busy", "arena", "memory", "free");
  for (int device = 0; device < uses.size(); ++device) {
    const DeviceUse& use = uses[device];
    const Bytes memory = system.backends[owners[device]].memory;
    text += fmt::format(row, shortened(system.device_name(device), 11), use.parts, format_count(use.cycles),
                        fmt::format("{:.0f}%", 100 * static_cast<double>(use.cycles) / interval),
                        format_size(use.arena), format_size(use.memory),
                        memory == unlimited ? "-" : format_size(memory - use.memory));
  }
  return text;
}

std::string summarize_partitions(const Partitioning& whole) {
  constexpr auto row = "  {:>3}  {:<11}{:>6} {:>13} {:>10}{:>11}{:>11}{:>11}  {}\n";
  std::string text =
      fmt::format(row, "#", "device", "parts", "cycles", "transfer", "in", "out", "constants", "ends with");
  for (std::size_t i = 0; i < std::min(whole.partitions.size(), partition_rows); ++i) {
    const Partition& partition = whole.partitions[i];
    const Footprint& footprint = partition.footprint;
    const Part& last = whole.graph->parts[partition.parts.back()];
    text += fmt::format(
        row, i, partition.replicated ? "any" : shortened(whole.system->device_name(partition.device), 10),
        partition.parts.size(), format_count(partition.cycles()), format_count(partition.transfer_cycles),
        format_size(footprint.inputs), format_size(footprint.outputs), format_size(footprint.constants),
        fmt::format("{} ({})", shortened(last.name, 24), to_string(last.op.kind)));
  }
  return text + rows_left_out(whole.partitions.size(), partition_rows);
}

std::string describe_cycles(Cycles cycles, const System& system) {
  const std::string time = latency(cycles, system.backends[0].target);
  return counted(cycles, "cycle") + (time.empty() ? "" : " (" + time + ")");
}

}  // namespace

CLI::Option* add_system_option(CLI::App& command, std::string& system) {
  CLI::Option* option = command
                            .add_option("--system", system,
                                        "Back ends to split the model between, such as ethos-u55-cortex-m55")
                            ->type_name("NAME|FILE");
  for (const char* name : {"--target", "--accelerator-config", "--config", "--system-config", "--memory-mode",
                           "--arena-cache-size", "--budget", "--time-limit"}) {
    if (CLI::Option* replaced = command.get_option_no_throw(name)) option->excludes(replaced);
  }
  return option;
}

Partitioning split(const Graph& graph, System system, PartitionOptions options) {
  Partitioning whole = [&] {
    const Interrupt interrupt;
    options.stop = interrupt.token();
    return partition(graph, std::move(system), options);
  }();
  try {
    if (whole) verify(whole);
  } catch (const ScheduleError& error) {
    throw InternalError("the partitioning does not verify: ", error.what());
  }
  return whole;
}

Partitioning obtain_partitioning(const ScheduleOptions& options, const std::string& system_name) {
  const Problem problem = load_problem(options.problem);
  require_one_shape(problem, "a partitioning");
  System system = find_system(system_name, {*problem.target});
  if (options.file.empty()) {
    Partitioning whole =
        split(*problem.graph, std::move(system), {{}, options.search.space, options.search.threads});
    if (!whole) throw DoesNotFit(to_string(*whole.shortfall));
    return whole;
  }
  Partitioning whole = read_partitioning(parse_json(read_text_file(options.file), options.file),
                                         *problem.graph, std::move(system));
  verify(whole);
  return whole;
}

std::string summarize_partitioning(const Partitioning& whole) {
  const System& system = *whole.system;
  std::string text = fmt::format("{} ({}) on {}: {}, strategy {}{}\n\n", shortened(whole.graph->name, 60),
                                 counted(std::ssize(whole.graph->parts), "part"), shortened(system.name, 60),
                                 counted(std::ssize(whole.partitions), "partition"),
                                 to_string(whole.strategy), whole.exact ? "" : " (not proven best)");
  text += summarize_devices(whole) + '\n' + summarize_partitions(whole) + '\n';
  if (!whole.tables.empty()) {
    text += summarize_tables(whole.tables, [&](int device) { return system.device_name(device); }) + '\n';
  }
  text += fmt::format("One request:      {}\n", describe_cycles(whole.cycles(), system));
  text += fmt::format("Busiest device:   {} a request\n", describe_cycles(whole.interval(), system));
  return text +
         fmt::format("Held by the host: at most {} between partitions\n", describe_bytes(whole.handover()));
}

std::string summarize_tables(std::span<const PlacedTable> tables,
                             const std::function<std::string(int)>& device_name) {
  constexpr auto row = "  {:<26}{:>12}{:>10}{:>14}{:>14}\n";
  std::string text = fmt::format(row, "table", "size", "device", "cost", "cost/MiB");
  for (std::size_t i = 0; i < std::min(tables.size(), table_rows); ++i) {
    const Table& table = tables[i].table;
    text += fmt::format(row, table.name.empty() ? std::to_string(i) : shortened(table.name, 25),
                        format_size(table.bytes), shortened(device_name(tables[i].device), 9),
                        format_count(table.cost), cost_per_mib(table.cost, table.bytes));
  }
  return text + rows_left_out(tables.size(), table_rows);
}

std::string cost_per_mib(std::int64_t cost, Bytes bytes) {
  if (bytes == 0) return "-";
  const double ratio = 0x1p20 * static_cast<double>(cost) / static_cast<double>(bytes);
  return fmt::format("{:.{}f}", ratio, ratio < 100 ? 3 : 0);
}

}  // namespace sluice::cli
