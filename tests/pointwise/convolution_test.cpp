#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "sluice/error.h"
#include "sluice/pointwise.h"
#include "tests/support/seeds.h"
#include "tools/run/kernels/fixed_point.h"

namespace sluice::pointwise {
namespace {

/// A random layer with random tiles. Its floats are small integers, so that their sums are exact too.
class Trial {
 public:
  Trial(std::uint64_t seed, DataType type) : random_(seed), floats_(type == DataType::float32) {
    // Some layers have several slabs of channels, and several batches of pixels.
    const bool deep = seed % 32 == 0;
    layer_ = {draw(1, 9), draw(1, 11), deep ? draw(500, 1100) : draw(1, 40),
              draw(1, seed % 8 == 0 ? 230 : 50)};
    layer_.window.stride = {draw(1, 2), draw(1, 3)};
    if (seed % 3 == 0) layer_.window.padding = {draw(0, 2), draw(0, 4), draw(0, 2), draw(0, 2)};
    if (seed % 2 == 0) layer_.output_channels = round_up(layer_.output_channels, 16);
    tiles_ = {draw(1, 20), seed % 5 == 0 ? draw(1, 70) : 4 << draw(0, 4), draw(1, 2), draw(1, 10)};
    if (seed % 7 == 0) tiles_.output_block *= 3;
    // Some suit Strassen's algorithm, in vectors of one width or another.
    if (seed % 11 < 2) {
      layer_.input_channels = 32 * draw(1, 4);
      layer_.output_channels = 64 * draw(1, 4);
      tiles_ = {draw(1, 20), 32 << draw(0, 1), draw(1, 2), draw(3, 16)};
    }
    layout_ = draw(0, 1) == 0 ? ImageLayout::nhwc : ImageLayout::blocked;

    const int least = type == DataType::uint8 ? 0 : -128;
    filter_ = {type, layer_.input_channels, layer_.output_channels};
    inputs_ = draw_many(layer_.height * layer_.width * layer_.input_channels, least, least + 255);
    weights_ = floats_ ? draw_many(layer_.input_channels * layer_.output_channels, -8, 8)
                       : draw_many(layer_.input_channels * layer_.output_channels, -128, 127);
    bias_ = draw_many(layer_.output_channels, -9999, 9999);
    if (floats_) {
      if (draw(0, 1) == 0) filter_.limits = {-500, 900};
      return;
    }
    filter_.input_zero_point = draw(least, least + 255);
    if (draw(0, 3) == 0) filter_.weight_zero_point = draw(-128, 127);
    if (draw(0, 3) != 0) draw_scales(least);
  }

  void check(const InstructionSet& set, Product product) {
    if (product == Product::quads && filter_.weight_zero_point != 0) return;
    const std::vector<std::byte> weights = store(weights_, floats_ ? 4 : 1);
    const std::vector<std::byte> bias = store(bias_, 4);
    filter_.weights = weights.data();
    filter_.bias = bias.data();
    const auto input = store(arrange(inputs_, layer_.input_channels, tiles_.input_block), floats_ ? 4 : 1, 1);
    if (expected_.empty()) {
      expected_ = store(arrange(reference(), layer_.output_channels, tiles_.output_block),
                        filter_.requantization ? 1 : 4, 1);
    }
    std::vector<std::byte> output(expected_.size());
    Convolution(filter_, set, product).run(layer_, tiles_, layout_, &input[1], &output[1]);
    REQUIRE(output == expected_);
  }

 private:
  using Values = std::vector<std::int32_t>;

  int draw(std::int64_t low, std::int64_t high) {
    return static_cast<int>(low + random_() % (high - low + 1));
  }

  Values draw_many(std::int64_t count, int low, int high) {
    Values values(count);
    for (std::int32_t& value : values) value = draw(low, high);
    return values;
  }

  void draw_scales(int least) {
    const int style = draw(0, 3);
    for (std::int64_t o = 0; o < (style == 0 ? 1 : layer_.output_channels); ++o) {
      // Powers of two make ties, and dead channels have huge biases with tiny scales.
      const int kind = draw(0, 7);
      multipliers_.push_back(kind == 0 ? 0 : kind < 3 ? 1 << 30 : draw(1 << 30, INT32_MAX));
      shifts_.push_back(static_cast<std::int8_t>(style == 1  ? draw(-31, 31)
                                                 : kind == 3 ? draw(-31, -22)
                                                             : draw(-12, -1)));
      if (shifts_.back() < -21) bias_[o] = draw(-2'000'000'000, 2'000'000'000);
    }
    if (draw(0, 1) == 0) {  // Small sums, which large scales do not saturate.
      filter_.weight_zero_point = 0;
      for (std::int32_t& weight : weights_) weight = draw(0, layer_.input_channels) == 0 ? draw(-1, 1) : 0;
      for (std::int32_t& bias : bias_) bias = std::abs(bias) < 10000 ? bias / 100 : bias;
    }
    const int zero_point = draw(least, least + 200);
    filter_.requantization = {multipliers_, shifts_, zero_point, draw(0, 1) == 0 ? zero_point : least,
                              least + draw(200, 255)};
  }

