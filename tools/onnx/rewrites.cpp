// What is done to nodes once, however often the model is read.

#include <queue>
#include <unordered_map>

#include "tools/onnx/document.h"

namespace sluice::from_onnx {
namespace {

/// Where a QLinear operator keeps its operands. A scale and a zero point follow each quantized input.
struct QLinear {
  std::string_view type;
  std::string_view plain;
  std::vector<int> quantized;
  int result_scale = 0;  ///< The zero point follows.
  int bias = -1;
};

std::optional<QLinear> qlinear_form(const Node& node) {
  static const QLinear forms[] = {{"QLinearConv", "Conv", {0, 3}, 6, 8},
                                  {"QLinearMatMul", "MatMul", {0, 3}, 6},
                                  {"com.microsoft.QGemm", "Gemm", {0, 3}, 7, 6},
                                  {"com.microsoft.QLinearAdd", "Add", {0, 3}, 6},
                                  {"com.microsoft.QLinearMul", "Mul", {0, 3}, 6},
                                  {"com.microsoft.QLinearSigmoid", "Sigmoid", {0}, 3},
                                  {"com.microsoft.QLinearLeakyRelu", "LeakyRelu", {0}, 3},
                                  {"com.microsoft.QLinearSoftmax", "Softmax", {0}, 3},
                                  {"com.microsoft.QLinearAveragePool", "AveragePool", {0}, 3},
                                  {"com.microsoft.QLinearGlobalAveragePool", "GlobalAveragePool", {0}, 3},
                                  {"com.microsoft.QLinearConcat", "Concat", {}, 0}};
  const Attribute* channels_last = node.attribute("channels_last");
  if (channels_last && channels_last->integers != std::vector<std::int64_t>{0}) return std::nullopt;
  for (const QLinear& known : forms) {
    if (known.type != node.type || node.outputs.size() != 1 || node.outputs[0] == absent) continue;
    QLinear form = known;
    for (int i = 2; form.plain == "Concat" && i < node.inputs.size(); i += 3) form.quantized.push_back(i);
    if (node.input(form.result_scale) != absent) return form;
  }
  return std::nullopt;
}

/// Appends ONNX Runtime's FusedConv or FusedGemm as the filter, any sum, and the activation.
bool append_unfused(const Node& node, Document& document, std::vector<Node>& nodes) {
  static const std::map<std::string_view, std::vector<std::string>> parameters{
      {"LeakyRelu", {"alpha"}}, {"HardSigmoid", {"alpha", "beta"}}, {"Clip", {"min", "max"}}};
  const bool convolves = node.type == "com.microsoft.FusedConv";
  if ((!convolves && node.type != "com.microsoft.FusedGemm") || node.outputs.size() != 1) return false;
  const auto append = [&](std::string type, std::vector<Name> inputs) -> Node& {
    return nodes.emplace_back(
        Node{node.name, std::move(type), std::move(inputs), {document.add_symbol(node.name + "/unfused")}});
  };
  append(convolves ? "Conv" : "Gemm", {node.input(0), node.input(1), node.input(2)}).attributes =
      node.attributes;
  if (node.input(3) != absent) append("Add", {nodes.back().outputs[0], node.input(3)}).name += "/sum";
  if (const Attribute* activation = node.attribute("activation")) {
    Node& last = append(activation->text, {nodes.back().outputs[0]});
    last.name += "/activation";
    const Attribute* listed = node.attribute("activation_params");
    const auto names = parameters.find(activation->text);
    for (std::size_t i = 0;
         listed && names != parameters.end() && i < std::min(listed->reals.size(), names->second.size()); ++i)
      last.attributes[names->second[i]].reals = {listed->reals[i]};
    for (const std::string name : {"alpha", "beta"}) {
      if (const Attribute* given = node.attribute("activation_" + name)) last.attributes[name] = *given;
    }
  }
  nodes.back().outputs = node.outputs;
  return true;
}

}  // namespace

void append_in_standard_form(Node node, Document& document, std::vector<Node>& nodes) {
  if (append_unfused(node, document, nodes)) return;
  const std::optional<QLinear> form = qlinear_form(node);
  if (!form) return nodes.push_back(std::move(node));
  const auto real_twin = [&] { return document.add_symbol(node.name + "/real"); };
  const Attribute* swapped = node.attribute("transB");
  const bool channels_first =
      form->plain == "Conv" || (swapped && swapped->integers == std::vector<std::int64_t>{1});
  Node plain{node.name, std::string(form->plain), {}, {real_twin()}, node.attributes};
  for (const int i : form->quantized) {
    nodes.push_back({node.name,
                     "DequantizeLinear",
                     {node.input(i), node.input(i + 1), node.input(i + 2)},
                     {plain.inputs.emplace_back(real_twin())},
                     {{"axis", {{channels_first ? 0 : -1}}}}});
  }
  if (form->bias >= 0) plain.inputs.push_back(node.input(form->bias));
  Node quantize{node.name,
                "QuantizeLinear",
                {plain.outputs[0], node.input(form->result_scale), node.input(form->result_scale + 1)},
                node.outputs};
  nodes.push_back(std::move(plain));
  nodes.push_back(std::move(quantize));
}

void sort_nodes(std::vector<Node>& nodes) {
  std::unordered_map<Name, int> makers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const Name name : nodes[i].outputs) makers[name] = i;
  }
  makers.erase(absent);
  std::vector<std::vector<int>> followers(nodes.size());
  std::vector<int> waits(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const auto* names : {&nodes[i].inputs, &nodes[i].captured}) {
      for (const Name name : *names) {
        const auto maker = makers.find(name);
        if (maker == makers.end()) continue;
        followers[maker->second].push_back(i);
        ++waits[i];
      }
    }
    if (waits[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const int follower : followers[next]) {
      if (--waits[follower] == 0) ready.push(follower);
    }
  }
  for (int i = 0; i < nodes.size(); ++i)
    require(waits[i] == 0, "node '", nodes[i].name, "' waits on a cycle");
  nodes = std::move(sorted);
}

}  // namespace sluice::from_onnx
