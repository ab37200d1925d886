// The MAC array and the output unit work on different blocks at once, so the slower one sets the pace.

#include <cmath>

#include "model/ethos_u/blocks.h"
#include "model/ethos_u/weights.h"
#include "sluice/ethos_u.h"

namespace sluice {
namespace npu {
namespace {

/// A bias and its scale are packed into 80 bits.
constexpr double bias_bytes = 10;

/// The weight decoder takes this long over the weights of one kernel step, per output channel.
constexpr double decode_cycles = 4;

/// The MAC array takes this long over one kernel step of one micro-block.
constexpr double step_cycles = 4;

std::int64_t channels_of(const Tensor& tensor) { return tensor.shape.empty() ? 1 : tensor.shape.back(); }

/// The traffic of `depth` channels of a feature map, in blocks of this width.
Traffic map_traffic(const Tensor& tensor, std::int64_t depth, std::int64_t width, double passes) {
  const int bytes = element_bytes(tensor.type);
  if (channels_of(tensor) < packed_channels) return {passes, packed_channels * bytes};
  return {passes * static_cast<double>(round_up(depth, brick)) / static_cast<double>(depth),
          width * brick * bytes};
}

/// The block, with an entry for each axis of an output of this rank.
Shape block_shape(const Extents& block, std::size_t rank) {
  Shape shape(rank, 1);
  const std::array sides{block.depth, block.width, block.height};
  std::copy_n(sides.begin(), std::min(sides.size(), rank), shape.rbegin());
  return shape;
}

/// Sums `of(elements)` over the subkernels.
template <class Function>
double over_subkernels(const Window& window, Function of) {
  const auto cut = [](std::int64_t side) {
    return std::array{std::pair<std::int64_t, std::int64_t>{subkernel, side / subkernel},
                      std::pair<std::int64_t, std::int64_t>{side % subkernel, side % subkernel != 0}};
  };
  double sum = 0;
  for (const auto& [height, down] : cut(window.kernel[0])) {
    for (const auto& [width, across] : cut(window.kernel[1])) {
      sum += static_cast<double>(down * across * of(height * width));
    }
  }
  return sum;
}

/// How the MAC array goes through the terms of one output.
struct Traversal {
  double steps = 0;
  double cycles = 0;    ///< For one step of one micro-block.
  double weights = 0;   ///< In the stream for one step and output channel, padding included.
  int input_depth = 0;  ///< The channels that a convolution takes in at a time.
};

Traversal traverse(const Operation& operation, const Accelerator& accelerator) {
  const Window& window = operation.window;
  const int bytes = operation.element_bytes;
  if (operation.engine == Engine::pooling) {
    return {over_subkernels(window, [](std::int64_t taps) { return std::max<std::int64_t>(taps, 4); }),
            static_cast<double>(accelerator.pool_cycles * bytes)};
  }
  if (operation.engine == Engine::depthwise) {
    return {over_subkernels(window, [](std::int64_t taps) { return ceil_div(taps, 4); }), step_cycles * bytes,
            4};
  }
  // A step takes 32 bytes: one tap of many channels, or a few taps of 8.
  const std::int64_t channels = operation.input.depth;
  const int terms = 32 / bytes;
  const auto depth_first =
      static_cast<double>(window.kernel[0] * window.kernel[1]) * ceil_div(channels, terms);
  const double kernel_first =
      static_cast<double>(ceil_div(channels, 8)) *
      over_subkernels(window, [&](std::int64_t taps) { return ceil_div(taps, terms / 8); });
  const std::int64_t held = kernel_first <= depth_first ? std::min(terms, 16) : terms;
  return {std::min(depth_first, kernel_first), step_cycles, static_cast<double>(terms),
          static_cast<int>(round_up(std::min(channels, held), 8))};
}

/// What all native parts share: no stripe is narrower than a brick, which is the least that a buffer holds.
class NativeCost : public PartCost {
 public:
  NativeCost(const Graph& graph, const Part& part, const Target& target, const Accelerator& accelerator,
             const Operation& operation)
      : accelerator_(accelerator),
        operation_(operation),
        output_(graph.tensors[part.outputs[0]]),
        rank_(output_.shape.size()),
        channel_axis_(operation.has_channels ? static_cast<int>(rank_) - 1 : -1),
        channels_(channel_axis_ < 0 ? 1 : output_.shape.back()),
        quantum_(rank_, 1),
        least_(single_pass_rates(part, target, operation.output_cycles)) {
    if (channels_ >= packed_channels) quantum_.back() = brick;
  }

