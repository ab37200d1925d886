#include "model/ethos_u/operation.h"

#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "sluice/cost_model.h"

namespace sluice::npu {
namespace {

using Lowered = std::optional<Operation>;

constexpr std::int64_t max_stride = 3;
constexpr std::int64_t max_kernel_height = 256;
constexpr std::int64_t max_kernel_area = 65536;

bool is_byte(DataType type) { return type == DataType::int8 || type == DataType::uint8; }
bool is_narrow(DataType type) { return is_byte(type) || type == DataType::int16; }

bool uses_table(Op kind) {
  return kind == Op::leaky_relu || kind == Op::hard_swish || kind == Op::logistic || kind == Op::tanh ||
         kind == Op::exp || kind == Op::rsqrt || (kind >= Op::log && kind <= Op::hard_sigmoid);
}

/// Whether the operator may read and write 32-bit integers.
bool takes_32_bits(Op kind) {
  return kind == Op::add || kind == Op::sub || kind == Op::mul || kind == Op::neg || kind == Op::sum ||
         kind == Op::reshape || kind == Op::transpose;
}

/// The part's index in the graph, or -1 if it is a copy.
std::ptrdiff_t place_of(const Graph& graph, const Part& part) {
  const Part* const first = graph.parts.data();
  return std::less()(&part, first) || !std::less()(&part, first + graph.parts.size()) ? -1 : &part - first;
}

/// Whether the next part is a table activation, and the only reader of what this one computes.
bool takes_in_table(const Graph& graph, std::ptrdiff_t place) {
  // It looks only so far, which keeps costing a graph linear in its size.
  constexpr std::size_t readers_sought = 16;
  constexpr std::size_t outputs_sought = 256;
  const std::span parts = std::span(graph.parts).subspan(place);
  if (parts.size() < 2 || !uses_table(parts[1].op.kind)) return false;
  const Part& part = parts[0];
  const Op kind = part.op.kind;
  const bool computes = multiplies(kind) || kind == Op::add || kind == Op::sub || kind == Op::mul ||
                        kind == Op::average_pool || kind == Op::max_pool;
  if (!computes || part.outputs != parts[1].inputs || part.op.activation != Activation{}) return false;
  const auto reads = [&](const Part& later) { return std::ranges::count(later.inputs, part.outputs[0]) > 0; };
  const std::span outputs(graph.outputs.data(), std::min(graph.outputs.size(), outputs_sought));
  return !graph.tensors[part.outputs[0]].kept && std::ranges::count(outputs, part.outputs[0]) == 0 &&
         std::ranges::none_of(parts.first(std::min(parts.size(), readers_sought)).subspan(2), reads);
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Part& part, const Accelerator& accelerator)
      : graph_(graph),
        part_(part),
        place_(place_of(graph, part)),
        op_(part.op),
        cycles_(accelerator.output),
        accelerator_(accelerator),
        input_(graph.tensors[part.inputs[0]]),
        output_(graph.tensors[part.outputs[0]]) {}

  Lowered run() const {
    if (!types_suit()) return {};
    if (uses_table(op_.kind)) return fusable() ? Operation{Engine::fused} : elementwise(cycles_.other);
    switch (op_.kind) {
      case Op::conv2d:
      case Op::depthwise_conv2d:
      case Op::transposed_conv2d:
        return convolution();
      case Op::fully_connected:
      case Op::batch_matmul:
        return matrix_product();
      case Op::average_pool:
      case Op::max_pool:
        return pool();
      case Op::mean:
      case Op::sum:
      case Op::reduce_max:
      case Op::arg_max:
        return reduction();
      case Op::add:
      case Op::sub:
        return elementwise(cycles_.add);
      case Op::mul:
        return elementwise(cycles_.multiply);
      case Op::prelu:  // A multiplication and a maximum.
        return elementwise(paced(cycles_.multiply) + paced(cycles_.other));
      case Op::squared_difference:  // Both sides are widened, then subtracted, squared and scaled.
        return elementwise(2 * paced(cycles_.multiply) + 3 * paced(cycles_.binary_32_bit));
      case Op::softmax:
        return softmax();
      case Op::resize_nearest:
      case Op::resize_bilinear:
        return resize();
      case Op::split:
        return elementwise(paced(cycles_.other) * terms());
      case Op::div:
      case Op::sqrt:
      case Op::gather:
      case Op::normalize:
      case Op::local_response:
      case Op::opaque:
        return {};
      default:
        return elementwise(cycles_.other);
    }
  }

