#include "model/ethos_u/blocks.h"

#include <cmath>

namespace sluice::npu {
namespace {

/// Each buffer is doubled, so a bank holds half a KiB of a block.
constexpr int bytes_per_bank = 512;

// Micro-blocks, bricks and pixel sizes are powers of two.
int floor_to(int x, int multiple) { return x & -multiple; }
int ceil_to(int x, int multiple) { return floor_to(x + multiple - 1, multiple); }

/// The largest block that is of any use to a stripe.
int covering(std::int64_t extent, std::int64_t limit, std::int64_t multiple) {
  return ceil_to(static_cast<int>(std::min(extent, limit)), static_cast<int>(multiple));
}

/// Rounds a quotient up, without the slow division of 64-bit integers.
double pieces(double extent, double size) {
  const auto whole = static_cast<double>(static_cast<std::int64_t>(extent / size));
  return whole * size < extent ? whole + 1 : whole;
}

int pixel_bytes(int depth, int element_bytes) { return ceil_to(depth * element_bytes, 8); }

}  // namespace

int Blocks::Axis::outputs(int inputs) const {
  const int spare = floor_to(inputs, multiple) - held;
  return spare < 0 ? 0 : (stride == 1 ? spare : spare / stride) + 1;
}

Blocks::Blocks(const Operation& operation, const Accelerator& accelerator, int input_depth)
    : engine_(operation.engine),
      image_(operation.image),
      element_bytes_(operation.element_bytes),
      input_depth_(input_depth),
      groups_(static_cast<double>(operation.groups)),
      taps_(operation.weighted ? static_cast<double>(operation.window.kernel[0] * operation.window.kernel[1])
                               : 0) {
  const Window& window = operation.window;
  for (int i = 0; i < 2; ++i) {
    const std::int64_t span = (window.kernel[i] - 1) * window.dilation[i] + 1;
    // Larger strides are run as several operations that each step by 1.
    axes_[i] = {static_cast<int>(window.stride[i] > 3 ? 1 : window.stride[i]),
                static_cast<int>(std::min<std::int64_t>(span, subkernel)),
                static_cast<int>(i == 0 ? accelerator.micro_block.height : accelerator.micro_block.width),
                static_cast<double>(span),
                static_cast<double>(i == 0 ? operation.input.height : operation.input.width)};
    subkernels_ *= static_cast<double>(std::min(ceil_div(span, subkernel), window.kernel[i]));
  }

  const BankGranules& granules = accelerator.granules;
  const bool wide = element_bytes_ == 2 && engine_ != Engine::pooling;
  const int input_granule = element_bytes_ == 4 ? granules.input_32_bit : granules.input;
  const int granule = wide ? granules.accumulators_40_bit : granules.accumulators_32_bit;
  for (int banks = (accelerator.banks - input_granule) / granule * granule; banks > 0; banks -= granule) {
    const int input_banks = floor_to(accelerator.banks - banks, input_granule);
    splits_.push_back({input_banks * bytes_per_bank, banks * bytes_per_bank / (wide ? 5 : 4)});
  }
}

Extents Blocks::input_of(const Extents& block) const {
  return {axes_[0].input(static_cast<int>(block.height)), axes_[1].input(static_cast<int>(block.width)),
          engine_ == Engine::convolution ? input_depth_ : block.depth};
}

/// For each split and depth, tries the one or two shapes nearest to a square that fill the banks.
class Blocks::Search {
 public:
  Search(const Blocks& blocks, const Extents& stripe, const Extents& micro)
      : blocks_(blocks),
        rows_(blocks.axes_[0]),
        columns_(blocks.axes_[1]),
        height_(static_cast<double>(stripe.height)),
        width_(static_cast<double>(stripe.width)),
        depth_(static_cast<double>(stripe.depth)),
        micro_height_(static_cast<int>(micro.height)),
        micro_width_(static_cast<int>(micro.width)),
        tallest_(covering(stripe.height, largest_block.height, micro.height)),
        widest_(covering(stripe.width, largest_block.width, micro.width)),
        deepest_(covering(stripe.depth, largest_block.depth, micro.depth)),
        input_height_(std::min((height_ - 1) * rows_.stride + rows_.span, rows_.extent)),
        input_width_(std::min((width_ - 1) * columns_.stride + columns_.span, columns_.extent)),
        input_area_(blocks.image_ ? input_height_ * input_width_ : height_ * width_),
        weights_(blocks.taps_ * (blocks.engine_ == Engine::convolution ? depth_ : 1)),
        best_{{micro.height, micro.width, std::min(deepest_, brick)}} {}

  Blocking run() {
    for (const Split& split : blocks_.splits_) {
      if (blocks_.engine_ == Engine::convolution) {
        trade_depth_for_area(split);
      } else {
        // Channels share nothing, so depth is of use only to a block that already covers the stripe.
        int depth = std::min(deepest_, brick);
        if (fits(split, tallest_, widest_, depth)) {
          const int pixels = rows_.input(tallest_) * columns_.input(widest_);
          const int room = std::min(split.accumulators / (tallest_ * widest_),
                                    split.input_bytes / (pixels * blocks_.element_bytes_));
          depth = room >= deepest_ ? deepest_ : floor_to(room, brick);
        }
        fill(split, depth, 1);
      }
    }
    // Only a huge dilation in the smallest RAM leaves nothing; it is run as several operations.
    if (least_ == unfit) consider(micro_height_, micro_width_, static_cast<int>(best_.block.depth), 1);
    return best_;
  }