  Rates least_rates() const override { return least_; }
  Shape quantum() const override { return quantum_; }
  Bytes scratch() const override { return operation_.scratch; }
  bool allows(const Shape& stripe) const override {
    return channel_axis_ < 0 || stripe[channel_axis_] >= std::min<std::int64_t>(channels_, brick);
  }

 protected:
  const Accelerator& accelerator_;
  const Operation operation_;
  const Tensor& output_;
  const std::size_t rank_;
  const int channel_axis_;
  const std::int64_t channels_;
  Shape quantum_;
  Rates least_;
};

class ElementwiseCost : public NativeCost {
 public:
  using NativeCost::NativeCost;

  Rates rates(const Shape& stripe) const override {
    const auto side = [&](std::size_t back) {
      return back <= rank_ ? std::max<std::int64_t>(stripe[rank_ - back], 1) : 1;
    };
    const int bytes = std::max(operation_.element_bytes, element_bytes(output_.type));
    Rates rates = least_;
    rates.block = block_shape(elementwise_block({side(3), side(2), side(1)}, accelerator_, bytes), rank_);
    return rates;
  }
};

/// A convolution, a pool or a reduction.
class ArrayCost : public NativeCost {
 public:
  ArrayCost(const Graph& graph, const Part& part, const Target& target, const Accelerator& accelerator,
            const Operation& operation)
      : NativeCost(graph, part, target, accelerator, operation),
        input_(graph.tensors[part.inputs[0]]),
        traversal_(traverse(operation, accelerator)),
        blocks_(operation, accelerator, traversal_.input_depth),
        micro_(accelerator.micro_block),
        whole_(extents(output_.shape)),
        reduced_(part.reduction ? std::max<std::int64_t>(part.reduction->extent, 1) : 1),
        memory_(target.regions[target.fast_region]) {
    const bool over_channels = operation.engine == Engine::convolution && reduced_ == operation.input.depth;
    if (part.reduction) quantum_.push_back(over_channels && reduced_ >= packed_channels ? brick : 1);
    // A single row of a convolution can be worked on four pixels at a time instead of two by two.
    one_row_ =
        operation.engine == Engine::convolution && micro_.height == 2 && operation.window.kernel[0] == 1;
    if (operation.image) {
      const bool by_rows = one_row_ && whole_.height % 2 == 0 && whole_.width % 2 == 0;
      if (whole_.height > 1 && !by_rows) quantum_[1] = micro_.height;
      if (whole_.width > 1) quantum_[2] = micro_.width;
    }
    const std::int64_t per_group = ceil_div(channels_, operation.groups);
    if (operation.groups > 1)
      group_waste_ = static_cast<double>(round_up(per_group, micro_.depth)) / per_group;
    if (operation.weighted) compress(graph, part);
    start_up_ = start_up_cycles() / rounded_volume(graph.space(part));
    set_least_rates();
  }

  Rates rates(const Shape& stripe) const override {
    const Extents size = extents(stripe);
    const Extents micro = micro_block(size);
    const Blocking blocking = blocks_.choose(size, micro);
    const Extents& block = blocking.block;
    const double images = operation_.image ? static_cast<double>(std::max<std::int64_t>(stripe[0], 1)) : 1;
    const double micro_blocks = static_cast<double>(round_up(size.height, micro.height)) *
                                static_cast<double>(round_up(size.width, micro.width)) / micro.area();
    const std::int64_t terms = quantum_.size() > rank_ ? stripe[rank_] : 1;
    const double array =
        images * micro_blocks * array_cycles(block.area() / micro.area(), size.depth) * share_of_steps(terms);
    const double output = images * output_area(size) * operation_.output_cycles * size.depth;

    Rates rates = least_;
    rates.block = block_shape(block, rank_);
    rates.cycles_per_element =
        std::max(least_.cycles_per_element, std::max(array, output) / rounded_volume(stripe) + start_up_);
    rates.inputs[0] = input_traffic(size.depth, blocks_.input_of(block).width, blocking.input_passes);
    rates.output = output_traffic(size.depth, block.width * accelerator_.cores);
    if (operation_.weighted) {
      for (int i = 1; i < rates.inputs.size(); ++i) rates.inputs[i].passes = images * blocking.positions;
    }
    if (terms < reduced_) {
      // Accumulators do not outlast an operation, so a second one adds each partial sum to the total.
      const double adding = std::max(accelerator_.output.binary_32_bit, 3 * 4 / memory_.read_bandwidth);
      rates.cycles_per_step = 2 * least_.cycles_per_step + images * size.volume() * adding;
    }
    return rates;
  }

