#include "engine/verify/declarations.h"

#include "sluice/storage.h"

namespace sluice::replay {
namespace {

bool exists(std::int64_t index, const auto& list) { return index >= 0 && index < std::ssize(list); }

void check_reuse(const Schedule& schedule, int number) {
  const Graph& graph = *schedule.graph;
  const Target& target = *schedule.target;
  const Capabilities& can = target.capabilities;
  const Plan& plan = schedule.plans[number];
  const Part& part = last_part(schedule, plan);
  const auto require = [&](bool holds, const char* what) {
    if (!holds) throw ScheduleError("plan ", number, ", part '", part.name, "': ", what);
  };
  if (plan.reuse == Reuse::none) return;
  if (plan.reuse == Reuse::view) {
    require(can.views, "the target has no views");
    return require(plan.stages.size() == 1 && sharing(graph, part, target) == Sharing::view,
                   "it cannot be a view");
  }
  require(exists(plan.reused, graph.tensors) && part.outputs.size() == 1, "it has no tensor to reuse");
  if (plan.reuse == Reuse::overwrite) {
    require(can.overwrite, "the target cannot overwrite inputs");
    return require(rows_outermost(graph.tensors[plan.reused], target) &&
                       rows_outermost(graph.tensors[part.outputs[0]], target),
                   "its layouts do not keep rows together, so it cannot overwrite an input");
  }
  require(can.in_place, "the target cannot run parts in place");
  require(plan.stages.size() == 1 && sharing(graph, part, target) == Sharing::in_place &&
              graph.tensors[plan.reused].shape == graph.tensors[part.outputs[0]].shape,
          "it cannot run in place");
}

/// Checks one buffer whose indexes are known to be valid.
class BufferCheck {
 public:
  BufferCheck(const Schedule& schedule, int index)
      : schedule_(schedule), target_(*schedule.target), index_(index), buffer_(schedule.buffers[index]) {}

  void run() const {
    require(buffer_.first_plan >= 0 && buffer_.first_plan <= buffer_.last_plan &&
                buffer_.last_plan <= final_plan(schedule_),
            "it lives through plans that do not exist");
    require(buffer_.slots == 1 || (buffer_.slots == 2 &&
                                   (buffer_.kind == BufferKind::copy || buffer_.kind == BufferKind::staging)),
            "it cannot have ", buffer_.slots, " slots");
    require(buffer_.bytes >= 0 && buffer_.bytes <= unlimited && buffer_.address >= 0 &&
                buffer_.address <= unlimited,
            "its address or size is out of range");
    require(
        buffer_.address % target_.alignment == 0 && buffer_.bytes % (target_.alignment * buffer_.slots) == 0,
        "its address and size must be multiples of the alignment, ", target_.alignment);
    require(buffer_.kind == BufferKind::whole || buffer_.region == target_.fast_region,
            "it must be in the fast region");
    if (buffer_.kind == BufferKind::scratch) return;

    const Tensor& tensor = schedule_.graph->tensors[buffer_.tensor];
    check_shape(tensor);
    if (buffer_.kind == BufferKind::whole) check_home(tensor);
    require(buffer_.kind != BufferKind::rolling || target_.capabilities.rolling_buffers,
            "the target has no rolling buffers");
    require(buffer_.kind != BufferKind::copy || target_.capabilities.copies || tensor.external,
            "the target cannot copy");
    const Bytes needed = slot_bytes(tensor);
    require(buffer_.bytes / buffer_.slots >= needed, "it has ", buffer_.bytes / buffer_.slots, " bytes, but ",
            to_string(buffer_.shape), " needs ", needed);
  }

 private:
  template <class... Pieces>
  void require(bool holds, const Pieces&... what) const {
    if (!holds) throw ScheduleError(name_of_buffer(schedule_, index_), ": ", what...);
  }

  void check_shape(const Tensor& tensor) const {
    double elements = 1;
    for (const std::int64_t extent : buffer_.shape) {
      require(extent >= 0, "its shape has a negative extent");
      elements *= static_cast<double>(std::max<std::int64_t>(extent, 1));
    }
    require(buffer_.shape.size() == tensor.shape.size() && elements <= 0x1p56, "its shape, ",
            to_string(buffer_.shape), ", does not suit a tensor of ", to_string(tensor.shape));
    if (buffer_.kind == BufferKind::whole) {
      const Shape stored = rounded(tensor.shape, storage_granule(tensor, target_));
      require(buffer_.shape == stored, "its shape must be ", to_string(stored));
    } else if (buffer_.kind == BufferKind::rolling || buffer_.kind == BufferKind::recompute) {
      const Shape granule = stripe_granule(tensor, target_);
      require(buffer_.shape == rounded(buffer_.shape, granule), "its shape must be a multiple of ",
              to_string(granule));
    }
  }

