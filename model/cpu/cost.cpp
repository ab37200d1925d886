#include "sluice/cpu.h"
#include "sluice/error.h"

namespace sluice {
namespace {

/// A figure for each result, and one for each term that goes into it.
struct Linear {
  double fixed = 0;
  double per_term = 0;
};

/// A portable kernel works on runs of neighbouring channels, in vectors as far as they go.
struct PortableKernel {
  Linear run;
  Linear element;
  Linear leftover;  ///< On top, for each element after a run's last vector.
};

constexpr std::int64_t longest_run = 64;
constexpr std::int64_t portable_lanes = 8;

/// Cycles measured on single layers of many sizes, on a Zen 3 core.
PortableKernel portable_kernel(const Part& part, bool floats) {
  using K = PortableKernel;
  const Op kind = part.op.kind;
  if (kind == Op::depthwise_conv2d) {
    return floats ? K{{135, 7}, {1, 0.25}, {0, 0.25}} : K{{90, 15}, {4, 0.1}, {10}};
  }
  if (multiplies(kind)) return floats ? K{{430, 3.7}, {1, 0.06}, {0, 0.08}} : K{{250, 2}, {20, 0.05}};
  if (kind == Op::average_pool || kind == Op::max_pool || part.reduction) {
    return floats ? K{{80, 12}, {1, 0.1}} : K{{180, 6}, {5, 0.35}};
  }
  if (part.inputs.size() == 2) return floats ? K{{110}, {0, 3}} : K{{140}, {0, 5}, {5}};
  return floats ? K{{80}, {0, 3}} : K{{80}, {0, 1.5}};
}

/// A step's overhead grows with the operands that it has to find.
Rates cpu_rates(const Part& part, const Target& target) {
  Rates rates = single_pass_rates(part, target, 0);
  rates.cycles_per_step *= 0.75 + 0.25 * static_cast<double>(part.inputs.size());
  return rates;
}

double reduced_positions(const Part& part) {
  return part.reduction ? std::max(static_cast<double>(part.reduction->extent), 1.0) : 1;
}

class PortableCost final : public PartCost {
 public:
  PortableCost(const Graph& graph, const Part& part, const Target& target, const Tensor& output)
      : kernel_(portable_kernel(part, output.type == DataType::float32)),
        terms_(terms_per_element(graph, part)),
        rank_(output.shape.size()),
        least_(cpu_rates(part, target)) {
    const std::int64_t channels =
        std::clamp<std::int64_t>(rank_ == 0 ? 1 : output.shape.back(), 1, longest_run);
    const std::int64_t in_vectors = std::max<std::int64_t>(channels - channels % portable_lanes, 1);
    least_.cycles_per_element = std::min(cycles_per_element(channels, reduced_positions(part)),
                                         cycles_per_element(in_vectors, reduced_positions(part)));
  }

  Rates rates(const Shape& stripe) const override {
    const auto size = [&](std::size_t axis) {
      return axis < stripe.size() ? std::max<std::int64_t>(stripe[axis], 1) : 1;
    };
    Rates rates = least_;
    rates.cycles_per_element = std::max(
        least_.cycles_per_element, cycles_per_element(size(rank_ - 1), static_cast<double>(size(rank_))));
    return rates;
  }

  Rates least_rates() const override { return least_; }

 private:
  /// A step takes in this many positions of the reduction axis, and pays once for each of its results.
  double cycles_per_element(std::int64_t channels, double positions) const {
    const auto share = [&](const Linear& cycles, std::int64_t count) {
      return (cycles.fixed / positions + cycles.per_term * terms_) * static_cast<double>(count);
    };
    return (share(kernel_.run, ceil_div(channels, longest_run)) + share(kernel_.element, channels) +
            share(kernel_.leftover, channels % portable_lanes)) /
           static_cast<double>(channels);
  }

  const PortableKernel kernel_;
  const double terms_;
  const std::size_t rank_;
  Rates least_;
};

class TunedCost final : public PartCost {
 public:
  TunedCost(const Graph& graph, const Part& part, const Target& target, const Simd& simd, Product product)
      : lanes_(simd.lanes),
        inputs_(graph.tensors[part.inputs[0]].shape[3]),
        search_(simd, product, inputs_, Repetition::often),
        per_pixel_(product == Product::floats ? 4 : 6 + static_cast<double>(inputs_) / 10),
        per_vector_(product == Product::floats ? 1 : 2),
        positions_(reduced_positions(part)),
        least_(cpu_rates(part, target)) {
    const std::int64_t vectors = ceil_div(graph.tensors[part.outputs[0]].shape[3], lanes_);
    least_.cycles_per_element = per_element(search_.least_cycles(), vectors);
  }

  Rates rates(const Shape& stripe) const override {
    const std::int64_t pixels = stripe[0] * stripe[1] * stripe[2];
    const std::int64_t vectors = ceil_div(stripe[3], lanes_);
    const auto [tiles, cycles] = search_.best(pixels, stripe[3]);
    Rates rates = least_;
    rates.cycles_per_step += row_cycles * static_cast<double>(stripe[0] * stripe[1] - 1);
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
  static constexpr double row_cycles = 80;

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
  if (part.outputs.empty()) return std::make_unique<UniformCost>(cpu_rates(part, target));
  return std::make_unique<PortableCost>(graph, part, target, graph.tensors[part.outputs[0]]);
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
  target.step_cycles = 1300;
  // The cache fetches for itself.
  target.capabilities.copies = false;
  target.capabilities.prefetch = false;
  return target;
}

}  // namespace sluice
