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
  static constexpr bool fused = HWY_NATIVE_FMA;
  static constexpr auto tag = f32;
  template <class V>
  static HWY_INLINE V add(V sum, V input, V weights) {
    return hn::MulAdd(input, weights, sum);
  }
};

struct Pairs {
  static constexpr bool fused = false;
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
  static constexpr bool fused = false;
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
  static constexpr bool fused = true;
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

/// A NaN stays one.
template <class V>
HWY_INLINE V limited(V value, V low, V high) {
#if HWY_ARCH_X86
  return hn::Min(high, hn::Max(low, value));  // These give their second operand if either is a NaN.
#else
  return hn::IfThenElse(hn::Lt(value, low), low, hn::IfThenElse(hn::Lt(high, value), high, value));
#endif
}

/// Hides a value from the optimizer, which then keeps it in a register and reuses nothing that followed from
/// it.
template <class T>
HWY_INLINE void pin(T& value) {
  asm("" : "+r"(value));
}

/// The sums of one tile. All its loops but those over the input unroll, so that they stay in registers.
template <class Product, int pixels, int vectors>
class Tile {
 public:
  HWY_INLINE Tile(const std::int32_t* bias) {
    HWY_UNROLL(32)
    for (int i = 0; i < pixels * vectors; ++i)
      sums_[i / vectors][i % vectors] = load(tag, bias + i % vectors * lanes);
  }

  /// Takes in the bytes from `at` to `end` of each input, and moves `row` on past their weights.
  HWY_INLINE void add(const std::byte* const (&inputs)[pixels], Bytes at, Bytes end,
                      const std::int32_t* const (&weights)[vectors], std::int64_t& row) {
    do {
      Vector column[vectors];
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) column[v] = load(tag, weights[v] + row);
      const std::int32_t* last = weights[vectors - 1] + row;
      HWY_UNROLL(8)
      for (int p = 0; p < pixels; ++p) {
        const Vector input = broadcast(tag, inputs[p] + at);
        if constexpr (crowded) {
          pin(last);
          column[vectors - 1] = load(tag, last);
        }
        HWY_UNROLL(4)
        for (int v = 0; v < vectors; ++v) sums_[p][v] = Product::add(sums_[p][v], input, column[v]);
      }
      row += panel_channels;
      at += word_bytes;
      pin(row);
    } while (at != end);
  }

  HWY_INLINE void store(std::byte* const* outputs, const Bytes* offsets, const Activation& limits) const {
    const auto low = hn::Set(f32, limits.low);
    const auto high = hn::Set(f32, limits.high);
    Bytes at[vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) at[v] = offsets[v];
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) {
      auto* output = reinterpret_cast<std::uint8_t*>(outputs[p]);
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        Vector result = sums_[p][v];
        if constexpr (std::is_same_v<Product, Floats>) result = limited(result, low, high);
        hn::StoreU(hn::BitCast(u8, result), u8, output + at[v]);
      }
    }
  }

 private:
  static constexpr auto tag = Product::tag;
  using Vector = hn::Vec<decltype(tag)>;
  /// The products need a register, so the last weights are read from memory each time instead.
  static constexpr bool crowded = !Product::fused && (pixels + 1) * vectors + 1 == registers;

  Vector sums_[pixels][vectors];
};

template <class Product, int pixels, int vectors>
void multiply(const Products& job, Range all) {
  for (std::int64_t first = all.begin; first < all.end; first += pixels) {
    const std::byte* inputs[pixels];
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) inputs[p] = job.inputs[first + p];
    for (std::int64_t vector = job.vectors.begin; vector < job.vectors.end; vector += vectors) {
      const std::int32_t* weights[vectors];
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) weights[v] = job.weights[vector + v];
      Tile<Product, pixels, vectors> tile(job.bias + vector * lanes);
      std::int64_t row = 0;
      if constexpr (std::is_same_v<Product, Floats>) {
        for (Bytes at = 0; at != job.last_block.begin; at += job.block_pitch) {
          tile.add(inputs, at, at + job.block_bytes, weights, row);
        }
      }
      tile.add(inputs, job.last_block.begin, job.last_block.end, weights, row);
      tile.store(job.outputs + first, job.offsets + vector, job.limits);
    }
  }
}