 private:
  bool types_suit() const {
    const auto suits = [&](const Tensor& tensor) {
      return is_narrow(tensor.type) || (tensor.type == DataType::int32 && takes_32_bits(op_.kind));
    };
    return suits(input_) && (suits(output_) || op_.kind == Op::arg_max);
  }

  /// The terms of one output element.
  double terms() const {
    return terms_per_element(graph_, part_) *
           (part_.reduction ? static_cast<double>(part_.reduction->extent) : 1);
  }

  /// An operation's cycles per element, held to the pace of its activation.
  double paced(double cycles) const {
    if (uses_table(op_.kind) || (place_ >= 0 && takes_in_table(graph_, place_)))
      return std::max(cycles, cycles_.table);
    return op_.activation == Activation{} ? cycles : std::max(cycles, cycles_.clamp);
  }

  Operation operation(Engine engine, double output_cycles) const {
    Operation result{engine};
    result.element_bytes = element_bytes(input_.type);
    result.output_cycles = paced(output_cycles);
    return result;
  }

  Operation elementwise(double cycles) const {
    return operation(Engine::elementwise, input_.type == DataType::int32 ? cycles_.binary_32_bit : cycles);
  }

  Operation accumulating(Engine engine) const {
    if (op_.kind == Op::max_pool) return operation(engine, cycles_.max_pool);
    const bool wide = input_.type == DataType::int16 && engine != Engine::pooling;
    return operation(engine, wide ? cycles_.multiply : cycles_.other);
  }

  bool fusable() const {
    return place_ > 0 && takes_in_table(graph_, place_ - 1) &&
           lower(graph_, graph_.parts[place_ - 1], accelerator_);
  }

  bool has_constant_weights() const {
    const auto constant = [&](TensorId id) { return graph_.tensors[id].role == Role::constant; };
    return part_.inputs.size() >= 2 && is_byte(graph_.tensors[part_.inputs[1]].type) &&
           std::all_of(part_.inputs.begin() + 1, part_.inputs.end(), constant);
  }

  Lowered sliding(Engine engine) const {
    const Window& window = op_.window;
    if (input_.shape.size() != 4 || output_.shape.size() != 4) return {};
    for (const auto& sides : {window.kernel, window.stride, window.dilation}) {
      if (std::min(sides[0], sides[1]) < 1 || std::max(sides[0], sides[1]) > max_kernel_area) return {};
    }
    if (window.kernel[0] > max_kernel_height || window.kernel[0] * window.kernel[1] > max_kernel_area)
      return {};
    Operation result = accumulating(engine);
    result.image = true;
    result.input = {input_.shape[1], input_.shape[2], input_.shape[3]};
    result.window = window;
    for (int i = 0; i < 2; ++i) {
      if (output_.shape[i + 1] == 1 && op_.kind != Op::transposed_conv2d) result.window.stride[i] = 1;
    }
    const bool plain = window.dilation == Window{}.dilation && window.padding == Window{}.padding;
    if (std::max(result.window.stride[0], result.window.stride[1]) > max_stride && !plain) return {};
    return result;
  }

  Lowered convolution() const {
    if (!has_constant_weights() || input_.shape.empty()) return {};
    const std::int64_t channels = input_.shape.back();
    const std::int64_t groups = op_.kind == Op::depthwise_conv2d ? channels : op_.groups;
    if (groups < 1 || groups > channels) return {};
    const bool depthwise = groups == channels && channels > 1;
    Lowered result = sliding(depthwise ? Engine::depthwise : Engine::convolution);
    if (!result) return {};
    result->weighted = true;
    if (!depthwise) {
      result->groups = groups;
      result->input.depth /= groups;
    }
    if (op_.kind == Op::transposed_conv2d) {  // A plain convolution of the input with zeros put between.
      const auto [down, across] = std::exchange(result->window.stride, {1, 1});
      if (down > 2 || across > 2) return {};
      result->input.height *= down;
      result->input.width *= across;
    }
    return result;
  }

  Lowered pool() const {
    const Window& window = op_.window;
    const bool padded = window.padding != Window{}.padding;
    if (op_.kind == Op::average_pool && padded && std::max(window.kernel[0], window.kernel[1]) > subkernel) {
      return {};
    }
    return sliding(Engine::pooling);
  }

