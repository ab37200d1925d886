#include "sluice/partitioning_file.h"

#include "sluice/schedule_file.h"
#include "sluice/work.h"
#include "tools/systems/shortfall_json.h"

namespace sluice {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view partitioning_format = "sluice-partitioning";
constexpr int partitioning_version = 1;

Json partition_entry(const Partitioning& whole, const Partition& partition) {
  const Graph& graph = *partition.schedule.graph;
  const auto names = [&](const std::vector<TensorId>& ids) {
    Json list = Json::array();
    for (const TensorId id : ids) list.push_back(graph.tensors[id].name);
    return list;
  };
  const Footprint& footprint = partition.footprint;
  Json entry{{"backend", whole.system->backends[partition.backend].name},
             {"device", partition.device},
             {"replicated", partition.replicated},
             {"cycles", partition.cycles()},
             {"compute_cycles", partition.compute_cycles},
             {"transfer_cycles", partition.transfer_cycles},
             {"arena", partition.schedule.arena()},
             {"footprint",
              {{"total", footprint.total(whole.system->contexts)},
               {"inputs", footprint.inputs},
               {"peer_inputs", footprint.peer_inputs},
               {"outputs", footprint.outputs},
               {"constants", footprint.constants},
               {"deferred", footprint.deferred}}},
             {"parts", partition.parts},
             {"part_names", Json::array()},
             {"inputs", names(graph.inputs)},
             {"outputs", names(graph.outputs)},
             {"tensors", partition.tensors},
             {"schedule", Json::parse(to_json(partition.schedule))}};
  for (const Part& part : graph.parts) entry["part_names"].push_back(part.name);
  return entry;
}

void add_result(const Partitioning& whole, Json& json) {
  const System& system = *whole.system;
  json["cycles"] = whole.cycles();
  json["interval"] = whole.interval();
  json["handover"] = whole.handover();
  const std::vector<int> owners = system.device_backends();
  const std::vector<DeviceUse> uses = whole.devices();
  for (int device = 0; device < uses.size(); ++device) {
    const Backend& backend = system.backends[owners[device]];
    json["devices"].push_back({{"name", system.device_name(device)},
                               {"backend", backend.name},
                               {"parts", uses[device].parts},
                               {"cycles", uses[device].cycles},
                               {"memory", uses[device].memory},
                               {"capacity", backend.memory == unlimited ? Json() : Json(backend.memory)},
                               {"arena", uses[device].arena}});
  }
  json["tables"] = Json::array();
  for (const auto& [table, device] : whole.tables) {
    json["tables"].push_back(
        {{"name", table.name}, {"bytes", table.bytes}, {"cost", table.cost}, {"device", device}});
  }
  json["partitions"] = Json::array();
  for (const Partition& partition : whole.partitions)
    json["partitions"].push_back(partition_entry(whole, partition));
}

class PartitionReader {
 public:
  PartitionReader(const Graph& graph, const System& system)
      : graph_(graph), system_(system), subgraphs_(graph), tally_(graph) {}

  Partition operator()(const JsonValue& entry) {
    const std::string& name = entry["backend"].text();
    const auto backend = std::ranges::find(system_.backends, name, &Backend::name);
    if (backend == system_.backends.end()) {
      throw ScheduleError(entry.place(), ": '", system_.name, "' has no back end '", name, "'");
    }
    Partition partition{static_cast<int>(backend - system_.backends.begin()),
                        static_cast<int>(entry["device"].integer(0, max_devices)),
                        entry["replicated"].boolean()};
    for (const JsonValue& part : entry["parts"].items()) {
      const PartId lowest = partition.parts.empty() ? 0 : partition.parts.back() + 1;
      partition.parts.push_back(static_cast<PartId>(part.integer(lowest, std::ssize(graph_.parts) - 1)));
    }
    Subgraph cut = subgraphs_(partition.parts, *backend);
    partition.tensors = std::move(cut.tensors);
    partition.footprint = tally_.of(partition.parts);
    partition.schedule = ScheduleFile(entry["schedule"])
                             .schedule(std::make_shared<Graph>(std::move(cut.graph)),
                                       std::make_shared<Target>(backend->target));
    partition.compute_cycles = entry["compute_cycles"].integer(0, max_cycles);
    partition.transfer_cycles = entry["transfer_cycles"].integer(0, max_cycles);
    return partition;
  }

 private:
  const Graph& graph_;
  const System& system_;
  Subgraphs subgraphs_;
  FootprintTally tally_;
};

}  // namespace

std::string to_json(const Partitioning& partitioning) {
  Json json{{"format", partitioning_format},
            {"version", partitioning_version},
            {"model", partitioning.graph->name},
            {"fingerprint", fingerprint(*partitioning.graph)},
            {"system", partitioning.system->name},
            {"strategy", to_string(partitioning.strategy)},
            {"contexts", partitioning.system->contexts},
            {"clock_hz", partitioning.system->clock_hz()},
            {"exact", partitioning.exact},
            {"candidates", partitioning.candidates},
            {"estimates", partitioning.estimates},
            {"shortfall", shortfall_json(partitioning.shortfall)}};
  if (partitioning) add_result(partitioning, json);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Partitioning read_partitioning(const JsonValue& value, Graph graph, System system) {
  value["format"].one_of({partitioning_format});
  value["version"].integer(partitioning_version, partitioning_version);
  if (value["fingerprint"].text() != fingerprint(graph)) {
    throw ScheduleError(value.place(), " was made for another model, '", value["model"].text(),
                        "', or with other shapes, kept or external tensors");
  }
  Partitioning whole{std::make_shared<Graph>(std::move(graph)), std::make_shared<System>(std::move(system)),
                     value["strategy"].parsed(strategy_named)};
  whole.exact = value["exact"].boolean();
  PartitionReader read(*whole.graph, *whole.system);
  for (const JsonValue& entry : value["partitions"].items()) whole.partitions.push_back(read(entry));
  return whole;
}

}  // namespace sluice
