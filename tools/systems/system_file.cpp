#include "sluice/system_file.h"

#include "sluice/files.h"
#include "sluice/targets.h"

namespace sluice {
namespace {

constexpr std::pair<std::string_view, std::string_view> shipped_systems[] = {
#include "shipped_systems.inc"
};

constexpr Cycles max_overhead = Cycles{1} << 40;

/// ["conv2d", "add"], or "conv2d,add".
OperatorList read_operators(const JsonValue& value) {
  if (value.is_text()) return value.parsed(parse_operator_list);
  OperatorList list;
  for (const JsonValue& name : value.items()) {
    list.push_back(name.parsed([](std::string_view text) { return OperatorKind(text); }));
  }
  return list;
}

FusionRules read_fusion(const JsonValue& value) {
  value.allow_keys({"style", "max_depth", "max_exits", "taps", "patterns"});
  FusionRules rules;
  if (const auto style = value.find("style"))
    rules.style = Fusion{style->one_of({"none", "fusing", "arbitrary"})};
  if (const auto depth = value.find("max_depth"))
    rules.max_depth = static_cast<int>(depth->integer(0, max_parts));
  if (const auto exits = value.find("max_exits"))
    rules.max_exits = static_cast<int>(exits->integer(0, max_parts));
  if (const auto taps = value.find("taps")) rules.taps = taps->boolean();
  if (const auto patterns = value.find("patterns")) {
    for (const JsonValue& pattern : patterns->items()) rules.patterns.push_back(read_operators(pattern));
  }
  return rules;
}

Link read_link(const JsonValue& value) {
  value.allow_keys({"bandwidth", "latency"});
  Link link;
  if (const auto bandwidth = value.find("bandwidth")) link.bandwidth = bandwidth->rate();
  if (const auto latency = value.find("latency")) link.latency = latency->integer(0, max_overhead);
  return link;
}

Roofline read_roofline(const JsonValue& value) {
  value.allow_keys({"peak_ops", "dram_bandwidth", "sram_bandwidth", "sram_capacity"});
  return {value["peak_ops"].rate(), value["dram_bandwidth"].rate(), value["sram_bandwidth"].rate(),
          value["sram_capacity"].bytes()};
}

Target read_backend_target(const std::optional<JsonValue>& value, const SystemContext& context) {
  if (!value) return context.own_target ? *context.own_target : find_target({});
  if (!value->is_text() || !value->text().ends_with(".json")) return read_target(*value);
  return value->parsed([&](const std::string& name) {
    const std::filesystem::path file = context.folder / name;
    if (context.before_reading) context.before_reading(file);
    return find_target({file.string()});
  });
}

Backend read_backend(const JsonValue& value, const SystemContext& context) {
  value.allow_keys({"name", "target", "devices", "memory", "budget", "allow", "deny", "fusion", "link",
                    "launch_cycles", "roofline"});
  Backend backend{value["name"].text(), read_backend_target(value.find("target"), context)};
  if (const auto devices = value.find("devices"))
    backend.devices = static_cast<int>(devices->integer(1, max_devices));
  if (const auto memory = value.find("memory")) backend.memory = memory->bytes();
  if (const auto budget = value.find("budget")) backend.budget = budget->bytes();
  if (const auto allow = value.find("allow")) backend.allow = read_operators(*allow);
  if (const auto deny = value.find("deny")) backend.deny = read_operators(*deny);
  if (const auto fusion = value.find("fusion")) backend.fusion = read_fusion(*fusion);
  if (const auto link = value.find("link")) backend.link = read_link(*link);
  if (const auto cycles = value.find("launch_cycles"))
    backend.launch_cycles = cycles->integer(0, max_overhead);
  if (const auto roofline = value.find("roofline")) backend.roofline = read_roofline(*roofline);
  return backend;
}

void read_table_choices(const JsonValue& value, System& system) {
  value.allow_keys({"method", "threshold", "neighbours"});
  if (const auto method = value.find("method")) system.table_method = method->parsed(table_method_named);
  if (const auto threshold = value.find("threshold")) system.table_threshold = threshold->bytes();
  if (const auto neighbours = value.find("neighbours")) {
    constexpr bool Neighbours::*kinds[] = {&Neighbours::layer_norm, &Neighbours::tanh, &Neighbours::concat,
                                           &Neighbours::tile};
    for (const JsonValue& kind : neighbours->items()) {
      system.neighbours.*kinds[kind.one_of({"layer_norm", "tanh", "concat", "tile"})] = true;
    }
  }
}

System read_named_system(std::string_view text, const std::filesystem::path& path, SystemContext context) {
  context.folder = path.parent_path();
  System system = read_system(parse_json(text, path.string()), context);
  if (system.name.empty()) system.name = path.stem().string();
  return system;
}

}  // namespace

System read_system(const JsonValue& value, const SystemContext& context) {
  value.allow_keys({"name", "about", "backends", "strategy", "contexts", "pins", "tables"});
  System system;
  if (const auto name = value.find("name")) system.name = name->text();
  for (const JsonValue& item : value["backends"].items()) {
    system.backends.push_back(read_backend(item, context));
  }
  if (const auto strategy = value.find("strategy")) system.strategy = strategy->parsed(strategy_named);
  if (const auto contexts = value.find("contexts"))
    system.contexts = static_cast<int>(contexts->integer(1, max_contexts));
  if (const auto pins = value.find("pins")) {
    for (const auto& [part, backend] : pins->members()) system.pins[part] = backend.text();
  }
  if (const auto tables = value.find("tables")) read_table_choices(*tables, system);
  value.within([&] { validate(system); });
  return system;
}

System find_system(const std::string& name, const SystemContext& context) {
  std::string names;
  for (const auto& [shipped, text] : shipped_systems) {
    if (shipped == name) return read_named_system(text, name, context);
    names.append(names.empty() ? "" : ", ").append(shipped);
  }
  if (std::error_code ignored; !std::filesystem::exists(name, ignored)) {
    throw InputError("'", name, "' is neither a file nor a shipped system; those are ", names);
  }
  if (context.before_reading) context.before_reading(name);
  return read_named_system(read_text_file(name), name, context);
}

}  // namespace sluice
