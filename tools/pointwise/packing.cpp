#include "tools/pointwise/packing.h"

#include <cstring>

#include "sluice/error.h"

namespace sluice::pointwise {
namespace {

/// Fills zeroed panels with `weight(output * inputs + input)`. An output's first word is at `place(output)`.
template <class Element, class Place, class Weight>
void pack(void* panels, std::int64_t outputs, std::int64_t inputs, Place place, Weight weight) {
  constexpr std::int64_t terms = word_bytes / sizeof(Element);
  for (std::int64_t o = 0; o < outputs; ++o) {
    std::byte* column = static_cast<std::byte*>(panels) + place(o) * word_bytes;
    for (std::int64_t i = 0; i < inputs; ++i) {
      const auto value = static_cast<Element>(weight(o * inputs + i));
      std::memcpy(column + (i / terms * panel_channels * terms + i % terms) * sizeof value, &value,
                  sizeof value);
    }
  }
}

/// Where an output channel's bias is. Filters that give bytes swap some channels; see ScaleRows.
std::int64_t bias_place(const PackedFilter& packed, std::int64_t channel) {
  constexpr int swapped[] = {0, 2, 1, 3};
  return packed.column(packed.results == Results::words ? channel : (channel & -4) + swapped[channel & 3]);
}

template <class Element, class Weight>
void pack_weights(const Filter& filter, PackedFilter& packed, Weight weight) {
  const auto place = [&](std::int64_t o) { return bias_place(packed, o) + panel_channels; };
  pack<Element>(packed.panels.data(), filter.output_channels, filter.input_channels, place, weight);
}

void check(const Requantization& scaling, std::int64_t channels) {
  const std::int64_t count = std::ssize(scaling.multipliers);
  if ((count != 1 && count != channels) || std::ssize(scaling.shifts) != count) {
    throw InputError("a filter needs one multiplier and shift, or one of each per output channel");
  }
  for (std::int64_t i = 0; i < count; ++i) {
    if ((scaling.multipliers[i] != 0 && scaling.multipliers[i] < 1 << 30) ||
        std::abs(scaling.shifts[i]) > 31) {
      throw InputError("the multiplier or shift of output channel ", i, " is out of range");
    }
  }
  const int least = scaling.low < 0 ? INT8_MIN : 0;
  if (scaling.low < least || scaling.high < scaling.low || scaling.high > least + UINT8_MAX ||
      scaling.zero_point < INT8_MIN || scaling.zero_point > UINT8_MAX) {
    throw InputError("a filter's output limits and zero point must be bytes");
  }
}

const Filter& checked(const Filter& filter, Product product) {
  constexpr std::int64_t max_channels = 1 << 30;
  if (std::min(filter.input_channels, filter.output_channels) < 1 || filter.weights == nullptr ||
      std::max(filter.input_channels, filter.output_channels) > max_channels) {
    throw InputError("a filter needs weights, and from 1 to ", max_channels, " channels");
  }
  const bool bytes = filter.input_type == DataType::int8 || filter.input_type == DataType::uint8;
  if (product == Product::floats ? filter.input_type != DataType::float32 || filter.requantization : !bytes) {
    throw InputError("there is no such 1x1 kernel for ", to_string(filter.input_type));
  }
  if (!bytes) return filter;
  const int least = filter.input_type == DataType::int8 ? INT8_MIN : 0;
  if (filter.input_zero_point < least || filter.input_zero_point > least + UINT8_MAX ||
      filter.weight_zero_point < INT8_MIN || filter.weight_zero_point > INT8_MAX) {
    throw InputError("a filter's zero point is out of range");
  }
  if (product == Product::quads && filter.weight_zero_point != 0) {
    throw InputError("weights with a zero point need the product of pairs");
  }
  if (filter.requantization) check(*filter.requantization, filter.output_channels);
  return filter;
}

void pack_integers(const Filter& filter, Product product, PackedFilter& packed) {
  const std::int64_t inputs = filter.input_channels;
  const auto weight = [stored = static_cast<const std::int8_t*>(filter.weights),
                       zero = filter.weight_zero_point](std::int64_t i) { return stored[i] - zero; };
  if (product == Product::quads) {
    pack_weights<std::int8_t>(filter, packed, weight);
  } else {
    pack_weights<std::int16_t>(filter, packed, weight);
    for (std::int64_t o = 0; o < filter.output_channels; o += panel_channels) {
      std::int32_t* biases = &packed.panels[packed.column(o)];
      add_excess(biases + panel_channels, packed.words, -1, biases);
    }
  }
  for (std::int64_t o = 0; o < filter.output_channels; ++o) {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < inputs; ++i) total += weight(o * inputs + i);
    std::int32_t& bias = packed.panels[bias_place(packed, o)];
    bias = static_cast<std::int32_t>(bias - total * (filter.input_zero_point + packed.flip));
  }
}

/// The reference rounds twice, first up and then away from zero, which comes to one addition in 64 bits.
void pack_scale(std::int32_t multiplier, int shift, std::int64_t channel, PackedFilter& packed) {
  std::int32_t* const rows = &packed.panels[(1 + packed.words) * panel_channels];
  const std::int64_t place = bias_place(packed, channel);
  const auto put_wide = [&, parity = place % 2](int row, std::int64_t value) {
    std::memcpy(rows + (row + parity) * panel_channels + place - parity, &value, sizeof value);
  };
  const bool lowers = shift < 0;
  const int right = lowers ? -shift - 1 : 0;
  const std::int64_t rounding = (1LL << (31 + right)) + (lowers ? 1 << 30 : 0);
  put_wide(ScaleRows::multiplier, multiplier);
  put_wide(ScaleRows::rounding, rounding);
  put_wide(ScaleRows::negative_rounding, rounding - (lowers ? 1LL << 31 : 0));
  // A sum that is raised by more bits, or that is larger, saturates in any case.
  rows[ScaleRows::largest * panel_channels + place] = lowers ? INT32_MAX : (1 << 18) - 1;
  rows[ScaleRows::left * panel_channels + place] = std::clamp(shift + 1, 0, 11);
  rows[ScaleRows::right * panel_channels + packed.column(channel)] = right;
}

void pack_scales(const Requantization& scaling, std::int64_t channels, PackedFilter& packed) {
  packed.results = scaling.low >= scaling.zero_point ? Results::rectified_bytes : Results::lowered_bytes;
  for (std::int64_t o = 0; o < channels; ++o) {
    const std::int64_t i = scaling.multipliers.size() == 1 ? 0 : o;
    const int shift = scaling.multipliers[i] == 0 ? -1 : scaling.shifts[i];
    pack_scale(scaling.multipliers[i], shift, o, packed);
    if (shift >= 0) packed.results = Results::any_bytes;
  }
  const int raise = scaling.low < 0 ? 128 : 0;
  const auto four = [](int byte) { return 0x01010101U * byte; };
  packed.byte_limits = {0x00010001U * static_cast<std::uint16_t>(scaling.zero_point + raise),
                        four(scaling.low + raise), four(scaling.high + raise), four(raise)};
}

}  // namespace