  /// NHWC values in the trial's layout.
  Values arrange(const Values& values, std::int64_t channels, std::int64_t block) const {
    if (layout_ == ImageLayout::nhwc) return values;
    const std::int64_t pixels = std::ssize(values) / channels;
    Values blocked(pixels * round_up(channels, block));
    for (std::int64_t i = 0; i < values.size(); ++i) {
      blocked[(i % channels / block * pixels + i / channels) * block + i % channels % block] = values[i];
    }
    return blocked;
  }

  /// After `offset` bytes, which leave the elements unaligned.
  std::vector<std::byte> store(const Values& values, int bytes, int offset = 0) const {
    std::vector<std::byte> stored(offset + values.size() * bytes);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int32_t bits =
          floats_ ? std::bit_cast<std::int32_t>(static_cast<float>(values[i])) : values[i];
      std::memcpy(&stored[offset + i * bytes], &bits, bytes);
    }
    return stored;
  }

  Values reference() const {
    const std::int64_t depth = layer_.input_channels;
    const std::int64_t width = layer_.output_extent(1);
    Values results;
    for (std::int64_t pixel = 0; pixel < layer_.output_pixels(); ++pixel) {
      const std::int64_t y = pixel / width * layer_.window.stride[0] - layer_.window.padding[0];
      const std::int64_t x = pixel % width * layer_.window.stride[1] - layer_.window.padding[1];
      const bool inside = y >= 0 && y < layer_.height && x >= 0 && x < layer_.width;
      for (std::int64_t o = 0; o < layer_.output_channels; ++o) {
        std::int32_t sum = bias_[o];
        for (std::int64_t i = 0; inside && i < depth; ++i) {
          sum += (inputs_[(y * layer_.width + x) * depth + i] - filter_.input_zero_point) *
                 (weights_[o * depth + i] - filter_.weight_zero_point);
        }
        results.push_back(finish(sum, multipliers_.size() == 1 ? 0 : o));
      }
    }
    return results;
  }

  std::int32_t finish(std::int32_t sum, std::int64_t scale) const {
    if (floats_) return static_cast<int>(std::clamp<float>(sum, filter_.limits.low, filter_.limits.high));
    const auto& scaling = filter_.requantization;
    if (!scaling) return sum;
    const std::int64_t scaled = sl_rescale(sum, {multipliers_[scale], shifts_[scale]});
    return static_cast<int>(
        std::clamp<std::int64_t>(scaled + scaling->zero_point, scaling->low, scaling->high));
  }

  std::mt19937_64 random_;
  bool floats_;
  PointwiseLayer layer_;
  PointwiseTiles tiles_;
  ImageLayout layout_;
  Filter filter_;
  Values inputs_, weights_, bias_, multipliers_;
  std::vector<std::int8_t> shifts_;
  std::vector<std::byte> expected_;
};

TEST_CASE("every instruction set gives the exact results, with any tiles and layout") {
  for (std::uint64_t seed = 0; seed < testing::seeds(600); ++seed) {
    CAPTURE(seed);
    Trial floats(seed, DataType::float32);
    Trial integers(seed, seed % 4 < 2 ? DataType::int8 : DataType::uint8);
    for (const InstructionSet& set : instruction_sets()) {
      CAPTURE(set.name);
      floats.check(set, Product::floats);
      integers.check(set, Product::pairs);
      integers.check(set, Product::quads);
    }
  }
}

/// Inputs and weights that are all at one end of their range or the other.
struct Extremes {
  static constexpr std::int64_t pixels = 17;
  static constexpr std::int64_t outputs = 128;