  Lowered matrix_product() const {
    if (!has_constant_weights()) {
      // The MAC array takes only encoded weights, so the output unit multiplies and a reduction sums.
      if (input_.type != DataType::int8) return {};
      return elementwise(terms() * (paced(cycles_.multiply) + 1 / accelerator_.micro_block.area()));
    }
    Operation result = accumulating(Engine::convolution);
    result.weighted = true;
    result.input.depth = std::max<std::int64_t>(std::llround(terms()), 1);
    return result;
  }

  Lowered reduction() const {
    const int last_axis = static_cast<int>(input_.shape.size()) - 1;
    const bool over_channels = std::count(op_.axes.begin(), op_.axes.end(), last_axis) > 0;
    const bool sums = op_.kind == Op::mean || op_.kind == Op::sum;
    const std::int64_t count = std::max<std::int64_t>(std::llround(terms()), 1);
    if (op_.kind == Op::arg_max && (!over_channels || count > 127)) return {};
    if (last_axis < 0 || count > (sums && is_byte(input_.type) ? 1 << 23 : max_kernel_area)) return {};

    Operation result = accumulating(!sums           ? Engine::pooling
                                    : over_channels ? Engine::convolution
                                                    : Engine::depthwise);
    result.has_channels = !over_channels;
    if (result.engine == Engine::convolution) {
      result.input.depth = count;
    } else {
      const std::int64_t rows =
          part_.reduction ? std::clamp<std::int64_t>(part_.reduction->extent, 1, count) : 1;
      result.window.kernel = {rows, count / rows};
      result.input = {rows, count / rows, over_channels ? 1 : input_.shape.back()};
    }
    return result;
  }

  /// A maximum, a subtraction through the table, a sum, three passes that scale 32-bit values, and for each
  /// row a reciprocal in 22 operations on one brick.
  Lowered softmax() const {
    const std::int64_t length = output_.shape.empty() ? 1 : output_.shape.back();
    const double rows = static_cast<double>(volume(output_.shape)) / static_cast<double>(length);
    if (rows >= max_kernel_area) return {};
    const double rows_at_once = std::min(rows, static_cast<double>(accelerator_.micro_block.height));
    const double maximum = accelerator_.pool_cycles / (rows_at_once * accelerator_.cores);
    const double reciprocal = 22.0 * brick / static_cast<double>(round_up(length, brick));
    Operation result =
        elementwise(maximum + paced(cycles_.add) + (4 + reciprocal) * paced(cycles_.binary_32_bit));
    result.scratch = 2 * round_up(length, brick) * element_bytes(DataType::int32);
    return result;
  }

  /// The input can be doubled on its way in, so a larger scale takes a pass for each doubling.
  Lowered resize() const {
    const Shape& from = input_.shape;
    const Shape& to = output_.shape;
    if (from.size() != 4 || to.size() != 4) return {};
    if (from == to || (from[1] == 1 && from[2] == 1)) return elementwise(cycles_.other);
    const int trim = op_.sampling == Sampling::align_corners ? 1 : 0;
    std::int64_t scale = 0;
    for (const int axis : {1, 2}) {
      if (from[axis] == 1 && to[axis] == 1) continue;
      if (from[axis] <= trim || (to[axis] - trim) % (from[axis] - trim) != 0) return {};
      const std::int64_t along = (to[axis] - trim) / (from[axis] - trim);
      if (scale != 0 && along != scale) return {};
      scale = along;
    }
    const bool centred = op_.kind == Op::resize_bilinear && op_.sampling == Sampling::half_pixel;
    if (scale != 2 && (centred || (scale != 4 && scale != 8))) return {};
    double elements = 0;
    for (double share = 1; scale > 1; scale /= 2, share /= 4) elements += share;
    return elementwise(elements * paced(cycles_.other));
  }

  const Graph& graph_;
  const Part& part_;
  const std::ptrdiff_t place_;
  const Operator& op_;
  const OutputCycles& cycles_;
  const Accelerator& accelerator_;
  const Tensor& input_;
  const Tensor& output_;
};

}  // namespace

std::optional<Operation> lower(const Graph& graph, const Part& part, const Accelerator& accelerator) {
  if (part.inputs.empty() || part.outputs.empty()) return {};
  for (const TensorId id : {part.inputs[0], part.outputs[0]}) {
    if (volume(graph.tensors[id].shape) == 0) return {};
  }
  return Lowering(graph, part, accelerator).run();
}

}  // namespace sluice::npu