 private:
  static constexpr double unfit = std::numeric_limits<double>::infinity();

  int input_pixels(const Split& split, int depth) const {
    const int held = blocks_.engine_ == Engine::convolution ? blocks_.input_depth_ : depth;
    return split.input_bytes / pixel_bytes(held, blocks_.element_bytes_);
  }

  bool fits(const Split& split, int height, int width, int depth) const {
    return height * width * ceil_to(depth, 8) <= split.accumulators &&
           rows_.input(height) * columns_.input(width) <= input_pixels(split, depth);
  }

  void trade_depth_for_area(const Split& split) {
    double last_sweeps = 0;
    for (int depth = deepest_; depth > 0; depth = floor_to(depth - 1, brick)) {
      const double sweeps = pieces(depth_, depth);
      if (sweeps == last_sweeps) continue;
      last_sweeps = sweeps;
      if (sweeps * input_area_ + weights_ >= least_) return;
      const int even = sweeps == 1 ? depth : ceil_to(static_cast<int>(pieces(depth_, sweeps)), brick);
      const double positions = height_ * width_ * even / split.accumulators;
      if (sweeps * input_area_ + weights_ * positions < least_) fill(split, even, sweeps);
    }
  }

  void fill(const Split& split, int depth, double sweeps) {
    const int area = split.accumulators / ceil_to(depth, 8);
    const int pixels = input_pixels(split, depth);
    const float square =
        std::min(static_cast<float>(area),
                 static_cast<float>(pixels) / static_cast<float>(rows_.stride * columns_.stride));
    const int side = std::max(static_cast<int>(std::sqrt(square)), micro_width_);
    if (tallest_ <= side) {
      const int width =
          std::min({widest_, area / tallest_, columns_.outputs(pixels / rows_.input(tallest_))});
      if (width >= micro_width_) return consider(tallest_, floor_to(width, micro_width_), depth, sweeps);
    }
    const double across = pieces(width_, side);
    for (const double count : {across, across - 1}) {
      if (count < 1) break;
      const int width = std::min(ceil_to(static_cast<int>(pieces(width_, count)), micro_width_), widest_);
      const int height = std::min({tallest_, area / width, rows_.outputs(pixels / columns_.input(width))});
      if (height >= micro_height_) consider(floor_to(height, micro_height_), width, depth, sweeps);
    }
  }

  /// Shrinks the block as far as leaves the count of blocks the same, and keeps it if it is the best.
  void consider(int height, int width, int depth, double sweeps) {
    const double down = pieces(height_, height);
    const double across = pieces(width_, width);
    height = ceil_to(static_cast<int>(pieces(height_, down)), micro_height_);
    width = ceil_to(static_cast<int>(pieces(width_, across)), micro_width_);
    double fetched = input_area_;
    if (blocks_.image_) {
      fetched =
          std::max(fetched, down * std::min<double>(rows_.input(height), input_height_) * across *
                                std::min<double>(columns_.input(width), input_width_) * blocks_.subkernels_);
    }
    const double cost = fetched * sweeps + weights_ * down * across;
    if (cost >= least_) return;
    least_ = cost;
    best_ = {{height, width, depth},
             down * across,
             fetched / input_area_ * std::max(sweeps / blocks_.groups_, 1.0)};
  }

  const Blocks& blocks_;
  const Axis& rows_;
  const Axis& columns_;
  const double height_, width_, depth_;
  const int micro_height_, micro_width_;
  const int tallest_, widest_, deepest_;
  const double input_height_, input_width_;
  // Fetches are counted for one input channel.
  const double input_area_;
  const double weights_;
  Blocking best_;
  double least_ = unfit;
};

Blocking Blocks::choose(const Extents& stripe, const Extents& micro) const {
  return Search(*this, stripe, micro).run();
}

Extents elementwise_block(const Extents& stripe, const Accelerator& accelerator, int element_bytes) {
  const Extents& micro = accelerator.micro_block;
  const int granule = element_bytes == 4 ? accelerator.granules.input_32_bit : accelerator.granules.input;
  const int bytes = floor_to(accelerator.banks / 2, granule) * bytes_per_bank;
  const int depth = covering(stripe.depth, largest_block.depth, micro.depth);
  const int area = bytes / pixel_bytes(depth, element_bytes);
  const auto [micro_height, micro_width] = std::pair<int, int>(micro.height, micro.width);
  const int width = std::min(covering(stripe.width, largest_block.width, micro_width),
                             floor_to(area / micro_height, micro_width));
  return {std::min(covering(stripe.height, largest_block.height, micro_height),
                   floor_to(area / width, micro_height)),
          width, depth};
}

}  // namespace sluice::npu
