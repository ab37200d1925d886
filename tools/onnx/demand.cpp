#include "tools/onnx/demand.h"

#include <algorithm>
#include <set>

#include "sluice/strided.h"

namespace sluice::from_onnx {
namespace {

bool reads_image(std::string_view type) {
  return type.starts_with("Conv") || type.ends_with("Pool") || type == "LRN" || type == "DepthToSpace" ||
         type == "SpaceToDepth" || type == "BatchNormalization";
}

/// Whether the operator makes sense only with its axes in order, or changes their number.
bool ends_image(std::string_view type) {
  static const std::set<std::string_view> types{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gemm",
                                                "MatMul",  "Einsum",  "LSTM",    "GRU",       "RNN"};
  return types.contains(type);
}

class DemandWalk {
 public:
  explicit DemandWalk(const Document& document) : demands_(document.symbols.size()) {}

  void read(Name name, Name scale = absent) {
    if (name == absent) return;
    Demand& demand = demands_[name];
    demand.needed = true;
    demand.scale = demand.readers++ == 0 || demand.scale == scale ? scale : absent;
  }

  /// From the last node to the first, so a value's first reader has the last word.
  void walk(const Body& body) {
    for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
      const auto needed = [&](Name name) { return name != absent && demands_[name].needed; };
      if (std::ranges::any_of(node->outputs, needed)) visit(*node);
    }
  }

  std::vector<Demand> demands() && { return std::move(demands_); }

 private:
  void visit(const Node& node) {
    for (const auto& [key, attribute] : node.attributes) {
      if (!attribute.body) continue;
      for (const Name name : attribute.body->outputs) read(name);
      walk(*attribute.body);
    }
    for (const Name name : node.captured) demands_[name].needed = true;
    const Demand result = node.outputs[0] == absent ? Demand{} : demands_[node.outputs[0]];
    for (int i = 0; i < node.inputs.size(); ++i) {
      const Name name = node.inputs[i];
      if (name == absent) continue;
      demands_[name].needed = true;
      if (node.type == "Shape" || node.type == "Size") continue;
      Name scale = absent;
      if (i == 0 && node.type.ends_with("QuantizeLinear") && !node.type.starts_with("Dynamic"))
        scale = node.input(1);
      if (i == 0 && (node.type == "Relu" || node.type == "Clip")) scale = result.scale;
      read(name, scale);
      if (auto image = image_before(node, i, result.image)) demands_[name].image = std::move(image);
    }
  }

  static std::optional<Frame> image_before(const Node& node, int input, const std::optional<Frame>& after) {
    if (reads_image(node.type)) return input == 0 ? std::optional(Frame{}) : std::nullopt;
    if (!after || ends_image(node.type) || (node.type == "Gather" && input > 0)) return std::nullopt;
    if (node.type != "Transpose") return after;
    const Attribute* order = node.attribute("perm");
    if (!order || order->integers.size() > max_rank) return std::nullopt;
    const int rank = static_cast<int>(order->integers.size());
    const Frame made = after->axes.empty() ? Frame::image(rank).tight() : *after;
    if (made.rank != rank || !std::ranges::is_permutation(order->integers, made.axes)) return std::nullopt;
    return Frame{permuted(made.axes, inverse({order->integers.begin(), order->integers.end()})), rank};
  }

  std::vector<Demand> demands_;
};

}  // namespace

std::vector<Demand> find_demands(const Document& document, std::span<const Name> exposed) {
  DemandWalk walk(document);
  for (const Name name : exposed) walk.read(name);
  walk.walk(document.main);
  return std::move(walk).demands();
}

}  // namespace sluice::from_onnx
