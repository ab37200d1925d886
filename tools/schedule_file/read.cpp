#include <unordered_map>

#include "sluice/assemble.h"
#include "sluice/schedule_file.h"
#include "sluice/targets.h"
#include "sluice/work.h"
#include "tools/schedule_file/vocabulary.h"

namespace sluice {
namespace {

std::vector<JsonValue> items_of(const JsonValue& object, std::string_view key) {
  const std::optional<JsonValue> list = object.find(key);
  return list ? list->items() : std::vector<JsonValue>();
}

Shape read_shape(const JsonValue& list) {
  Shape shape;
  for (const JsonValue& extent : list.items()) {
    if (shape.size() == shape.capacity()) list.reject("too many axes");
    shape.push_back(extent.integer(0, max_extent));
  }
  return shape;
}

/// Finds a graph's parts, or its tensors, by index or by name.
class Directory {
 public:
  template <class Named>
  Directory(const std::vector<Named>& all, const char* noun) : noun_(noun), count_(std::ssize(all)) {
    for (int id = 0; id < count_; ++id) {
      if (const auto [entry, added] = ids_.emplace(all[id].name, id); !added) entry->second = ambiguous;
    }
  }

  int operator()(const JsonValue& value) const {
    if (!value.is_text()) {
      if (value.integer(0) < count_) return static_cast<int>(value.integer());
      throw ScheduleError(value.place(), ": the model has no ", noun_, " ", value.integer());
    }
    const auto entry = ids_.find(value.text());
    if (entry == ids_.end()) {
      throw ScheduleError(value.place(), ": the model has no ", noun_, " '", value.text(), "'");
    }
    if (entry->second == ambiguous) value.reject("several ", noun_, "s have this name, so give an index");
    return entry->second;
  }

 private:
  static constexpr int ambiguous = -1;

  const char* noun_;
  std::int64_t count_;
  std::unordered_map<std::string_view, int> ids_;
};

class EntryReader {
 public:
  EntryReader(const Graph& graph, const Target& target)
      : graph_(graph), target_(target), parts_(graph.parts, "part"), tensors_(graph.tensors, "tensor") {}

  TensorId tensor(const JsonValue& value) const { return tensors_(value); }

  RegionId region(const std::string& name, const JsonValue& place) const {
    try {
      return target_.region(name);
    } catch (const InputError& error) {
      throw ScheduleError(place.place(), ": ", error.what());
    }
  }

  Plan plan(const JsonValue& entry) const {
    entry.allow_keys({"stages", "stripe", "reuse", "reused", "memory", "cycles"});
    Plan plan;
    for (const JsonValue& item : entry["stages"].items()) plan.stages.push_back(stage(item));
    if (plan.stages.empty()) entry["stages"].reject("a plan needs at least one part");
    const Part& last = graph_.parts[plan.stages.back().part];
    const Shape space = graph_.space(last);
    const std::optional<JsonValue> stripe = entry.find("stripe");
    plan.stripe = stripe ? read_shape(*stripe) : space;
    if (last.reduction && plan.stripe.size() + 1 == space.size()) plan.stripe.push_back(space.back());
    if (const auto reuse = entry.find("reuse")) plan.reuse = Reuse{reuse->one_of(vocabulary::reuses)};
    if (plan.reuse == Reuse::in_place || plan.reuse == Reuse::overwrite)
      plan.reused = tensors_(entry["reused"]);
    return plan;
  }

  Buffer buffer(const JsonValue& entry) const {
    entry.allow_keys({"kind", "tensor", "part", "input", "shape", "slots", "bytes", "first_plan", "last_plan",
                      "region", "address", "name"});
    const auto small = [](const JsonValue& value) { return static_cast<int>(value.integer(0, max_parts)); };
    Buffer buffer{BufferKind{entry["kind"].one_of(vocabulary::buffer_kinds)}};
    if (const auto tensor = entry.find("tensor")) buffer.tensor = tensors_(*tensor);
    if (const auto part = entry.find("part")) buffer.part = parts_(*part);
    if (const auto input = entry.find("input")) buffer.input = small(*input);
    if (const auto slots = entry.find("slots")) buffer.slots = small(*slots);
    buffer.shape = read_shape(entry["shape"]);
    buffer.bytes = entry["bytes"].bytes();
    buffer.first_plan = small(entry["first_plan"]);
    buffer.last_plan = small(entry["last_plan"]);
    const std::optional<JsonValue> name = entry.find("region");
    buffer.region = name ? region(name->text(), *name) : external_region;
    buffer.address = entry["address"].bytes();
    return buffer;
  }

