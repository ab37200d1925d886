#include "engine/ordering/dependencies.h"

#include <algorithm>

#include "sluice/storage.h"

namespace sluice::ordering {
namespace {

void sort_unique(Ids& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

std::vector<Node> link_parts(const Graph& graph) {
  std::vector<Node> nodes(graph.parts.size());
  std::vector<PartId> writer(graph.tensors.size(), Uses::none);
  for (PartId id = 0; id < nodes.size(); ++id) {
    const Part& part = graph.parts[id];
    for (const auto* tensors : {&part.inputs, &part.outputs}) {
      for (const TensorId tensor : *tensors) {
        if (writer[tensor] != Uses::none && writer[tensor] != id) nodes[id].before.push_back(writer[tensor]);
        // Any part that touches state may change it.
        if (tensors == &part.outputs || graph.tensors[tensor].role == Role::state) writer[tensor] = id;
      }
    }
    sort_unique(nodes[id].before);
    for (const PartId earlier : nodes[id].before) nodes[earlier].after.push_back(id);
  }
  return nodes;
}

/// Cuts on both sides of each part that waits for all earlier ones, and that all later ones wait for.
std::vector<Range> find_segments(const std::vector<Node>& nodes) {
  const int count = static_cast<int>(nodes.size());
  std::vector<PartId> loosest_later(count + 1, count);
  for (PartId id = count - 1; id >= 0; --id) {
    loosest_later[id] =
        std::min(loosest_later[id + 1], nodes[id].before.empty() ? -1 : nodes[id].before.back());
  }
  std::vector<Range> segments;
  PartId begin = 0;
  PartId loosest_earlier = 0;
  for (PartId id = 0; id < count; ++id) {
    if (loosest_earlier <= id && loosest_later[id + 1] >= id) {
      if (begin < id) segments.push_back({begin, id});
      segments.push_back({id, id + 1});
      begin = id + 1;
    }
    loosest_earlier = std::max(loosest_earlier, nodes[id].after.empty() ? count : nodes[id].after.front());
  }
  if (begin < count) segments.push_back({begin, count});
  return segments;
}

Sharing allowed(Sharing sharing, const Capabilities& can) {
  return (sharing == Sharing::view ? can.views : can.in_place) ? sharing : Sharing::none;
}

}  // namespace

Dependencies::Dependencies(const Graph& graph, const Target& target)
    : nodes(link_parts(graph)),
      segments(find_segments(nodes)),
      bytes(graph.tensors.size()),
      readers(graph.tensors.size()) {
  constexpr PartId unread = -1;
  const PartId outlives = static_cast<PartId>(nodes.size());
  std::vector<PartId> last_reader(graph.tensors.size(), unread);
  for (PartId id = 0; id < nodes.size(); ++id) {
    for (const TensorId tensor : graph.parts[id].inputs) last_reader[tensor] = id;
  }
  for (const TensorId id : graph.outputs) last_reader[id] = outlives;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    if (tensor.role == Role::constant && last_reader[id] == unread) continue;
    if (tensor.kept) last_reader[id] = outlives;
    if (homes(tensor, target).usual != target.fast_region) continue;
    (tensor.role == Role::activation ? bytes[id] : resident) += whole_bytes(tensor, target);
  }
  for (const TensorId id : graph.inputs) resident += last_reader[id] == unread ? 0 : bytes[id];

  for (const Range& segment : segments) {
    for (auto id = segment.begin; id < segment.end; ++id) {
      const Part& part = graph.parts[id];
      Node& node = nodes[id];
      node.scratch = round_up(part.scratch, target.alignment);
      node.sharing = allowed(sharing(graph, part, target), target.capabilities);
      Ids inputs(part.inputs.begin(), part.inputs.end());
      sort_unique(inputs);
      for (const TensorId tensor : inputs) {
        node.read += bytes[tensor];
        if (bytes[tensor] == 0 || last_reader[tensor] >= segment.end) continue;
        node.frees.push_back(tensor);
        ++readers[tensor];
      }
      for (const TensorId tensor : part.outputs) {
        node.made += bytes[tensor];
        if (last_reader[tensor] == unread) node.unread += bytes[tensor];
      }
    }
  }
}

Order Dependencies::depth_first(std::span<const std::int64_t> rank) const {
  // A part goes on the stack twice: to be opened, and then, complemented, to run.
  std::vector<int> stack;
  const auto push_ranked = [&](const Ids& parts) {
    const auto first = stack.insert(stack.end(), parts.begin(), parts.end());
    std::sort(first, stack.end(),
              [&](int a, int b) { return std::pair(rank[a], a) > std::pair(rank[b], b); });
  };
  Ids last_parts;
  for (PartId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].after.empty()) last_parts.push_back(id);
  }
  push_ranked(last_parts);
  Order order;
  order.reserve(nodes.size());
  std::vector<bool> opened(nodes.size());
  while (!stack.empty()) {
    const int top = stack.back();
    stack.pop_back();
    if (top < 0) {
      order.push_back(~top);
    } else if (!opened[top]) {
      opened[top] = true;
      stack.push_back(~top);
      push_ranked(nodes[top].before);
    }
  }
  return order;
}

Tally::Step Tally::preview(PartId part) const {
  const Node& node = dependencies_.nodes[part];
  Bytes freed = 0;
  bool shares = false;
  for (const TensorId tensor : node.frees) {
    if (readers_[tensor] > 1) continue;
    freed += dependencies_.bytes[tensor];
    shares |= node.sharing == Sharing::in_place && dependencies_.bytes[tensor] == node.made;
  }
  shares |= node.sharing == Sharing::view && freed == node.read && freed > 0;
  return {node.scratch + (shares ? 0 : node.made), node.made - node.unread - freed};
}

void Tally::run(PartId part) {
  for (const TensorId tensor : dependencies_.nodes[part].frees) --readers_[tensor];
}

void Tally::undo(PartId part) {
  for (const TensorId tensor : dependencies_.nodes[part].frees) ++readers_[tensor];
}

Tally::Step Tally::preview(std::span<const PartId> parts) {
  Step whole;
  for (const PartId part : parts) {
    const Step step = preview(part);
    whole = {std::max(whole.rise, whole.growth + step.rise), whole.growth + step.growth};
    run(part);
  }
  for (const PartId part : parts) undo(part);
  return whole;
}

}  // namespace sluice::ordering