  bool allows(const Shape& stripe) const override {
    return NativeCost::allows(stripe) &&
           (quantum_.size() == rank_ || stripe[rank_] >= std::min(reduced_, quantum_[rank_]));
  }

  double compression(int input) const override {
    return input == 1 ? weight_compression_ : input == 2 ? bias_compression_ : 1;
  }

 private:
  Extents extents(const Shape& stripe) const {
    const auto side = [&](int axis) { return std::max<std::int64_t>(stripe[axis], 1); };
    Extents size;
    if (channel_axis_ >= 0) size.depth = std::min(round_up(side(channel_axis_), brick), channels_);
    if (operation_.image) return {side(1), side(2), size.depth};
    for (int axis = 0; axis < rank_; ++axis) size.width *= axis == channel_axis_ ? 1 : side(axis);
    return size;
  }

  double rounded_volume(const Shape& stripe) const {
    double elements = 1;
    for (int axis = 0; axis < quantum_.size(); ++axis) {
      elements *= static_cast<double>(round_up(std::max<std::int64_t>(stripe[axis], 1), quantum_[axis]));
    }
    return elements;
  }

  /// The share of the kernel steps that this much of the reduction takes.
  double share_of_steps(std::int64_t terms) const {
    if (terms >= reduced_) return 1;
    const double share = static_cast<double>(terms) / static_cast<double>(reduced_);
    if (operation_.engine != Engine::convolution) return share;
    return std::ceil(share * static_cast<double>(operation_.input.depth) / traversal_.weights) /
           traversal_.steps;
  }

  Traffic input_traffic(std::int64_t depth, std::int64_t width, double passes) const {
    const bool all_channels = operation_.engine == Engine::convolution || channel_axis_ < 0;
    return map_traffic(input_, all_channels ? channels_of(input_) : depth, width, passes);
  }

  Traffic output_traffic(std::int64_t depth, std::int64_t width) const {
    return map_traffic(output_, channel_axis_ < 0 ? brick : depth, width, 1);
  }

  double output_area(const Extents& size) const {
    if (!operation_.image) return size.area();
    return Extents{round_up(size.height, quantum_[1]), round_up(size.width, quantum_[2])}.area();
  }

  Extents micro_block(const Extents& size) const {
    const bool flat = one_row_ && size.height == 1 && size.width % 2 == 0;
    return flat ? Extents{1, 4, micro_.depth} : micro_;
  }

  /// The cycles for `depth` channels of one micro-block's pixels, where `sharing` micro-blocks take turns
  /// on each decoded weight.
  double array_cycles(double sharing, std::int64_t depth) const {
    const double decoding = operation_.engine == Engine::pooling ? 0 : decode_cycles * micro_.depth / sharing;
    const double layers =
        static_cast<double>(round_up(depth, micro_.depth)) / static_cast<double>(micro_.depth);
    return std::max(traversal_.cycles, decoding) * traversal_.steps * layers * group_waste_ /
           accelerator_.cores;
  }

  /// While the pipeline fills and drains, the first input block is read, the faster unit does one block,
  /// and the last one is written. The steps of a part overlap, so this is paid once.
  double start_up_cycles() const {
    const Extents micro = micro_block(whole_);
    const Extents block = blocks_.choose(whole_, micro).block;
    const auto clipped = [](const Extents& size, const Extents& limit) {
      return Extents{std::min(size.height, limit.height), std::min(size.width, limit.width),
                     std::min(size.depth, limit.depth)};
    };
    const auto moving = [&](const Tensor& tensor, const Extents& size, double bandwidth) {
      const Bytes contiguous = map_traffic(tensor, size.depth, block.width, 1).contiguous;
      const double waste =
          std::max(static_cast<double>(memory_.burst) / static_cast<double>(contiguous), 1.0);
      return size.volume() * element_bytes(tensor.type) * waste / bandwidth;
    };
    const Extents written = clipped(block, whole_);
    const double sharing = block.area() / micro.area();
    return static_cast<double>(memory_.read_latency + memory_.write_latency) +
           moving(input_, clipped(blocks_.input_of(block), operation_.input), memory_.read_bandwidth) +
           moving(output_, written, memory_.write_bandwidth) +
           std::min(sharing * array_cycles(sharing, block.depth),
                    written.volume() * operation_.output_cycles);
  }

