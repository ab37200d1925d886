#include "sluice/explain.h"

namespace sluice {
namespace {

std::string in_quotes(const std::string& name) { return "'" + name + "'"; }

template <class T>
bool contains(const std::vector<T>& list, const T& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

class Explainer {
 public:
  Explainer(const Schedule& schedule, int plan, const SearchSpace& space)
      : schedule_(schedule),
        graph_(*schedule.graph),
        uses_(graph_),
        space_(space),
        plan_(plan),
        plan_of_(graph_.parts.size()) {
    for (int number = 0; number < schedule.plans.size(); ++number) {
      for (const Stage& stage : schedule.plans[number].stages) plan_of_[stage.part] = number;
    }
  }

  std::vector<Holder> holders() const {
    const std::vector<Buffer>& buffers = schedule_.buffers;
    std::vector<int> live;
    for (int index = 0; index < buffers.size(); ++index) {
      const Buffer& buffer = buffers[index];
      if (buffer.region != schedule_.target->fast_region) continue;
      if (buffer.first_plan <= plan_ && plan_ <= buffer.last_plan) live.push_back(index);
    }
    // Shared bytes go to the buffer that starts lowest, then to the largest, then to the oldest.
    const auto rank = [&](int i) {
      return std::tuple(buffers[i].address, -buffers[i].bytes, buffers[i].first_plan, i);
    };
    std::sort(live.begin(), live.end(), [&](int a, int b) { return rank(a) < rank(b); });
    std::vector<Holder> holders;
    Bytes counted = 0;
    for (const int index : live) {
      const Buffer& buffer = buffers[index];
      const Bytes own = Range{std::max(buffer.address, counted), buffer.address + buffer.bytes}.size();
      counted = std::max(counted, buffer.address + buffer.bytes);
      holders.push_back(
          {index, own,
           buffer.tensor < 0 ? graph_.parts[buffer.part].name : graph_.tensors[buffer.tensor].name,
           use(buffer) + (own < buffer.bytes ? ", on shared bytes" : "")});
    }
    std::sort(holders.begin(), holders.end(), [](const Holder& a, const Holder& b) {
      return std::pair(-a.bytes, a.buffer) < std::pair(-b.bytes, b.buffer);
    });
    return holders;
  }

  /// The cut between the plan of this number and the one before.
  Cut cut(int number) const {
    using enum Cut::Reason;
    if (number == 0) return {edge, "the network starts there"};
    if (number >= schedule_.plans.size()) return {edge, "the network ends there"};
    const Plan& before = schedule_.plans[number - 1];
    const Plan& after = schedule_.plans[number];
    const Part& maker = graph_.parts[before.stages.back().part];
    const Part& next = graph_.parts[after.stages.front().part];
    for (const Part* part : {&maker, &next}) {
      if (part->stripeable()) continue;
      return {runs_whole, in_quotes(part->name) + " cannot be striped" +
                              (part->outputs.size() > 1      ? ", as it has several outputs"
                               : part->op.kind == Op::opaque ? ", as Sluice does not know its operator"
                                                             : "")};
    }
    if (const std::optional<Cut> held = held_whole(maker.outputs[0], number)) return *held;
    if (before.reuse == Reuse::view || after.reuse == Reuse::view) {
      return {view, in_quotes((after.reuse == Reuse::view ? next : maker).name) + " is free as a view"};
    }
    if (std::ssize(before.stages) + std::ssize(after.stages) > space_.max_cascade) {
      return {too_long,
              "the two cascades together pass the limit of " + std::to_string(space_.max_cascade) + " parts"};
    }
    return {no_gain, "joining " + in_quotes(maker.name) + " to " + in_quotes(next.name) +
                         " would cost more in stripe buffers or cycles than it saves"};
  }

 private:
  std::string use(const Buffer& buffer) const {
    const std::string shape = (buffer.slots > 1 ? "2 of " : "") + to_string(buffer.shape);
    switch (buffer.kind) {
      case BufferKind::rolling:
        return "ring, " + shape;
      case BufferKind::recompute:
        return "window, " + shape;
      case BufferKind::copy:
        return "copy, " + shape;
      case BufferKind::staging:
        return "output on its way, " + shape;
      case BufferKind::accumulator:
        return "accumulators, " + shape;
      case BufferKind::scratch:
        return "kernel scratch";
      case BufferKind::whole:
        break;
    }
    return whole_use(buffer.tensor) + ", " + shape;
  }

  std::string whole_use(TensorId id) const {
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.role != Role::activation) return tensor.role == Role::state ? "state" : "constant";
    if (uses_.producer[id] == Uses::none) return tensor.kept ? "kept graph input" : "graph input";
    if (contains(graph_.outputs, id)) return "graph output";
    if (tensor.kept) return "kept";
    if (plan_of_[uses_.producer[id]] == plan_) return "cascade output";
    if (const std::optional<PartId> reader = reader_after(id, plan_)) {
      return "held for " + in_quotes(graph_.parts[*reader].name);
    }
    return "cascade input";
  }

  std::optional<PartId> reader_after(TensorId id, int plan) const {
    for (const PartId reader : uses_.consumers[id]) {
      if (plan_of_[reader] > plan) return reader;
    }
    return std::nullopt;
  }

  /// Whether no way of cutting the part lets a step do with less than all of the tensor.
  bool reads_whole(const Part& part, TensorId id) const {
    if (!part.stripeable()) return true;
    const Shape space = graph_.space(part);
    const auto divisible = [&](const AxisMap& map) {
      if (map.axis == AxisMap::whole || space[map.axis] <= 1) return false;
      if (part.reduction && map.axis + 1 == space.size())
        return schedule_.target->capabilities.streamed_reductions;
      return std::count(part.whole_axes.begin(), part.whole_axes.end(), map.axis) == 0;
    };
    for (int i = 0; i < part.inputs.size(); ++i) {
      const Propagator& maps = part.propagators[i];
      if (part.inputs[i] == id && std::none_of(maps.begin(), maps.end(), divisible)) return true;
    }
    return false;
  }

  /// What would keep the tensor whole even if its producer were in the plan of this number.
  std::optional<Cut> held_whole(TensorId id, int number) const {
    using enum Cut::Reason;
    const std::string name = in_quotes(graph_.tensors[id].name);
    if (contains(graph_.outputs, id)) return Cut{needed_whole, name + " is a graph output"};
    if (graph_.tensors[id].kept) return Cut{needed_whole, name + " is kept"};
    for (const PartId reader : uses_.consumers[id]) {
      if (!reads_whole(graph_.parts[reader], id)) continue;
      return Cut{read_whole, in_quotes(graph_.parts[reader].name) + " needs all of " + name + " at once"};
    }
    if (const std::optional<PartId> reader = reader_after(id, number)) {
      return Cut{read_later, name + " is read as late as " + in_quotes(graph_.parts[*reader].name) +
                                 ", and a cascade that reached so far would do no better"};
    }
    return std::nullopt;
  }

  const Schedule& schedule_;
  const Graph& graph_;
  Uses uses_;
  SearchSpace space_;
  int plan_;
  std::vector<int> plan_of_;  ///< Per part.
};

}  // namespace

int peak_plan(const Schedule& schedule) {
  const auto less = [](const Plan& a, const Plan& b) { return a.memory < b.memory; };
  return static_cast<int>(std::max_element(schedule.plans.begin(), schedule.plans.end(), less) -
                          schedule.plans.begin());
}

Explanation explain(const Schedule& schedule, int plan, const SearchSpace& space) {
  const Explainer explainer(schedule, plan, space);
  return {plan, explainer.holders(), explainer.cut(plan), explainer.cut(plan + 1)};
}

}  // namespace sluice
