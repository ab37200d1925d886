// Highway includes this file again for each instruction set, each time in a namespace of its own.

#include "tools/pointwise/kernels.h"

#include <bit>
#include <cstring>
#include <utility>

// Vectors whose size is unknown until run time cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/pointwise/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & (HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL | HWY_NEON)
HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> f32;
constexpr hn::ScalableTag<std::int16_t> i16;
constexpr hn::ScalableTag<std::uint16_t> u16;
constexpr hn::ScalableTag<std::int32_t> i32;
constexpr hn::ScalableTag<std::int64_t> i64;
constexpr hn::ScalableTag<std::uint64_t> u64;
constexpr hn::ScalableTag<std::uint8_t> u8;
using Words = hn::Vec<decltype(i32)>;

constexpr int lanes = hn::MaxLanes(i32);
constexpr int registers = HWY_ARCH_ARM_A64 || lanes == 16 ? 32 : 16;

// Each product adds to each lane what one word of input and one of weights give.

struct Floats {
  static constexpr auto tag = f32;
  template <class V>
  static HWY_INLINE V add(V sum, V input, V weights) {
    return hn::MulAdd(input, weights, sum);
  }
};

struct Pairs {
  static constexpr auto tag = i32;
  static HWY_INLINE Words add(Words sum, Words input, Words weights) {
    Words rest = hn::Zero(i32);
    const Words some = hn::ReorderWidenMulAccumulate(i32, hn::BitCast(i16, input), hn::BitCast(i16, weights),
                                                     hn::Zero(i32), rest);
    sum = hn::Add(sum, hn::RearrangeToOddPlusEven(some, rest));
#if HWY_ARCH_X86
    asm("" : "+v"(sum.raw));  // Or else GCC starts all multiplications first, and spills their results.
#endif
    return sum;
  }
};

/// Widens first. The instruction that multiplies bytes in pairs is no use, as it saturates at 16 bits.
struct Quads {
  static constexpr auto tag = i32;
  static HWY_INLINE Words add(Words sum, Words input, Words weights) {
    const auto inputs = hn::BitCast(u16, input);
    const auto odd = hn::BitCast(i16, weights);
    const auto even = hn::ShiftLeft<8>(odd);
    sum = Pairs::add(sum, hn::BitCast(i32, hn::And(inputs, hn::Set(u16, 255))),
                     hn::BitCast(i32, hn::ShiftRight<8>(even)));
    return Pairs::add(sum, hn::BitCast(i32, hn::ShiftRight<8>(inputs)),
                      hn::BitCast(i32, hn::ShiftRight<8>(odd)));
  }
};

#if HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL)
/// Its intrinsic would need VNNI enabled for the whole instruction set, where the compiler could use it
/// on processors that lack it.
struct VnniQuads {
  static constexpr auto tag = i32;
  static HWY_INLINE Words add(Words sum, Words input, Words weights) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(input.raw), "x"(weights.raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weights.raw));
#endif
    return sum;
  }
};
#else
using VnniQuads = Quads;
#endif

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

template <class Product, int pixels, int vectors>
void tile(const Products& job) {
  constexpr auto tag = Product::tag;
  using Vector = hn::Vec<decltype(tag)>;
  const Bytes* offsets = job.offsets;
  for (std::int64_t group = 0; group < job.groups; ++group, offsets += vectors) {
    Vector sums[pixels][vectors];
    const std::int32_t* weights[vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) {
      const std::uint64_t channel = job.first_channel + (group * vectors + v) * lanes;
      const std::uint64_t lane = channel % panel_channels;
      weights[v] = job.weights + (channel - lane) * job.words + lane;
      HWY_UNROLL(8)
      for (int p = 0; p < pixels; ++p) sums[p][v] = load(tag, job.bias + channel);
    }
    std::int64_t word = 0;
    Bytes block = 0;
    do {
      Bytes at = block;
      const std::int64_t end = std::min(word + job.input_blocks.channels, job.words);
      do {
        Vector column[vectors];
        HWY_UNROLL(4)
        for (int v = 0; v < vectors; ++v) column[v] = load(tag, weights[v] + word * panel_channels);
        HWY_UNROLL(8)
        for (int p = 0; p < pixels; ++p) {
          const Vector input = broadcast(tag, job.inputs[p] + at);
          HWY_UNROLL(4)
          for (int v = 0; v < vectors; ++v) sums[p][v] = Product::add(sums[p][v], input, column[v]);
        }
        at += word_bytes;
      } while (++word < end);
      block += job.input_blocks.pitch;
    } while (word < job.words);

    const auto low = hn::Set(f32, job.limits.low);
    const auto high = hn::Set(f32, job.limits.high);
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) {
      auto* output = reinterpret_cast<std::uint8_t*>(job.outputs[p]);
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        Vector result = sums[p][v];
        // In this order, a NaN stays one.
        if constexpr (std::is_same_v<Product, Floats>) result = hn::Min(high, hn::Max(low, result));
        hn::StoreU(hn::BitCast(u8, result), u8, output + offsets[v]);
      }
    }
  }
}

