#include "sluice/cost_model.h"

#include "sluice/target.h"

namespace sluice {
namespace {

double elements_of(const Tensor& tensor) {
  return static_cast<double>(std::max<std::int64_t>(volume(tensor.shape), 1));
}

/// The positions of an input that one output element reads, by its propagator.
double window_volume(const Propagator& propagator, const Shape& input, int reduction_axis) {
  double terms = 1;
  for (int axis = 0; axis < input.size(); ++axis) {
    const AxisMap& map = propagator[axis];
    const bool whole = map.axis == AxisMap::whole || map.axis == reduction_axis;
    terms *= static_cast<double>(whole ? input[axis] : std::min(map({0, 1}).size(), input[axis]));
  }
  return std::max(terms, 1.0);
}

double terms_per_output(const Graph& graph, const Part& part) {
  const Tensor& input = graph.tensors[part.inputs[0]];
  const Tensor& output = graph.tensors[part.outputs[0]];
  const Window& window = part.op.window;
  const auto area = [](const auto& sides) { return static_cast<double>(sides[0]) * sides[1]; };
  const auto weights_per_channel = [&] {
    if (part.inputs.size() < 2 || output.shape.empty()) return 1.0;
    return elements_of(graph.tensors[part.inputs[1]]) / std::max<double>(output.shape.back(), 1);
  };
  switch (part.op.kind) {
    case Op::conv2d:
    case Op::depthwise_conv2d:
    case Op::fully_connected:
      return weights_per_channel();
    case Op::transposed_conv2d:
      return weights_per_channel() / std::max(area(window.stride), 1.0);
    case Op::batch_matmul: {
      if (input.shape.size() < 2) return 1;
      const bool swapped = std::count(part.op.axes.begin(), part.op.axes.end(), 0) > 0;
      return static_cast<double>(input.shape[input.shape.size() - (swapped ? 2 : 1)]);
    }
    case Op::average_pool:
    case Op::max_pool:
      return area(window.kernel);
    case Op::mean:
    case Op::sum:
    case Op::reduce_max:
    case Op::arg_max:
    case Op::split:
      return elements_of(input) / elements_of(output);
    case Op::local_response:
      return static_cast<double>(window.kernel[0]);
    case Op::normalize:
    case Op::resize_bilinear:
      return 4;
    case Op::opaque:
      if (!part.stripeable()) return std::max(elements_of(input) / elements_of(output), 1.0);
      return window_volume(part.propagators[0], input.shape, static_cast<int>(output.shape.size()));
    default:
      return 1;
  }
}

}  // namespace

Rates single_pass_rates(const Part& part, const Target& target, double cycles_per_element) {
  Rates rates{{}, cycles_per_element, static_cast<double>(target.step_cycles)};
  rates.inputs.resize(part.inputs.size());
  rates.output = {1};
  return rates;
}

bool multiplies(Op kind) {
  return kind == Op::conv2d || kind == Op::depthwise_conv2d || kind == Op::transposed_conv2d ||
         kind == Op::fully_connected || kind == Op::batch_matmul;
}

double terms_per_element(const Graph& graph, const Part& part) {
  if (part.inputs.empty() || part.outputs.empty()) return 1;
  const std::int64_t positions = part.reduction ? std::max<std::int64_t>(part.reduction->extent, 1) : 1;
  return std::max(terms_per_output(graph, part), 0.0) / static_cast<double>(positions);
}

}  // namespace sluice
