#include "tools/pointwise/packing.h"

#include <cstring>

#include "sluice/error.h"

namespace sluice::pointwise {
namespace {

/// Fills zeroed panels, [output / 16][word][16][the terms of a word], with `weight(output * inputs + input)`.
template <class Element, class Weight>
void pack(void* panels, std::int64_t outputs, std::int64_t inputs, Weight weight) {
  constexpr std::int64_t terms = word_bytes / sizeof(Element);
  const std::int64_t words = ceil_div(inputs, terms);
  for (std::int64_t o = 0; o < outputs; ++o) {
    const std::int64_t lane = o % panel_channels;
    std::byte* column = static_cast<std::byte*>(panels) + ((o - lane) * words + lane) * word_bytes;
    for (std::int64_t i = 0; i < inputs; ++i) {
      const auto value = static_cast<Element>(weight(o * inputs + i));
      std::memcpy(column + (i / terms * panel_channels * terms + i % terms) * sizeof value, &value,
                  sizeof value);
    }
  }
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
    pack<std::int8_t>(packed.weights.data(), filter.output_channels, inputs, weight);
  } else {
    pack<std::int16_t>(packed.weights.data(), filter.output_channels, inputs, weight);
  }
  for (std::int64_t o = 0; o < filter.output_channels; ++o) {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < inputs; ++i) total += weight(o * inputs + i);
    packed.bias[o] =
        static_cast<std::int32_t>(packed.bias[o] - total * (filter.input_zero_point + packed.flip));
  }
}

void pack_scales(const Requantization& scaling, std::int64_t channels, PackedFilter& packed) {
  packed.multipliers.resize(packed.bias.size());
  packed.shifts.resize(packed.bias.size(), -1);
  for (std::int64_t o = 0; o < channels; ++o) {
    const std::int64_t i = scaling.multipliers.size() == 1 ? 0 : o;
    packed.multipliers[o] = scaling.multipliers[i];
    if (scaling.multipliers[i] != 0) packed.shifts[o] = int{scaling.shifts[i]};
  }
  if (std::ranges::max(packed.shifts) >= 0) return;
  packed.scales = scaling.low >= scaling.zero_point ? Scales::rectified : Scales::lowering;
}

}  // namespace

std::vector<std::int8_t> pack_quads(std::span<const std::int8_t> weights, std::int64_t input_channels) {
  if (input_channels < 1 || std::ssize(weights) % input_channels != 0) {
    throw InputError(weights.size(), " weights do not make rows of ", input_channels);
  }
  const std::int64_t outputs = std::ssize(weights) / input_channels;
  std::vector<std::int8_t> packed(round_up(outputs, panel_channels) * round_up(input_channels, 4));
  pack<std::int8_t>(packed.data(), outputs, input_channels, [&](std::int64_t i) { return weights[i]; });
  return packed;
}

PackedFilter::PackedFilter(const Filter& filter, Product product)
    : words(ceil_div(checked(filter, product).input_channels, terms_of(product))),
      flip(filter.input_type == DataType::int8 ? 128 : 0),
      weights(round_up(filter.output_channels, panel_channels) * words),
      bias(filter.output_channels + panel_channels) {
  if (filter.bias != nullptr) std::memcpy(bias.data(), filter.bias, filter.output_channels * word_bytes);
  if (product == Product::floats) {
    pack<std::int32_t>(weights.data(), filter.output_channels, filter.input_channels, [&](std::int64_t i) {
      std::int32_t bits = 0;
      std::memcpy(&bits, static_cast<const std::byte*>(filter.weights) + i * word_bytes, word_bytes);
      return bits;
    });
    return;
  }
  pack_integers(filter, product, *this);
  if (filter.requantization) pack_scales(*filter.requantization, filter.output_channels, *this);
}

}  // namespace sluice::pointwise
