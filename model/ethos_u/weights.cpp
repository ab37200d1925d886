// The weight stream is made of Golomb-Rice codes. They stand for the weights or for entries of a small
// palette, and zeros may be left out and counted in runs. The encoder takes whichever is shortest.

#include "model/ethos_u/weights.h"

#include <array>
#include <cmath>
#include <numbers>

namespace sluice::npu {
namespace {

constexpr std::size_t sample_runs = 32;
constexpr std::size_t run_length = 8;
constexpr int palette_size = 32;
constexpr double header_bytes = 16;

struct Sample {
  int count = 0;
  int zeros = 0;
  int distinct = 0;
  int magnitudes = 0;  ///< Summed.
  int largest = 0;
};

Sample take_sample(const Tensor& weights) {
  const std::span<const std::byte> bytes = weights.contents.bytes;
  // Flipping the top bit makes signed weights unsigned.
  const int flip = weights.type == DataType::int8 ? 128 : 0;
  const auto& zero_points = weights.quantization.zero_points;
  const int zero = flip + (zero_points.empty() ? 0 : static_cast<int>(zero_points[0] % 256));

  std::array<std::byte, sample_runs * run_length> taken{};
  Sample sample{static_cast<int>(std::min(bytes.size(), taken.size()))};
  if (bytes.size() <= taken.size()) {
    std::copy(bytes.begin(), bytes.end(), taken.begin());
  } else {
    // One run from each equal share, at a place that no row length keeps in step with.
    const std::size_t share = bytes.size() / sample_runs;
    for (std::size_t run = 0; run < sample_runs; ++run) {
      const double turns = static_cast<double>(run) * std::numbers::phi;
      const auto place = static_cast<std::size_t>((turns - static_cast<int>(turns)) * (share - run_length));
      std::copy_n(&bytes[run * share + place], run_length, &taken[run * run_length]);
    }
  }
  std::array<std::uint8_t, 256> seen{};
  for (const std::byte stored : std::span(taken).first(sample.count)) {
    const int magnitude = std::abs((std::to_integer<int>(stored) ^ flip) - zero);
    sample.zeros += magnitude == 0;
    sample.magnitudes += magnitude;
    sample.largest = std::max(sample.largest, magnitude);
    seen[std::to_integer<int>(stored)] = 1;
  }
  for (const int present : seen) sample.distinct += present;
  return sample;
}

/// The bits of the best Rice code for numbers from 0 up with this mean.
double rice_bits(double mean, int most_low_bits) {
  double best = mean + 1;
  for (int low_bits = 1; low_bits <= most_low_bits; ++low_bits) {
    const double divisor = 1 << low_bits;
    best = std::min(best, std::max((mean - (divisor - 1) / 2) / divisor, 0.0) + 1 + low_bits);
  }
  return best;
}

}  // namespace

double encoded_bytes(const Tensor& weights, double padded) {
  const auto plain = static_cast<double>(volume(weights.shape));
  if (weights.contents.bytes.empty()) return plain;
  const Sample sample = take_sample(weights);
  padded = std::max(padded, plain);

  // A sample without a single weight bounds their share rather than ruling them out.
  const double found = std::max(sample.count - sample.zeros + 0.0, 0.5);
  const double nonzero = plain * found / sample.count;
  // Codes alternate in sign, and those of a palette are as small as it is.
  double mean_code = std::max(2 * sample.magnitudes / found - 0.5, 1.0);
  double fixed_bits = std::ceil(std::log2(2 * sample.largest + 2));
  if (sample.distinct <= palette_size && 2 * sample.distinct < found) {
    mean_code = std::min(mean_code, sample.distinct / 2.0);
    fixed_bits = std::ceil(std::log2(sample.distinct + 1));
  }
  const double with_zeros = padded * std::min(fixed_bits, rice_bits(mean_code * nonzero / padded, 5));
  const double with_runs =
      nonzero * (std::min(fixed_bits, rice_bits(mean_code, 5)) + rice_bits(padded / nonzero - 1, 3));
  return header_bytes + std::min(sample.distinct, palette_size) + std::min(with_zeros, with_runs) / 8;
}

}  // namespace sluice::npu
