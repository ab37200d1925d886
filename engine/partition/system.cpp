#include "sluice/system.h"

#include <cmath>

#include "engine/partition/names.h"
#include "sluice/error.h"
#include "sluice/work.h"

namespace sluice {
namespace {

constexpr std::string_view opaque_prefix = "opaque:";
constexpr std::string_view strategy_names[] = {"automatic", "fastest", "balanced", "memory", "tables"};
constexpr int max_backends = 64;

void validate(const Backend& backend) {
  const auto require = [&](bool holds, const auto&... what) {
    if (!holds) throw InputError("back end '", backend.name, "': ", what...);
  };
  constexpr Cycles large = Cycles{1} << 40;
  const auto is_speed = [](double speed) { return speed >= 0 && std::isfinite(speed); };
  validate(backend.target);
  require(backend.devices >= 1 && backend.devices <= max_devices, "devices must be from 1 to ", max_devices);
  require(backend.memory >= 0 && backend.memory <= unlimited, "memory must be from 0 to 2^60 bytes");
  require(backend.budget >= 0, "the budget cannot be negative");
  require(backend.fusion.max_depth >= 0 && backend.fusion.max_exits >= 0, "fusion limits cannot be negative");
  for (const OperatorList& pattern : backend.fusion.patterns) require(!pattern.empty(), "a pattern is empty");
  require(is_speed(backend.link.bandwidth), "the link's bandwidth cannot be negative");
  require(backend.link.latency >= 0 && backend.link.latency <= large,
          "the link's latency must be from 0 to 2^40");
  require(backend.launch_cycles >= 0 && backend.launch_cycles <= large,
          "launch_cycles must be from 0 to 2^40");
  if (const auto& roofline = backend.roofline) {
    require(is_speed(roofline->peak_ops) && is_speed(roofline->dram_bandwidth) &&
                is_speed(roofline->sram_bandwidth) && roofline->sram_capacity >= 0,
            "the roofline's figures cannot be negative");
  }
}

}  // namespace

OperatorKind::OperatorKind(std::string_view name) {
  if (name.starts_with(opaque_prefix) && name != opaque_prefix) {
    name_ = name.substr(opaque_prefix.size());
    return;
  }
  std::vector<std::string_view> names;
  for (int kind = 0; kind <= static_cast<int>(Op::gather); ++kind)
    names.push_back(to_string(static_cast<Op>(kind)));
  const auto found = std::ranges::find(names, partitioner::folded(name), partitioner::folded);
  if (found == names.end()) {
    throw InputError("unknown operator '", name, "'; the nearest is '",
                     partitioner::nearest_name(name, names),
                     "' (write 'opaque:NAME' for one that Sluice has no kind for)");
  }
  kind_ = static_cast<Op>(found - names.begin());
}

OperatorList parse_operator_list(std::string_view names) {
  OperatorList list;
  while (!names.empty()) {
    const std::size_t length = std::min(names.find(','), names.size());
    list.emplace_back(names.substr(0, length));
    names.remove_prefix(std::min(length + 1, names.size()));
  }
  return list;
}

bool Backend::admits(const Operator& op) const {
  const auto matches = [&](const OperatorKind& kind) { return kind.matches(op); };
  return std::ranges::none_of(deny, matches) && (allow.empty() || std::ranges::any_of(allow, matches));
}

std::string_view to_string(Strategy strategy) { return strategy_names[static_cast<int>(strategy)]; }

Strategy strategy_named(std::string_view name) {
  return static_cast<Strategy>(partitioner::position_of(name, strategy_names, "strategy"));
}

Cycles System::common_cycles(int backend, double cycles) const {
  const double own = backends[backend].target.clock_hz;
  if (own > 0 && clock_hz() > 0) cycles *= clock_hz() / own;
  return static_cast<Cycles>(std::min(std::ceil(cycles), static_cast<double>(max_part_cycles)));
}

Cycles System::transfer_cycles(int backend, const Footprint& footprint) const {
  const Link& link = backends[backend].link;
  const auto bytes = static_cast<double>(footprint.inputs + footprint.outputs);
  const double tensors = footprint.input_count + footprint.output_count;
  return common_cycles(backend, static_cast<double>(backends[backend].launch_cycles) +
                                    tensors * static_cast<double>(link.latency) +
                                    (link.bandwidth > 0 ? bytes / link.bandwidth : 0));
}

int System::first_device(int backend) const {
  int device = 0;
  for (int id = 0; id < backend; ++id) device += backends[id].devices;
  return device;
}

std::vector<int> System::device_backends() const {
  std::vector<int> owners;
  for (int id = 0; id < backends.size(); ++id) owners.insert(owners.end(), backends[id].devices, id);
  return owners;
}

std::string System::device_name(int device) const {
  for (const Backend& backend : backends) {
    if (device < backend.devices) return backend.name + (backend.devices > 1 ? std::to_string(device) : "");
    device -= backend.devices;
  }
  throw InputError("system '", name, "' has too few devices");
}

void validate(const System& system) {
  if (system.backends.empty() || system.backends.size() > max_backends) {
    throw InputError("a system must have from 1 to ", max_backends, " back ends");
  }
  std::vector<std::string_view> names;
  for (const Backend& backend : system.backends) {
    validate(backend);
    if (std::count(names.begin(), names.end(), backend.name) > 0) {
      throw InputError("two back ends are called '", backend.name, "'");
    }
    if (!backend.fusion.patterns.empty() && system.strategy > Strategy::fastest) {
      throw InputError("back end '", backend.name, "': only the strategy 'fastest' can follow patterns");
    }
    names.push_back(backend.name);
  }
  if (system.device_backends().size() > max_devices)
    throw InputError("there are more than ", max_devices, " devices");
  if (system.contexts < 1 || system.contexts > max_contexts) {
    throw InputError("contexts must be from 1 to ", max_contexts);
  }
  if (system.strategy == Strategy::tables && names.size() > 1) {
    throw InputError("the strategy 'tables' needs a system of one back end");
  }
  for (const auto& [part, backend] : system.pins) {
    if (std::count(names.begin(), names.end(), backend) == 0) {
      throw InputError("'", part, "' is pinned to the unknown back end '", backend, "'; the nearest is '",
                       partitioner::nearest_name(backend, names), "'");
    }
  }
}

}  // namespace sluice