  void compress(const Graph& graph, const Part& part) {
    const auto some_bytes = [](const Tensor& tensor) {
      return static_cast<double>(std::max<Bytes>(plain_bytes(tensor), 1));
    };
    const Tensor& weights = graph.tensors[part.inputs[1]];
    const double padded = traversal_.steps * traversal_.weights * round_up(channels_, micro_.depth);
    double stored = std::max(encoded_bytes(weights, padded), 1.0);
    const double biases = bias_bytes * static_cast<double>(channels_);
    if (part.inputs.size() > 2) {
      bias_compression_ = biases / some_bytes(graph.tensors[part.inputs[2]]);
    } else {
      stored += biases;  // The scales are needed all the same.
    }
    weight_compression_ = stored / some_bytes(weights);
  }

  /// No stripe shares weights more widely than the whole output, or fills its micro-blocks and bricks better.
  void set_least_rates() {
    const Extents micro = micro_block(whole_);
    const double sharing = static_cast<double>(ceil_div(whole_.height, micro.height)) *
                           static_cast<double>(ceil_div(whole_.width, micro.width));
    const double pixels = one_row_ && whole_.width > 1
                              ? micro_.area()
                              : static_cast<double>(std::min(whole_.height, micro_.height) *
                                                    std::min(whole_.width, micro_.width));
    const double rounded = static_cast<double>(round_up(channels_, channel_axis_ < 0 ? 1 : quantum_.back()));
    const double array = array_cycles(sharing, channels_) / pixels;
    const double output = operation_.output_cycles * static_cast<double>(channels_);
    const auto terms = static_cast<double>(quantum_.size() > rank_ ? round_up(reduced_, quantum_[rank_]) : 1);
    least_.cycles_per_element = std::max(array, output) / (rounded * terms) + start_up_;
    const std::int64_t depth = std::min<std::int64_t>(channels_, brick);
    least_.inputs[0] = input_traffic(depth, max_extent, 1);
    least_.output = output_traffic(depth, max_extent);
  }

  const Tensor& input_;
  const Traversal traversal_;
  const Blocks blocks_;
  const Extents micro_;
  const Extents whole_;
  const std::int64_t reduced_;  ///< The extent of the reduction axis.
  const Region& memory_;
  bool one_row_ = false;
  double group_waste_ = 1;
  double start_up_ = 0;  ///< Spread over the elements of the space.
  double weight_compression_ = 1;
  double bias_compression_ = 1;
};

class HostCost : public UniformCost {
 public:
  using UniformCost::UniformCost;
  bool native() const override { return false; }
};

}  // namespace
}  // namespace npu

EthosUModel::EthosUModel(std::string_view accelerator)
    : accelerator_(npu::find_accelerator(accelerator)),
      host_(static_cast<const GenericModel&>(*cortex_m(55).cost_model)) {}

std::string_view EthosUModel::accelerator() const { return accelerator_.name; }

int EthosUModel::port_bytes() const { return accelerator_.port_bytes; }

std::unique_ptr<PartCost> EthosUModel::cost(const Graph& graph, const Part& part,
                                            const Target& target) const {
  const std::optional<npu::Operation> operation = npu::lower(graph, part, accelerator_);
  if (!operation) {
    return std::make_unique<npu::HostCost>(
        single_pass_rates(part, target, host_.cycles_per_element(graph, part)));
  }
  if (operation->engine == npu::Engine::fused) {
    // The part before has paid for the write, unless this one's output goes to a slower region.
    return std::make_unique<UniformCost>(Rates{.output = {target.spill_region ? 1.0 : 0.0}});
  }
  if (operation->engine == npu::Engine::elementwise) {
    return std::make_unique<npu::ElementwiseCost>(graph, part, target, accelerator_, *operation);
  }
  return std::make_unique<npu::ArrayCost>(graph, part, target, accelerator_, *operation);
}

}  // namespace sluice