template <class Product, int pixels, int vectors>
constexpr TileKernel tile_if_it_fits() {
  if constexpr (pixels <= max_tile_pixels(vectors, registers)) return tile<Product, pixels, vectors>;
  return nullptr;
}

template <class Product, int... index>
constexpr TileKernels tiles(std::integer_sequence<int, index...>) {
  return {tile_if_it_fits<Product, index % max_pixels + 1, index / max_pixels + 1>()...};
}

template <class Element>
void stage(const std::uint8_t* from, std::int64_t count, std::uint8_t flip, std::byte* to) {
  constexpr hn::CappedTag<Element, 16> staged;
  constexpr hn::Rebind<std::uint8_t, decltype(staged)> bytes;
  constexpr std::int64_t size = hn::MaxLanes(staged);
  auto* elements = reinterpret_cast<Element*>(to);
  if (count < size) {
    for (std::int64_t i = 0; i < count; ++i) elements[i] = from[i] ^ flip;
    return;
  }
  const auto flips = hn::Set(bytes, flip);
  for (std::int64_t next = 0; next < count; next += size) {
    const std::int64_t i = std::min(next, count - size);
    const auto flipped = hn::Xor(hn::LoadU(bytes, from + i), flips);
    if constexpr (sizeof(Element) == 1) {
      hn::StoreU(flipped, staged, elements + i);
    } else {
      hn::StoreU(hn::PromoteTo(staged, flipped), staged, elements + i);
    }
  }
}

using Longs = hn::Vec<decltype(i64)>;

HWY_INLINE Words odd_to_even(Words x) { return hn::Shuffle2301(x); }

/// (x * multiplier + rounding) >> bits, which must fit 32 bits. The even and odd lanes go separately.
template <int bits>
HWY_INLINE Words high_product(Words x, Words multiplier, Longs even_rounding, Longs odd_rounding) {
  const Longs even = hn::Add(hn::MulEven(x, multiplier), even_rounding);
  const Longs odd = hn::Add(hn::MulEven(odd_to_even(x), odd_to_even(multiplier)), odd_rounding);
  return hn::OddEven(hn::BitCast(i32, hn::ShiftLeft<32 - bits>(odd)),
                     hn::BitCast(i32, hn::ShiftRight<bits>(hn::BitCast(u64, even))));
}

/// Scales one vector of channels. Each result is right, or else beyond the limits on the same side.
class ExactScale {
 public:
  HWY_INLINE ExactScale(Words multiplier, Words shift)
      : multiplier_(multiplier),
        left_(hn::Clamp(shift, hn::Zero(i32), hn::Set(i32, 10))),
        right_(hn::Max(hn::Not(shift), hn::Zero(i32))),
        lowers_(hn::BroadcastSignBit(shift)),
        largest_(hn::Or(hn::And(lowers_, hn::Set(i32, INT32_MAX)), hn::Set(i32, (1 << 18) - 1))) {}

  HWY_INLINE Words operator()(Words sum) const {
    const Longs half = hn::Set(i64, 1 << 30);
    const Words raised = hn::Shl(hn::Clamp(sum, hn::Not(largest_), largest_), left_);
    const Words high = high_product<31>(raised, multiplier_, half, half);
    // Ties go away from zero. The last bit is shifted out apart, where adding to it cannot overflow.
    const Words doubled = hn::Shr(hn::Add(high, hn::BroadcastSignBit(high)), right_);
    const Words lowered = hn::ShiftRight<1>(hn::Add(doubled, hn::Set(i32, 1)));
    return hn::IfVecThenElse(lowers_, lowered, high);
  }

 private:
  Words multiplier_, left_, right_, lowers_, largest_;
};

/// The same for Scaling::rectified, where the two roundings are one addition.
class RectifiedScale {
 public:
  HWY_INLINE RectifiedScale(Words multiplier, Words shift)
      : multiplier_(multiplier),
        right_(hn::Not(shift)),
        even_(rounding(right_)),
        odd_(rounding(odd_to_even(right_))) {}

  HWY_INLINE Words operator()(Words sum) const {
    return hn::Shr(high_product<32>(sum, multiplier_, even_, odd_), right_);
  }

 private:
  static HWY_INLINE Longs rounding(Words right) {
    const Words half = hn::Shl(hn::Set(i32, 1), right);
    const auto raised = hn::ShiftRight<1>(hn::ShiftLeft<32>(hn::BitCast(u64, half)));
    return hn::Add(hn::BitCast(i64, raised), hn::Set(i64, 1 << 30));
  }

