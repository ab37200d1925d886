// Turns 32-bit sums into bytes.

#if defined(SLUICE_POINTWISE_REQUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_POINTWISE_REQUANTIZE_INL_H
#undef SLUICE_POINTWISE_REQUANTIZE_INL_H
#else
#define SLUICE_POINTWISE_REQUANTIZE_INL_H
#endif

#include "tools/pointwise/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

HWY_INLINE Words scale_row(const std::int32_t* rows, int index) {
  return hn::LoadU(i32, rows + index * panel_channels);
}

/// Scales one vector of channels. Each result is right, or else beyond the limits on the same side.
template <Results results>
SLUICE_SHARED_IF_DEBUG Words scale(Words sums, const std::int32_t* rows) {
  // The registers do not hold all rows, so these are read again for each pixel.
  const std::int32_t* again = results == Results::rectified_bytes ? rows : pinned(rows);
  if constexpr (results == Results::any_bytes) {
    const Words largest = scale_row(again, ScaleRows::largest);
    sums = hn::Shl(hn::Clamp(sums, hn::Not(largest), largest), scale_row(again, ScaleRows::left));
  }
  // The sums to multiply are in the even lanes of `even`, and also in the odd lanes of `odd`.
  const auto multiply = [&](Words even, [[maybe_unused]] Words odd, int parity) HWY_ATTR {
    auto rounding = hn::BitCast(i64, scale_row(rows, ScaleRows::rounding + parity));
    if constexpr (results != Results::rectified_bytes) {
      const auto lower = hn::BitCast(i64, scale_row(again, ScaleRows::negative_rounding + parity));
      rounding = hn::IfNegativeThenElse(hn::BitCast(i64, odd), lower, rounding);
    }
    return hn::BitCast(i32,
                       hn::Add(hn::MulEven(even, scale_row(rows, ScaleRows::multiplier + parity)), rounding));
  };
  const Words swapped = hn::Shuffle2301(sums);
  return hn::Shr(every_other<1>(multiply(sums, swapped, 0), multiply(swapped, sums, 1)),
                 scale_row(rows, ScaleRows::right));
}

template <Results results, int pixels, int vectors>
HWY_INLINE void scale_tile(Words (&sums)[pixels][vectors], const std::int32_t* const (&rows)[vectors]) {
  HWY_UNROLL(4)
  for (int v = 0; v < vectors; ++v) {
    // Or else GCC starts on what the kinds of results share before it knows which it is.
    const std::int32_t* own = pinned(rows[v]);
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) sums[p][v] = settled(scale<results>(sums[p][v], own));
  }
}

/// Adds the zero point to four vectors, and stores them as bytes within the limits.
SLUICE_SHARED_IF_DEBUG void narrow(Words a, Words b, Words c, Words d, const ByteLimits& limits,
                                   std::uint8_t* bytes) {
  const auto all = [](auto tag, std::uint32_t word) HWY_ATTR { return hn::BitCast(tag, hn::Set(u32, word)); };
  const auto halves = [&](Words x, Words y) HWY_ATTR {
    return hn::SaturatedAdd(hn::ReorderDemote2To(i16, x, y), all(i16, limits.zero_point));
  };
  const auto limit = [&](hn::Vec<decltype(u8)> raw) HWY_ATTR {
    return hn::Xor(hn::Clamp(raw, all(u8, limits.low), all(u8, limits.high)), all(u8, limits.flip));
  };
  const auto lower = halves(a, b);
  const auto upper = halves(c, d);
  // x86 packs each 128 bits apart, which leaves the words out of order.
#if HWY_TARGET & (HWY_AVX3 | HWY_AVX3_DL)
  static constexpr std::int32_t order[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const Words mixed = hn::BitCast(i32, limit({_mm512_packus_epi16(lower.raw, upper.raw)}));
  hn::Store(hn::BitCast(u8, hn::TableLookupLanes(mixed, hn::SetTableIndices(i32, order))), u8, bytes);
#elif HWY_TARGET == HWY_AVX2
  // One permutation would do, but it is so slow on Zen that it holds up the next tile.
  constexpr hn::Full128<std::int32_t> half;
  const Words mixed = hn::BitCast(i32, limit({_mm256_packus_epi16(lower.raw, upper.raw)}));
  const auto low = hn::LowerHalf(half, mixed);
  const auto high = hn::UpperHalf(half, mixed);
  hn::Store(hn::InterleaveLower(half, low, high), half, reinterpret_cast<std::int32_t*>(bytes));
  hn::Store(hn::InterleaveUpper(half, low, high), half, reinterpret_cast<std::int32_t*>(bytes + 16));
#else
  constexpr hn::Half<decltype(u8)> half;
  hn::Store(limit(hn::Combine(u8, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower))), u8, bytes);
#endif
}

/// From pixel `first` on. Four vectors of sums make one of bytes, so narrow tiles go several pixels at a
/// time.
template <int first, int pixels, int vectors>
HWY_INLINE void store_bytes(const Words (&sums)[pixels][vectors], const ByteLimits& limits,
                            std::byte* const* outputs, Bytes offset) {
  constexpr int count = std::min(4 / vectors, pixels - first);
  constexpr int last = count * vectors - 1;
  const auto value = [&](int i) HWY_ATTR {
    return i > last ? hn::Zero(i32) : sums[first + i / vectors][i % vectors];
  };
  HWY_ALIGN std::uint8_t bytes[4 * lanes];
  narrow(value(0), value(1), value(2), value(3), limits, bytes);
  HWY_UNROLL(4)
  for (int p = 0; p < count; ++p)
    std::memcpy(outputs[first + p] + offset, bytes + p * vectors * lanes, vectors * lanes);
  if constexpr (first + count < pixels) store_bytes<first + count>(sums, limits, outputs, offset);
}

/// Stores a tile's sums as bytes. Each vector has its ScaleRows in `rows`.
template <int pixels, int vectors>
HWY_INLINE void requantize(const Products& job, Words (&sums)[pixels][vectors],
                           const std::int32_t* const (&rows)[vectors], std::byte* const* outputs,
                           Bytes offset) {
  if (job.results == Results::rectified_bytes) {
    scale_tile<Results::rectified_bytes>(sums, rows);
  } else if (job.results == Results::lowered_bytes) {
    scale_tile<Results::lowered_bytes>(sums, rows);
  } else {
    scale_tile<Results::any_bytes>(sums, rows);
  }
  store_bytes<0>(sums, ByteLimits(job.byte_limits), outputs, offset);
}

}  // namespace
}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