template <class Product, int pixels, int vectors>
constexpr TileKernel tile_if_it_fits() {
  if constexpr (pixels <= max_tile_pixels(vectors, registers)) return multiply<Product, pixels, vectors>;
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

/// Scales one vector of channels. The reference rounds twice, first up and then away from zero, which comes
/// to one addition in 64 bits. Each result is right, or else beyond the limits on the same side.
template <Scales scales>
class Scale {
 public:
  HWY_INLINE Scale(const Scaling& job, std::int64_t channel) {
    const Words shift = hn::LoadU(i32, job.shifts + channel);
    const Words lowers = hn::BroadcastSignBit(shift);
    right_ = hn::And(hn::Not(shift), lowers);
    // A sum that is raised by more bits, or that is larger, saturates in any case.
    left_ = hn::Clamp(hn::Add(shift, hn::Set(i32, 1)), hn::Zero(i32), hn::Set(i32, 11));
    largest_ = hn::Or(hn::And(lowers, hn::Set(i32, INT32_MAX)), hn::Set(i32, (1 << 18) - 1));
    const Words multiplier = hn::LoadU(i32, job.multipliers + channel);
    even_ = {multiplier, right_, lowers};
    odd_ = {hn::Shuffle2301(multiplier), hn::Shuffle2301(right_), hn::Shuffle2301(lowers)};
  }

  HWY_INLINE Words operator()(Words sum) const {
    if constexpr (scales == Scales::any) sum = hn::Shl(hn::Clamp(sum, hn::Not(largest_), largest_), left_);
    const Words high = hn::OddEven(odd_(hn::Shuffle2301(sum)), hn::Shuffle2301(even_(sum)));
    return hn::Shr(high, right_);
  }

 private:
  /// Multiplies the even lanes, and rounds. The upper halves of the products are in the odd lanes.
  class Half {
   public:
    HWY_INLINE Half() = default;
    HWY_INLINE Half(Words multiplier, Words right, Words lowers) : multiplier_(multiplier) {
      const auto times_2_31 = [](Words x) HWY_ATTR {
        return hn::BitCast(i64, hn::ShiftRight<1>(hn::ShiftLeft<32>(hn::BitCast(u64, x))));
      };
      sign_ = hn::And(hn::BitCast(i64, lowers), hn::Set(i64, 1LL << 31));
      rounding_ = hn::Add(times_2_31(hn::Shl(hn::Set(i32, 1), right)),
                          hn::And(hn::BitCast(i64, lowers), hn::Set(i64, 1 << 30)));
    }

    HWY_INLINE Words operator()(Words sum) const {
      Longs rounding = rounding_;
      if constexpr (scales != Scales::rectified)
        rounding = hn::Sub(rounding, hn::And(hn::BitCast(i64, sum), sign_));
      return hn::BitCast(i32, hn::Add(hn::MulEven(sum, multiplier_), rounding));
    }

   private:
    Words multiplier_;
    Longs rounding_, sign_;
  };

  Half even_, odd_;
  Words left_, right_, largest_;
};

constexpr hn::CappedTag<std::int16_t, panel_channels> halves;
constexpr hn::Rebind<std::uint8_t, decltype(halves)> results;

/// Adds the zero point to one vector of AVX-512, or else to two, and saturates them to bytes.
HWY_INLINE auto narrow(Words lower, [[maybe_unused]] Words upper, hn::Vec<decltype(halves)> zero_point) {
#if HWY_TARGET & (HWY_AVX3 | HWY_AVX3_DL)
  return hn::DemoteTo(results, hn::SaturatedAdd(hn::DemoteTo(halves, lower), zero_point));
#else
  const auto both = hn::SaturatedAdd(hn::ReorderDemote2To(halves, lower, upper), zero_point);
#if HWY_TARGET == HWY_AVX2
  const __m128i mixed =
      _mm_packus_epi16(_mm256_castsi256_si128(both.raw), _mm256_extracti128_si256(both.raw, 1));
  return hn::Vec<decltype(results)>{_mm_shuffle_epi32(mixed, _MM_SHUFFLE(3, 1, 2, 0))};
#else
  return hn::DemoteTo(results, both);
#endif
#endif
}

template <Scales scales>
void requantize(const Scaling& job) {
  constexpr std::int64_t size = hn::MaxLanes(halves);
  // Signed results are made as unsigned ones, 128 higher.
  const int raise = job.low < 0 ? 128 : 0;
  const auto zero_point = hn::Set(halves, static_cast<std::int16_t>(job.zero_point + raise));
  const auto low = hn::Set(results, static_cast<std::uint8_t>(job.low + raise));
  const auto high = hn::Set(results, static_cast<std::uint8_t>(job.high + raise));
  const auto flip = hn::Set(results, static_cast<std::uint8_t>(raise));
  const Scaling copy = job;  // Stores of bytes could change the original.
  for (std::int64_t channel = 0; channel < copy.channels; channel += size) {
    const Scale<scales> lower(copy, channel);
    const Scale<scales> upper(copy, channel + size - lanes);
    const std::int64_t count = copy.channels - channel;
    for (std::int64_t p = 0; p < copy.pixels; ++p) {
      const std::int32_t* sums = copy.sums + p * copy.pitch + channel;
      const auto bytes =
          narrow(lower(hn::LoadU(i32, sums)), upper(hn::LoadU(i32, sums + size - lanes)), zero_point);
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

constexpr std::make_integer_sequence<int, max_vectors * max_pixels> all_tiles;
constexpr Kernels kernels{
    tiles<Floats>(all_tiles),
    tiles<Pairs>(all_tiles),
    tiles<Quads>(all_tiles),
    tiles<VnniQuads>(all_tiles),
    stage<std::uint8_t>,
    stage<std::uint16_t>,
    {requantize<Scales::rectified>, requantize<Scales::lowering>, requantize<Scales::any>}};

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
