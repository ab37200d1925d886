// The vectors of one instruction set. Like each *_inl.h, it is read once for each set, which flips its guard.

#if defined(SLUICE_POINTWISE_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_POINTWISE_VECTORS_INL_H
#undef SLUICE_POINTWISE_VECTORS_INL_H
#else
#define SLUICE_POINTWISE_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include "tools/pointwise/kernels.h"

// Sanitizers would take minutes to instrument a copy of such a function in every tile.
#if HWY_IS_DEBUG_BUILD || defined(__SANITIZE_ADDRESS__)
#define SLUICE_SHARED_IF_DEBUG HWY_NOINLINE
#else
#define SLUICE_SHARED_IF_DEBUG HWY_INLINE
#endif

HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> f32;
constexpr hn::ScalableTag<std::int16_t> i16;
constexpr hn::ScalableTag<std::uint16_t> u16;
constexpr hn::ScalableTag<std::int32_t> i32;
constexpr hn::ScalableTag<std::int64_t> i64;
constexpr hn::ScalableTag<std::uint32_t> u32;
constexpr hn::ScalableTag<std::uint8_t> u8;
using Words = hn::Vec<decltype(i32)>;

constexpr int lanes = hn::MaxLanes(i32);
constexpr int registers = HWY_ARCH_ARM_A64 || lanes == 16 ? 32 : 16;

template <class Tag>
HWY_INLINE auto load(Tag tag, const void* from) {
  return hn::BitCast(tag, hn::LoadU(u8, static_cast<const std::uint8_t*>(from)));
}

template <class Tag>
HWY_INLINE auto broadcast(Tag tag, const std::byte* from) {
  hn::TFromD<Tag> word;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(tag, word);
}

/// Hides a value from the optimizer, which then keeps it in a register and reuses nothing that followed from
/// it.
template <class T>
HWY_INLINE T pinned(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Finishes a vector here. Or else GCC starts the work on many at once, and runs out of registers.
HWY_INLINE Words settled(Words value) {
#if HWY_ARCH_X86
  asm volatile("" : "+v"(value.raw));
#endif
  return value;
}

/// In each 128 bits, the two words of `a` with this parity and then those of `b`.
template <int parity, class V>
HWY_INLINE V every_other(V a, V b) {
  constexpr hn::DFromV<V> words;
  if constexpr (sizeof(V) == 16)
    return parity == 0 ? hn::ConcatEven(words, b, a) : hn::ConcatOdd(words, b, a);
#if HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL)
  constexpr int order = parity == 0 ? 0x88 : 0xdd;
  constexpr hn::Rebind<float, decltype(words)> floats;
  auto result = hn::BitCast(floats, a);
  if constexpr (sizeof(V) == 32)
    result.raw = _mm256_shuffle_ps(result.raw, hn::BitCast(floats, b).raw, order);
  if constexpr (sizeof(V) == 64)
    result.raw = _mm512_shuffle_ps(result.raw, hn::BitCast(floats, b).raw, order);
  return hn::BitCast(words, result);
#endif
}

/// Multiplies 16-bit integers, and adds the two products in each word. It never saturates.
template <class V>
HWY_INLINE V multiply_pairs(V a, V b) {
  constexpr hn::DFromV<V> words;
  constexpr hn::Repartition<std::int16_t, decltype(words)> halves;
  V rest = hn::Zero(words);
  const V some = hn::ReorderWidenMulAccumulate(words, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                               hn::Zero(words), rest);
  return hn::RearrangeToOddPlusEven(some, rest);
}

}  // namespace
}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