void add_excess(const std::int32_t* weights, std::int64_t words, int sign, std::int32_t* biases) {
  std::array<std::uint32_t, 2 * panel_channels> sums{};
  for (std::int64_t word = 0; word < words; word += 2) {
    const PairRow first = read_row(weights, word);
    const PairRow second = read_row(weights, word + 1);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += first[i] * second[i];
  }
  for (int lane = 0; lane < panel_channels; ++lane) {
    biases[lane] = static_cast<std::int32_t>(biases[lane] + sign * (sums[2 * lane] + sums[2 * lane + 1]));
  }
}

std::vector<std::int8_t> pack_quads(std::span<const std::int8_t> weights, std::int64_t input_channels) {
  if (input_channels < 1 || std::ssize(weights) % input_channels != 0) {
    throw InputError(weights.size(), " weights do not make rows of ", input_channels);
  }
  const std::int64_t outputs = std::ssize(weights) / input_channels;
  const std::int64_t words = ceil_div(input_channels, 4);
  std::vector<std::int8_t> packed(round_up(outputs, panel_channels) * words * word_bytes);
  const auto place = [&](std::int64_t o) { return panel_column(o, words); };
  pack<std::int8_t>(packed.data(), outputs, input_channels, place,
                    [&](std::int64_t i) { return weights[i]; });
  return packed;
}

PackedFilter::PackedFilter(const Filter& filter, Product product)
    : words(ceil_div(checked(filter, product).input_channels, step_terms(product)) * step_words(product)),
      rows(1 + words + (filter.requantization ? ScaleRows::count : 0)),
      flip(filter.input_type == DataType::int8 ? 128 : 0),
      panels(round_up(filter.output_channels, panel_channels) * rows) {
  if (filter.requantization) pack_scales(*filter.requantization, filter.output_channels, *this);
  for (std::int64_t o = 0; filter.bias != nullptr && o < filter.output_channels; ++o) {
    std::memcpy(&panels[bias_place(*this, o)], static_cast<const std::byte*>(filter.bias) + o * word_bytes,
                word_bytes);
  }
  if (product == Product::floats) {
    pack_weights<std::int32_t>(filter, *this, [&](std::int64_t i) {
      std::int32_t bits = 0;
      std::memcpy(&bits, static_cast<const std::byte*>(filter.weights) + i * word_bytes, word_bytes);
      return bits;
    });
  } else {
    pack_integers(filter, product, *this);
  }
}

}  // namespace sluice::pointwise