  void check_home(const Tensor& tensor) const {
    const Homes allowed = homes(tensor, target_);
    const bool spilled =
        std::binary_search(schedule_.spilled.begin(), schedule_.spilled.end(), buffer_.tensor);
    require(buffer_.region == (spilled ? allowed.spill : allowed.usual), "it is not in its tensor's region");
    require(tensor.role == Role::activation ||
                (buffer_.first_plan == 0 && buffer_.last_plan == final_plan(schedule_)),
            "constants and state must live through every plan");
  }

  Bytes slot_bytes(const Tensor& tensor) const {
    const std::int64_t elements = volume(buffer_.shape);
    if (buffer_.kind == BufferKind::accumulator) {
      const auto& reduction = schedule_.graph->parts[buffer_.part].reduction;
      require(reduction && target_.capabilities.streamed_reductions, "there is no reduction to stream");
      return elements * reduction->accumulator_bytes;
    }
    // The cost model compresses what is copied of a constant, so that is checked copy by copy.
    if (buffer_.kind == BufferKind::copy && tensor.role == Role::constant) return 0;
    return buffer_bytes(tensor, elements, target_);
  }

  const Schedule& schedule_;
  const Target& target_;
  int index_;
  const Buffer& buffer_;
};

bool indexes_exist(const Buffer& buffer, const Graph& graph, const Target& target) {
  if (buffer.region != external_region && !exists(buffer.region, target.regions)) return false;
  if (buffer.kind == BufferKind::scratch) return buffer.tensor == -1 && exists(buffer.part, graph.parts);
  if (!exists(buffer.tensor, graph.tensors)) return false;
  if (buffer.kind == BufferKind::copy) {
    return exists(buffer.part, graph.parts) && exists(buffer.input, graph.parts[buffer.part].inputs);
  }
  return buffer.kind != BufferKind::accumulator || exists(buffer.part, graph.parts);
}

}  // namespace

std::string name_of_buffer(const Schedule& schedule, int index) {
  const TensorId tensor = schedule.buffers[index].tensor;
  return "buffer " + std::to_string(index) +
         (tensor < 0 ? " (scratch)" : " ('" + schedule.graph->tensors[tensor].name + "')");
}

void check_plans(const Schedule& schedule) {
  const Graph& graph = *schedule.graph;
  std::vector<bool> planned(graph.parts.size());
  PartId count = 0;
  for (int number = 0; number < schedule.plans.size(); ++number) {
    if (schedule.plans[number].stages.empty()) throw ScheduleError("plan ", number, " has no parts");
    for (const Stage& stage : schedule.plans[number].stages) {
      if (!exists(stage.part, graph.parts)) throw ScheduleError("there is no part ", stage.part);
      const std::string& name = graph.parts[stage.part].name;
      if (planned[stage.part]) throw ScheduleError("part '", name, "' is planned twice");
      if (stage.part != count++ && !schedule.target->capabilities.reorder) {
        throw ScheduleError("part '", name, "' is out of the graph's order, which the target must keep");
      }
      planned[stage.part] = true;
    }
    check_reuse(schedule, number);
  }
  if (const auto missing = std::find(planned.begin(), planned.end(), false); missing != planned.end()) {
    throw ScheduleError("part '", graph.parts[missing - planned.begin()].name, "' is in no plan");
  }
}

void check_buffers(const Schedule& schedule) {
  const std::vector<Region>& regions = schedule.target->regions;
  std::vector<Bytes> ends(regions.size());
  for (int index = 0; index < schedule.buffers.size(); ++index) {
    const Buffer& buffer = schedule.buffers[index];
    if (!indexes_exist(buffer, *schedule.graph, *schedule.target)) {
      throw ScheduleError("buffer ", index, " names a tensor, part or region that does not exist");
    }
    BufferCheck(schedule, index).run();
    if (buffer.region == external_region) continue;
    ends[buffer.region] = std::max(ends[buffer.region], buffer.address + buffer.bytes);
  }
  if (schedule.arenas.size() != regions.size()) throw ScheduleError("it needs an arena for each region");
  for (RegionId id = 0; id < regions.size(); ++id) {
    if (schedule.arenas[id] < ends[id]) {
      throw ScheduleError("the arena in ", regions[id].name, " is said to be ", schedule.arenas[id],
                          " bytes, but its buffers reach ", ends[id]);
    }
    if (schedule.arenas[id] > regions[id].size) {
      throw ScheduleError("the arena in ", regions[id].name, " is ", schedule.arenas[id],
                          " bytes, but the region has only ", regions[id].size);
    }
  }
}

}  // namespace sluice::replay