 private:
  Stage stage(const JsonValue& entry) const {
    Stage stage{parts_(entry.is_object() ? entry["part"] : entry)};
    for (const TensorId id : graph_.parts[stage.part].inputs) {
      stage.access.push_back(graph_.tensors[id].external ? Access::copy_slices : Access::in_place);
    }
    if (!entry.is_object()) return stage;
    entry.allow_keys({"part", "name", "making", "rows", "block", "access"});
    if (const auto making = entry.find("making")) stage.making = Making{making->one_of(vocabulary::makings)};
    if (const auto rows = entry.find("rows")) stage.rows = rows->integer(0, max_extent);
    const std::vector<JsonValue> given = items_of(entry, "access");
    if (given.size() > stage.access.size()) given.back().reject("there is no such input");
    for (int i = 0; i < given.size(); ++i) stage.access[i] = Access{given[i].one_of(vocabulary::accesses)};
    return stage;
  }

  const Graph& graph_;
  const Target& target_;
  Directory parts_;
  Directory tensors_;
};

void check_model(const JsonValue& root, const Graph& graph) {
  const std::optional<JsonValue> model = root.find("model");
  const std::optional<JsonValue> recorded = model ? model->find("fingerprint") : std::nullopt;
  if (!recorded || recorded->text() == fingerprint(graph)) return;
  const std::optional<JsonValue> name = model->find("name");
  throw ScheduleError(root.place(), " was made for another model, '", name ? name->text() : "", "' (",
                      recorded->text(), "), not for '", graph.name, "' (", fingerprint(graph), ")",
                      name && name->text() == graph.name ? ": the file or its --shape differs" : "");
}

/// Replaces the figures that were worked out by those that the file claims.
void read_claims(const JsonValue& entry, Bytes& memory, Cycles& cycles) {
  if (const auto claim = entry.find("memory")) memory = claim->bytes();
  if (const auto claim = entry.find("cycles")) cycles = claim->integer(0, max_cycles);
}

}  // namespace

ReadOptions ModelSettings::read_options() const {
  return {external_inputs, external_outputs, keep, largest(shapes)};
}

ScheduleFile::ScheduleFile(JsonValue root) : root_(std::move(root)) {
  if (root_.is_object() && root_.find("partitions")) root_.reject("a partitioning needs its --system");
  if (!root_.is_object() || !root_.find("plans")) root_.reject("not a schedule file, as it has no \"plans\"");
  if (const auto format = root_.find("format")) format->one_of({vocabulary::format});
  if (const auto version = root_.find("version"); version && version->integer() != schedule_file_version) {
    version->reject("this Sluice reads version ", schedule_file_version, ", not ", version->integer());
  }
  root_.allow_keys({"$schema", "format", "version", "model", "target", "memory", "cycles", "arenas",
                    "least_arena", "spilled", "plans", "buffers"});
}

ModelSettings ScheduleFile::settings() const {
  ModelSettings settings;
  const std::optional<JsonValue> model = root_.find("model");
  if (!model) return settings;
  model->allow_keys({"name", "fingerprint", "external_inputs", "external_outputs", "keep", "shapes"});
  if (const auto flag = model->find("external_inputs")) settings.external_inputs = flag->boolean();
  if (const auto flag = model->find("external_outputs")) settings.external_outputs = flag->boolean();
  for (const JsonValue& name : items_of(*model, "keep")) settings.keep.push_back(name.text());
  if (const auto shapes = model->find("shapes")) {
    for (const auto& [name, range] : shapes->members())
      settings.shapes[name] = range.parsed(parse_shape_range);
  }
  return settings;
}

std::optional<Target> ScheduleFile::target() const {
  const std::optional<JsonValue> target = root_.find("target");
  return target ? std::optional(read_target(*target)) : std::nullopt;
}

Schedule ScheduleFile::schedule(std::shared_ptr<const Graph> graph,
                                std::shared_ptr<const Target> target) const {
  check_model(root_, *graph);
  const EntryReader read(*graph, *target);
  Schedule schedule{std::move(graph), std::move(target)};
  const std::vector<JsonValue> plans = root_["plans"].items();
  for (const JsonValue& entry : plans) schedule.plans.push_back(read.plan(entry));
  for (const JsonValue& tensor : items_of(root_, "spilled")) schedule.spilled.push_back(read.tensor(tensor));
  std::sort(schedule.spilled.begin(), schedule.spilled.end());

  derive(schedule);
  if (choices_only()) {
    assign_addresses(schedule);
  } else {
    schedule.buffers.clear();
    schedule.arenas.assign(schedule.target->regions.size(), 0);
    for (const JsonValue& entry : root_["buffers"].items()) {
      const Buffer& buffer = schedule.buffers.emplace_back(read.buffer(entry));
      if (buffer.region == external_region) continue;
      schedule.arenas[buffer.region] =
          std::max(schedule.arenas[buffer.region], buffer.address + buffer.bytes);
    }
    if (const auto least = root_.find("least_arena")) schedule.least_arena = least->boolean();
  }

  read_claims(root_, schedule.memory, schedule.cycles);
  for (int i = 0; i < plans.size(); ++i)
    read_claims(plans[i], schedule.plans[i].memory, schedule.plans[i].cycles);
  if (const auto arenas = root_.find("arenas")) {
    for (const auto& [name, size] : arenas->members())
      schedule.arenas[read.region(name, size)] = size.bytes();
  }
  return schedule;
}

}  // namespace sluice