  /// An operand is at its top with a chance of `input_odds` or `weight_odds` in two.
  Extremes(std::int64_t depth, int input_odds, int weight_odds, int weight_zero_point)
      : inputs(pixels * depth),
        weights(outputs * depth),
        sums(pixels * outputs),
        filter{.input_type = DataType::uint8,
               .input_channels = depth,
               .output_channels = outputs,
               .weights = weights.data(),
               .weight_zero_point = weight_zero_point} {
    std::mt19937 random(depth);
    for (std::uint8_t& input : inputs) input = random() % 2 < input_odds ? 255 : 0;
    for (std::int8_t& weight : weights) weight = random() % 2 < weight_odds ? 127 : -128;
    for (std::int64_t i = 0; i < sums.size(); ++i) {
      for (std::int64_t j = 0; j < depth; ++j) {
        sums[i] += inputs[i / outputs * depth + j] * (weights[i % outputs * depth + j] - weight_zero_point);
      }
    }
  }

  /// One convolution takes turns with plain tiles and Strassen's, and with all its channels and half.
  void check(const InstructionSet& set) const {
    Convolution convolution(filter, set);
    for (const std::int64_t first : {0, 64}) {
      for (const int block : {16, strassen_channels(set.simd)}) {
        std::vector<std::int32_t> found = sums;
        for (std::int64_t p = 0; p < pixels; ++p)
          std::fill_n(&found[p * outputs + first], outputs - first, -1);
        const Run run{inputs.data(), filter.input_channels, &found[first], outputs * 4, pixels};
        convolution.run({&run, 1}, {first, outputs}, {.output_block = block, .width = 8});
        REQUIRE(found == sums);
      }
    }
  }

  std::vector<std::uint8_t> inputs;
  std::vector<std::int8_t> weights;
  std::vector<std::int32_t> sums;
  Filter filter;
};

TEST_CASE("pairs are exact for the largest operands") {
  for (const int depth : {1, 3, 18, 33, 96}) {
    for (int kind = 0; kind < 12; ++kind) {
      CAPTURE(depth);
      CAPTURE(kind);
      const Extremes extremes(depth, 1 + kind % 2, kind / 2 % 3, kind < 6 ? -128 : 127);
      for (const InstructionSet& set : instruction_sets()) extremes.check(set);
    }
  }
  // The sums just fit 32 bits, and the terms on the way to them do not.
  const Extremes deep(32768, 2, 2, -128);
  for (const InstructionSet& set : instruction_sets()) deep.check(set);
}

TEST_CASE("a range of channels is written, and nothing beside it") {
  constexpr int channels = 70;
  std::vector<float> weights(channels);
  std::iota(weights.begin(), weights.end(), 1.0F);
  for (const InstructionSet& set : instruction_sets()) {
    Convolution convolution({DataType::float32, 1, channels, weights.data()}, set);
    for (const Range range : {Range{0, 70}, Range{16, 48}, Range{3, 35}, Range{69, 70}, Range{8, 8}}) {
      const float input = 2;
      std::vector<float> output(range.size() + 2, -1);
      const Run run{&input, 0, &output[1], 0, 1};
      convolution.run({&run, 1}, range, {.output_block = 16});
      std::vector<float> expected(output.size(), -1);
      for (int i = 0; i < range.size(); ++i) expected[i + 1] = input * weights[range.begin + i];
      CHECK(output == expected);
    }
    CHECK_THROWS_AS(convolution.run({}, {60, 71}, {}), InputError);
  }
}

TEST_CASE("a NaN passes through the limits") {
  for (const InstructionSet& set : instruction_sets()) {
    const float weight = 1;
    const float input = std::nanf("");
    float output = 0;
    Convolution({DataType::float32, 1, 1, &weight, nullptr, {0, 6}}, set)
        .run({}, {}, ImageLayout::nhwc, &input, &output);
    CHECK(std::isnan(output));
  }
}

TEST_CASE("a filter that makes no sense is refused") {
  const std::int8_t weight = 1;
  const std::int32_t small_multiplier = 5;
  for (const InstructionSet& set : instruction_sets()) {
    CHECK_THROWS_AS(Convolution({DataType::int8, 0, 1, &weight}, set), InputError);
    CHECK_THROWS_AS(Convolution({DataType::int16, 1, 1, &weight}, set), InputError);
    Filter filter{DataType::int8, 1, 1, &weight};
    filter.weight_zero_point = 3;
    CHECK_THROWS_AS(Convolution(filter, set, Product::quads), InputError);
    filter.requantization = {{&small_multiplier, 1}, {&weight, 1}};
    CHECK_THROWS_AS(Convolution(filter, set), InputError);
  }
}

}  // namespace
}  // namespace sluice::pointwise
