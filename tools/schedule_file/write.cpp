#include <nlohmann/json.hpp>

#include "sluice/loop_nest.h"
#include "sluice/schedule_file.h"
#include "sluice/targets.h"
#include "tools/schedule_file/vocabulary.h"

namespace sluice {
namespace {

using Json = nlohmann::ordered_json;

template <class Enum>
std::string_view word(vocabulary::Words words, Enum value) {
  return words.begin()[static_cast<int>(value)];
}

Json model_entry(const Graph& graph, const ModelSettings& settings) {
  Json shapes = Json::object();
  for (const auto& [name, range] : settings.shapes) shapes[name] = to_string(range);
  return {{"name", graph.name},
          {"fingerprint", fingerprint(graph)},
          {"external_inputs", settings.external_inputs},
          {"external_outputs", settings.external_outputs},
          {"keep", settings.keep},
          {"shapes", shapes}};
}

/// The block of each part that has steps.
std::vector<Shape> blocks_by_part(const Schedule& schedule) {
  std::vector<Shape> blocks(schedule.graph->parts.size());
  for (const LoopNest& nest : loop_nests(schedule)) {
    for (const StageNest& stage : nest.prologue) blocks[stage.part] = stage.block;
    for (const Clock& clock : nest.clocks) {
      for (const StageNest& stage : clock.stages) blocks[stage.part] = stage.block;
    }
  }
  return blocks;
}

Json plan_entry(const Graph& graph, const Plan& plan, const std::vector<Shape>& blocks) {
  Json entry{{"stripe", plan.stripe}};
  if (plan.reuse != Reuse::none) entry["reuse"] = word(vocabulary::reuses, plan.reuse);
  if (plan.reused >= 0) entry["reused"] = plan.reused;
  entry["memory"] = plan.memory;
  entry["cycles"] = plan.cycles;
  for (const Stage& stage : plan.stages) {
    Json& item =
        entry["stages"].emplace_back(Json{{"part", stage.part}, {"name", graph.parts[stage.part].name}});
    if (stage.making != Making::rolling) item["making"] = word(vocabulary::makings, stage.making);
    if (stage.rows != 0) item["rows"] = stage.rows;
    if (!blocks[stage.part].empty()) item["block"] = blocks[stage.part];
    if (std::ranges::count(stage.access, Access::in_place) == stage.access.size()) continue;
    for (int i = 0; i < graph.parts[stage.part].inputs.size(); ++i) {
      item["access"].push_back(word(vocabulary::accesses, stage.access_to(i)));
    }
  }
  return entry;
}

Json buffer_entry(const Schedule& schedule, const Buffer& buffer) {
  Json entry{{"kind", word(vocabulary::buffer_kinds, buffer.kind)}};
  if (buffer.tensor >= 0) entry["tensor"] = buffer.tensor;
  if (buffer.part >= 0) entry["part"] = buffer.part;
  if (buffer.input >= 0) entry["input"] = buffer.input;
  entry["shape"] = buffer.shape;
  if (buffer.slots != 1) entry["slots"] = buffer.slots;
  entry["bytes"] = buffer.bytes;
  entry["first_plan"] = buffer.first_plan;
  entry["last_plan"] = buffer.last_plan;
  entry["region"] =
      buffer.region == external_region ? Json() : Json(schedule.target->regions[buffer.region].name);
  entry["address"] = buffer.address;
  if (buffer.tensor >= 0) entry["name"] = schedule.graph->tensors[buffer.tensor].name;
  return entry;
}

/// One line for each member and for each plan or buffer, so that files can be read and compared.
std::string lay_out(const Json& document) {
  const auto line = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text = "{";
  for (const auto& [key, value] : document.items()) {
    text += (text.size() > 1 ? ",\n  \"" : "\n  \"") + key + "\": ";
    if (value.is_array() && !value.empty() && value[0].is_object()) {
      for (const Json& item : value) text += (&item == &value[0] ? "[\n    " : ",\n    ") + line(item);
      text += "\n  ]";
    } else {
      text += line(value);
    }
  }
  return text + "\n}\n";
}

}  // namespace

ModelSettings settings_of(const Graph& graph) {
  const auto external = [&](TensorId id) { return graph.tensors[id].external; };
  ModelSettings settings{std::ranges::any_of(graph.inputs, external),
                         std::ranges::any_of(graph.outputs, external)};
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.kept) settings.keep.push_back(tensor.name);
  }
  std::map<std::string_view, int> namesakes;
  for (const TensorId id : graph.inputs) ++namesakes[graph.tensors[id].name];
  for (const TensorId id : graph.inputs) {
    const Tensor& input = graph.tensors[id];
    if (namesakes[input.name] == 1) settings.shapes[input.name] = range_of(source_shape(input));
  }
  return settings;
}

std::string to_json(const Schedule& schedule, const ModelSettings& settings) {
  const Target& target = *schedule.target;
  Json document{{"format", vocabulary::format},
                {"version", schedule_file_version},
                {"model", model_entry(*schedule.graph, settings)},
                {"target", Json::parse(target_json(target))},
                {"memory", schedule.memory},
                {"cycles", schedule.cycles},
                {"arenas", Json::object()},
                {"least_arena", schedule.least_arena},
                {"spilled", schedule.spilled},
                {"plans", Json::array()},
                {"buffers", Json::array()}};
  for (RegionId id = 0; id < target.regions.size(); ++id) {
    document["arenas"][target.regions[id].name] = schedule.arenas[id];
  }
  const std::vector<Shape> blocks = blocks_by_part(schedule);
  for (const Plan& plan : schedule.plans) {
    document["plans"].push_back(plan_entry(*schedule.graph, plan, blocks));
  }
  for (const Buffer& buffer : schedule.buffers) document["buffers"].push_back(buffer_entry(schedule, buffer));
  return lay_out(document);
}

}  // namespace sluice