  Words multiplier_, right_;
  Longs even_, odd_;
};

constexpr hn::CappedTag<std::int16_t, panel_channels> halves;
constexpr hn::Rebind<std::uint8_t, decltype(halves)> results;

/// Saturates one vector of AVX-512, or else two, to 16 bits.
template <class Scale>
HWY_INLINE auto narrow(const std::int32_t* sums, const Scale& first, [[maybe_unused]] const Scale& second) {
  const Words lower = first(hn::LoadU(i32, sums));
#if HWY_TARGET & (HWY_AVX3 | HWY_AVX3_DL)
  return hn::DemoteTo(halves, lower);
#else
  const auto both = hn::ReorderDemote2To(halves, lower, second(hn::LoadU(i32, sums + lanes)));
#if HWY_TARGET == HWY_AVX2
  return decltype(both){_mm256_permute4x64_epi64(both.raw, _MM_SHUFFLE(3, 1, 2, 0))};
#else
  return both;
#endif
#endif
}

template <class Scale>
void requantize_by(const Scaling& job) {
  constexpr std::int64_t size = hn::MaxLanes(halves);
  // Signed results are made as unsigned ones, 128 higher.
  const int raise = job.low < 0 ? 128 : 0;
  const auto zero_point = hn::Set(halves, static_cast<std::int16_t>(job.zero_point + raise));
  const auto low = hn::Set(results, static_cast<std::uint8_t>(job.low + raise));
  const auto high = hn::Set(results, static_cast<std::uint8_t>(job.high + raise));
  const auto flip = hn::Set(results, static_cast<std::uint8_t>(raise));
  const Scaling copy = job;  // Stores of bytes could change the original.
  for (std::int64_t channel = 0; channel < copy.channels; channel += size) {
    const std::int64_t upper = channel + size - lanes;
    const Scale first(hn::LoadU(i32, copy.multipliers + channel), hn::LoadU(i32, copy.shifts + channel));
    const Scale second(hn::LoadU(i32, copy.multipliers + upper), hn::LoadU(i32, copy.shifts + upper));
    const std::int64_t count = copy.channels - channel;
    for (std::int64_t p = 0; p < copy.pixels; ++p) {
      const auto scaled = narrow(copy.sums + p * copy.pitch + channel, first, second);
      const auto bytes = hn::DemoteTo(results, hn::SaturatedAdd(scaled, zero_point));
      const auto stored = hn::Xor(hn::Clamp(bytes, low, high), flip);
      auto* output = reinterpret_cast<std::uint8_t*>(copy.outputs[p] + copy.offset + channel);
      if (count >= size) {
        hn::StoreU(stored, results, output);
      } else {
        std::uint8_t last[size];
        hn::StoreU(stored, results, last);
        for (std::int64_t i = 0; i < count; ++i) output[i] = last[i];
      }
    }
  }
}

void requantize(const Scaling& job) {
  job.rectified ? requantize_by<RectifiedScale>(job) : requantize_by<ExactScale>(job);
}

constexpr std::make_integer_sequence<int, max_vectors * max_pixels> all_tiles;
constexpr Kernels kernels{tiles<Floats>(all_tiles),
                          tiles<Pairs>(all_tiles),
                          tiles<Quads>(all_tiles),
                          tiles<VnniQuads>(all_tiles),
                          stage<std::uint8_t>,
                          stage<std::uint16_t>,
                          requantize};

}  // namespace

constexpr InstructionSet instructions{{}, {lanes, registers}, &kernels};

}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace sluice::pointwise {

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
  const auto add = [&](bool runs, std::string_view name, const InstructionSet* built, bool vnni = false) {
    if (!runs || built == nullptr) return;
    sets.push_back({name, {built->simd.lanes, built->simd.registers, vnni}, built->kernels});
  };
#if HWY_ARCH_X86
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  unsigned eax = 0;
  unsigned ignored = 0;
  __get_cpuid_count(7, 1, &eax, &ignored, &ignored, &ignored);
  const InstructionSet* widest = HWY_CHOOSE_AVX3(instructions);
  if (widest == nullptr) widest = HWY_CHOOSE_AVX3_DL(instructions);
  add(avx512 && __builtin_cpu_supports("avx512vnni"), "AVX-512 VNNI", widest, true);
  add(avx512, "AVX-512", widest);
  add(avx2 && (eax & bit_AVXVNNI) != 0, "AVX2 VNNI", HWY_CHOOSE_AVX2(instructions), true);
  add(avx2, "AVX2", HWY_CHOOSE_AVX2(instructions));
  add(sse4, "SSE4", HWY_CHOOSE_SSE4(instructions));
#endif
  add(HWY_ARCH_ARM_A64, "NEON", HWY_CHOOSE_NEON(instructions));
  return sets;
}

}  // namespace sluice::pointwise
#endif
