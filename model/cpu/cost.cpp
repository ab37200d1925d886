#include "sluice/cpu.h"
#include "sluice/error.h"

namespace sluice {
namespace {

/// The cycles of a portable kernel. It works on runs of neighbouring channels.
struct PortableKernel {
  double per_run;
  double per_run_and_term;
  double per_element;
  double per_element_and_term;
};

constexpr std::int64_t longest_run = 64;

PortableKernel portable_kernel(Op kind, bool floats) {
  using K = PortableKernel;
  switch (kind) {
    case Op::conv2d:
    case Op::transposed_conv2d:
    case Op::fully_connected:
    case Op::batch_matmul:
      return floats ? K{150, 3, 3, 0.9} : K{150, 3, 12, 0.2};
    case Op::depthwise_conv2d:
      return floats ? K{100, 25, 2, 0.35} : K{100, 25, 8, 0.4};
    default:
      return floats ? K{100, 10, 2, 0.5} : K{100, 10, 10, 0.5};
  }
}

class PortableCost final : public PartCost {
 public:
  PortableCost(const Graph& graph, const Part& part, const Target& target)
      : least_(single_pass_rates(part, target, 0)) {
    if (part.outputs.empty()) return;
    const Tensor& output = graph.tensors[part.outputs[0]];
    const PortableKernel kernel = portable_kernel(part.op.kind, output.type == DataType::float32);
    const double terms = terms_per_element(graph, part);
    const double positions = part.reduction ? std::max<double>(part.reduction->extent, 1) : 1;
    per_run_ = kernel.per_run / positions + kernel.per_run_and_term * terms;
    per_element_ = kernel.per_element / positions + kernel.per_element_and_term * terms;
    channel_axis_ = static_cast<int>(output.shape.size()) - 1;
    const std::int64_t channels = output.shape.empty() ? 1 : output.shape.back();
    least_.cycles_per_element = cycles_per_element(std::min(channels, longest_run));
  }

  Rates rates(const Shape& stripe) const override {
    Rates rates = least_;
    if (channel_axis_ >= 0) rates.cycles_per_element = cycles_per_element(stripe[channel_axis_]);
    return rates;
  }

  Rates least_rates() const override { return least_; }

 private:
  double cycles_per_element(std::int64_t channels) const {
    channels = std::max<std::int64_t>(channels, 1);
    const double runs = static_cast<double>(ceil_div(channels, longest_run)) / static_cast<double>(channels);
    return per_element_ + per_run_ * runs;
  }

  Rates least_;
  double per_run_ = 0;
  double per_element_ = 0;
  int channel_axis_ = -1;
};

class TunedCost final : public PartCost {
 public:
  TunedCost(const Graph& graph, const Part& part, const Target& target, const Simd& simd, Product product)
      : lanes_(simd.lanes),
        inputs_(graph.tensors[part.inputs[0]].shape[3]),
        search_(simd, product, inputs_),
        per_pixel_(product == Product::floats ? 2 : 4 + static_cast<double>(inputs_) / 16),
        per_vector_(product == Product::floats ? 1 : 5),
        positions_(part.reduction ? std::max<double>(part.reduction->extent, 1) : 1),
        least_(single_pass_rates(part, target, 0)) {
    const std::int64_t vectors = ceil_div(graph.tensors[part.outputs[0]].shape[3], lanes_);
    least_.cycles_per_element = per_element(search_.least_cycles(), vectors);
  }

  Rates rates(const Shape& stripe) const override {
    const std::int64_t pixels = stripe[0] * stripe[1] * stripe[2];
    const std::int64_t vectors = ceil_div(stripe[3], lanes_);
    const auto [tiles, cycles] = search_.best(pixels, stripe[3]);
    Rates rates = least_;
    rates.block = {1, tiles.height, tiles.width, tiles.output_block};
    const double each = cycles / (static_cast<double>(pixels) * static_cast<double>(vectors));
    rates.cycles_per_element = std::max(least_.cycles_per_element, per_element(each, vectors));
    return rates;
  }

  Rates least_rates() const override { return least_; }
  Shape quantum() const override { return {1, 1, 1, lanes_}; }

  /// The sums stay in registers from their first term to their last.
  bool allows(const Shape& stripe) const override {
    return stripe.size() == 4 || static_cast<double>(stripe[4]) >= positions_;
  }

 private:
  double per_element(double products, std::int64_t vectors) const {
    return (products + per_vector_ + per_pixel_ / static_cast<double>(vectors)) / (lanes_ * positions_);
  }

  const int lanes_;
  const std::int64_t inputs_;
  const TileSearch search_;
  const double per_pixel_;   ///< To find a pixel, and stage its inputs.
  const double per_vector_;  ///< To finish its sums.
  const double positions_;   ///< On the reduction axis.
  Rates least_;
};

}  // namespace

CpuModel::CpuModel(const Simd& simd) : simd_(simd) {
  if ((simd.lanes != 4 && simd.lanes != 8 && simd.lanes != 16) ||
      (simd.registers != 16 && simd.registers != 32)) {
    throw InputError("a CPU has 4, 8 or 16 lanes, and 16 or 32 registers");
  }
}

std::unique_ptr<PartCost> CpuModel::cost(const Graph& graph, const Part& part, const Target& target) const {
  if (const std::optional<Product> product = tuned_product(graph, part, simd_)) {
    return std::make_unique<TunedCost>(graph, part, target, simd_, *product);
  }
  return std::make_unique<PortableCost>(graph, part, target);
}

std::optional<Product> tuned_product(const Graph& graph, const Part& part, const Simd& simd) {
  if (part.op.kind != Op::conv2d || part.op.window.kernel != Window{}.kernel || part.op.groups != 1 ||
      part.inputs.size() < 2 || part.outputs.size() != 1) {
    return {};
  }
  const Tensor& input = graph.tensors[part.inputs[0]];
  const Tensor& weights = graph.tensors[part.inputs[1]];
  const Shape& output = graph.tensors[part.outputs[0]].shape;
  if (input.shape.size() != 4 || output.size() != 4 || volume(input.shape) == 0 || volume(output) == 0 ||
      weights.role != Role::constant) {
    return {};
  }
  if (input.type == DataType::float32) return Product::floats;
  if (input.type != DataType::int8 && input.type != DataType::uint8) return {};
  const auto& zero_points = weights.quantization.zero_points;
  const std::int64_t zero_point = zero_points.empty() ? 0 : zero_points[0];
  return integer_product(simd, volume(output) / output[3],
                         zero_point != (weights.type == DataType::uint8 ? 128 : 0));
}

Target cpu(const Simd& simd) {
  Target target;
  target.name = "cpu";
  target.cost_model = std::make_shared<CpuModel>(simd);
  target.regions = {{"cache", unlimited, 32, 32}, {"memory", unlimited, 16, 16}};
  target.constant_region = 1;
  target.alignment = 64;
  target.step_cycles = 1000;
  // The cache fetches for itself.
  target.capabilities.copies = false;
  target.capabilities.prefetch = false;
  return target;
}

}  // namespace sluice
