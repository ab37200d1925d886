// One level of Strassen's algorithm, on the product of pairs; see strassen.h.

#if defined(SLUICE_POINTWISE_STRASSEN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_POINTWISE_STRASSEN_INL_H
#undef SLUICE_POINTWISE_STRASSEN_INL_H
#else
#define SLUICE_POINTWISE_STRASSEN_INL_H
#endif

#include "tools/pointwise/multiply_inl.h"
#include "tools/pointwise/stage_inl.h"
#include "tools/pointwise/strassen.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

/// Adds up the terms that are not zero, the positive ones first. The signs must be known when it is compiled.
template <std::size_t count, class Term>
HWY_INLINE auto signed_sum(const std::array<int, count>& signs, Term term) {
  auto sum = hn::Zero(hn::DFromV<decltype(term(0))>{});
  HWY_UNROLL(8)
  for (int i = 0; i < count; ++i) {
    if (signs[i] > 0) sum = hn::Add(sum, term(i));
  }
  HWY_UNROLL(8)
  for (int i = 0; i < count; ++i) {
    if (signs[i] < 0) sum = hn::Sub(sum, term(i));
  }
  return sum;
}

HWY_FLATTEN void stage_strassen(const Staging& original) {
  const Staging job = original;  // Stores of bytes could change it.
  const PixelReader<WideTag> reader(job);
  const std::int64_t half = job.channels / 2;
  for (std::int64_t p = 0; p < job.pixels; ++p) {
    const std::byte* const first = job.inputs[p];
    const std::byte* const second = job.inputs[p + job.partner];
    std::byte* const to = job.output + p * job.output_pitch;
    FourCorrections lower, upper;
    for (std::int64_t at = 0; at < half; at += reader.size) {
      const Wide quarters[] = {reader.whole(first + at), reader.whole(first + half + at),
                               reader.whole(second + at), reader.whole(second + half + at)};
      const auto put = [&](int i) HWY_ATTR {
        const Wide operand = signed_sum(strassen_inputs[i], [&](int q) HWY_ATTR { return quarters[q]; });
        store_wide(operand, to + 2 * (i * half + at));
        return operand;
      };
      lower.add(put(0), put(1), put(2), put(3));
      const Wide last = put(6);
      upper.add(put(4), put(5), last, last);
    }
    lower.store(job.corrections + p * strassen_corrections);
    upper.store(job.corrections + p * strassen_corrections + 4);
  }
}

template <int pixels>
using StrassenSums = Words[strassen_products][pixels][strassen_vectors];

/// It is not inlined, so that nothing competes with its loop for registers.
template <int pixels>
HWY_NOINLINE HWY_FLATTEN void seven_products(const Products& job, std::int64_t first, std::int64_t vector,
                                             StrassenSums<pixels>& products) {
  const std::byte* inputs[pixels];
  HWY_UNROLL(8)
  for (int p = 0; p < pixels; ++p) inputs[p] = job.inputs[first + p];
  Tile<Pairs, pixels, strassen_vectors> tile(job.columns + vector);
  const std::int32_t* corrections = job.corrections + first * strassen_corrections;
  const Bytes half = job.last_block.end / 2;
  Bytes at = 0;
  HWY_UNROLL(1)
  for (auto& product : products) {
    tile.start(corrections++, strassen_corrections);
    // Halves of 16 channels or a multiple leave no remainder.
    tile.template add<4>(inputs, at, at + half);
    tile.save(product);
    at += half;
  }
}

/// Adds up and stores the results of one pixel of each pair, for one half of the channels.
template <int pixels, int quarter>
HWY_INLINE void store_quarter(const Products& job, std::int64_t first, std::int64_t vector,
                              const StrassenSums<pixels>* products) {
  products = pinned(products);
  constexpr int side = quarter % 2;
  const std::int64_t skipped =
      strassen_products * (1 + job.last_block.end / 2 / word_bytes) + side * ScaleRows::count;
  Tile<Pairs, pixels, strassen_vectors> tile(job.columns + vector, skipped);
  tile.set_sums([&](int p, int v) HWY_ATTR {
    return settled(
        signed_sum(strassen_results[quarter], [&](int i) HWY_ATTR { return (*products)[i][p][v]; }));
  });
  tile.store(job, job.outputs + first + quarter / 2 * job.partner,
             job.offsets + vector + side * job.vectors.end);
}

template <int pixels>
HWY_FLATTEN void multiply_strassen(const Products& job, Range all) {
  for (std::int64_t first = all.begin; first < all.end; first += pixels) {
    for (std::int64_t vector = job.vectors.begin; vector < job.vectors.end; vector += strassen_vectors) {
      StrassenSums<pixels> products;
      seven_products<pixels>(job, first, vector, products);
      store_quarter<pixels, 0>(job, first, vector, &products);
      store_quarter<pixels, 1>(job, first, vector, &products);
      store_quarter<pixels, 2>(job, first, vector, &products);
      store_quarter<pixels, 3>(job, first, vector, &products);
    }
  }
}

template <int... index>
constexpr std::array<TileKernel, max_pixels> strassen_tiles(std::integer_sequence<int, index...>) {
  return {multiply_strassen<index + 1>...};
}

}  // namespace
}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
