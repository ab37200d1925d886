// The products, and the tiles that keep their sums in registers.

#if defined(SLUICE_POINTWISE_MULTIPLY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_POINTWISE_MULTIPLY_INL_H
#undef SLUICE_POINTWISE_MULTIPLY_INL_H
#else
#define SLUICE_POINTWISE_MULTIPLY_INL_H
#endif

#include "tools/pointwise/requantize_inl.h"
#include "tools/pointwise/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::pointwise::HWY_NAMESPACE {
namespace {

// Each way of multiplying adds to each lane what one step of input and of weights give.

struct Floats {
  static constexpr Product product = Product::floats;
  static constexpr auto tag = f32;
  template <class V>
  static HWY_INLINE V add(V sum, const V (&input)[1], const V (&weights)[1]) {
    return hn::MulAdd(input[0], weights[0], sum);
  }
};

HWY_INLINE Words add_pairs(Words sum, Words a, Words b) {
#if HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL)
  // Or else GCC adds into another register and copies it back, which slows a tile by a tenth.
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(multiply_pairs(a, b).raw));
#else
  sum = settled(hn::Add(sum, multiply_pairs(a, b)));
#endif
  return sum;
}

/// Winograd's inner product: (x0 + w1)(x1 + w0) is x0 w0 + x1 w1, plus x0 x1 and w0 w1, which the pixel's
/// correction and the channel's bias take off again. It trades half of the multiplications for additions,
/// which more of a core's units can do. Both factors fit 16 bits, so the sums are exact modulo 2^32.
struct Pairs {
  static constexpr Product product = Product::pairs;
  static constexpr auto tag = i32;
  static HWY_INLINE Words add(Words sum, const Words (&input)[2], const Words (&weights)[2]) {
    const auto factor = [](Words x, Words w) HWY_ATTR {
      return hn::BitCast(i32, hn::Add(hn::BitCast(i16, x), hn::BitCast(i16, w)));
    };
    return add_pairs(sum, factor(input[0], weights[1]), factor(input[1], weights[0]));
  }
};

/// Widens first. The instruction that multiplies bytes in pairs is no use, as it saturates at 16 bits.
struct Quads {
  static constexpr Product product = Product::quads;
  static constexpr auto tag = i32;
  static HWY_INLINE Words add(Words sum, const Words (&input)[1], const Words (&weights)[1]) {
    const auto inputs = hn::BitCast(u16, input[0]);
    const auto odd = hn::BitCast(i16, weights[0]);
    const auto even = hn::ShiftLeft<8>(odd);
    sum = add_pairs(sum, hn::BitCast(i32, hn::And(inputs, hn::Set(u16, 255))),
                    hn::BitCast(i32, hn::ShiftRight<8>(even)));
    return add_pairs(sum, hn::BitCast(i32, hn::ShiftRight<8>(inputs)),
                     hn::BitCast(i32, hn::ShiftRight<8>(odd)));
  }
};

#if HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL)
/// Its intrinsic would need VNNI enabled for the whole instruction set, where the compiler could use it
/// on processors that lack it.
struct VnniQuads {
  static constexpr Product product = Product::quads;
  static constexpr auto tag = i32;
  static HWY_INLINE Words add(Words sum, const Words (&input)[1], const Words (&weights)[1]) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(input[0].raw), "x"(weights[0].raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(input[0].raw), "v"(weights[0].raw));
#endif
    return sum;
  }
};
#else
using VnniQuads = Quads;
#endif

/// A NaN stays one.
template <class V>
HWY_INLINE V limited(V value, V low, V high) {
#if HWY_ARCH_X86
  return hn::Min(high, hn::Max(low, value));  // These give their second operand if either is a NaN.
#else
  return hn::IfThenElse(hn::Lt(value, low), low, hn::IfThenElse(hn::Lt(high, value), high, value));
#endif
}

/// The sums of one tile. All its loops but those over the input unroll, so that they stay in registers.
/// For that, no member may be passed to `asm` by reference either.
template <class Way, int pixels, int vectors>
class Tile {
 public:
  HWY_INLINE explicit Tile(const std::int32_t* const* columns, std::int64_t first_row = 0)
      : row_(first_row * row_bytes) {
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) columns_[v] = columns[v];
  }

  /// Sets each sum to `value(pixel, vector)`.
  template <class Value>
  HWY_INLINE void set_sums(Value value) {
    HWY_UNROLL(32)
    for (int i = 0; i < pixels * vectors; ++i)
      sums_[i / vectors][i % vectors] = value(i / vectors, i % vectors);
  }

  /// Sets the sums to the next row, which has the bias.
  HWY_INLINE void start([[maybe_unused]] const std::int32_t* corrections, [[maybe_unused]] int pitch = 1) {
    set_sums([&]([[maybe_unused]] int p, int v) HWY_ATTR {
      Vector sum = load(tag, column(v));
      if constexpr (Way::product == Product::pairs) sum = hn::Sub(sum, hn::Set(tag, corrections[p * pitch]));
      return sum;
    });
    row_ += row_bytes;
  }

  /// Takes in the bytes from `at` to `end` of each input, which must make whole rounds of `steps`.
  template <int steps = 1>
  HWY_INLINE void add(const std::byte* const (&inputs)[pixels], Bytes at, Bytes end) {
    do {
      HWY_UNROLL(4)
      for (int i = 0; i < steps; ++i) step(inputs, at + i * words * word_bytes, i * words);
      row_ += steps * words * row_bytes;
      at += steps * words * word_bytes;
      row_ = pinned(row_);
    } while (at != end);
    if constexpr (Way::product != Product::floats)
      set_sums([&](int p, int v) HWY_ATTR { return settled(sums_[p][v]); });
  }

  HWY_INLINE void save(Words (&to)[pixels][vectors]) const {
    HWY_UNROLL(32)
    for (int i = 0; i < pixels * vectors; ++i) to[i / vectors][i % vectors] = sums_[i / vectors][i % vectors];
  }

  HWY_INLINE void store(const Products& job, std::byte* const* outputs, const Bytes* offsets) {
    if constexpr (Way::product != Product::floats) {
      if (job.results != Results::words) {
        const std::int32_t* scales[vectors];
        HWY_UNROLL(4)
        for (int v = 0; v < vectors; ++v) scales[v] = reinterpret_cast<const std::int32_t*>(column(v));
        return requantize(job, sums_, scales, outputs, offsets[0]);
      }
    }
    const auto low = hn::Set(f32, job.limits.low);
    const auto high = hn::Set(f32, job.limits.high);
    Bytes at[vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < vectors; ++v) at[v] = offsets[v];
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) {
      auto* output = reinterpret_cast<std::uint8_t*>(outputs[p]);
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        Vector result = sums_[p][v];
        if constexpr (Way::product == Product::floats) result = limited(result, low, high);
        hn::StoreU(hn::BitCast(u8, result), u8, output + at[v]);
      }
    }
  }

 private:
  static constexpr auto tag = Way::tag;
  using Vector = hn::Vec<decltype(tag)>;
  static constexpr Bytes row_bytes = panel_channels * word_bytes;
  static constexpr int words = step_words(Way::product);
  /// The vectors of weights that have a register. The others are read again for each pixel.
  static constexpr int held = weight_registers(Way::product, (pixels * vectors), registers);

  HWY_INLINE const std::byte* column(int v) const {
    return reinterpret_cast<const std::byte*>(columns_[v]) + row_;
  }

  /// Its weights are `skipped` rows on from the next.
  HWY_INLINE void step(const std::byte* const (&inputs)[pixels], Bytes at, int skipped) {
    Vector weights[vectors][words];
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) {
      Vector input[words];
      HWY_UNROLL(2)
      for (int w = 0; w < words; ++w) input[w] = broadcast(tag, inputs[p] + at + w * word_bytes);
      if constexpr (held < vectors * words) row_ = pinned(row_);
      HWY_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        HWY_UNROLL(2)
        for (int w = 0; w < words; ++w) {
          if (p == 0 || w * vectors + v >= held)
            weights[v][w] = load(tag, column(v) + (skipped + w) * row_bytes);
        }
        sums_[p][v] = Way::add(sums_[p][v], input, weights[v]);
      }
    }
  }

  const std::int32_t* columns_[vectors];
  Bytes row_;  ///< The next one to read.
  Vector sums_[pixels][vectors];
};

template <class Way, int pixels, int vectors>
HWY_FLATTEN void multiply(const Products& job, Range all) {
  for (std::int64_t first = all.begin; first < all.end; first += pixels) {
    // Or else GCC keeps a counter in memory for each pixel.
    first = pinned(first);
    const std::byte* inputs[pixels];
    HWY_UNROLL(8)
    for (int p = 0; p < pixels; ++p) inputs[p] = job.inputs[first + p];
    const std::int32_t* corrections =
        Way::product == Product::pairs ? pinned(job.corrections + first) : nullptr;
    std::byte* const* outputs = pinned(job.outputs + first);
    std::int64_t vector = job.vectors.begin;
    do {
      vector = pinned(vector);
      Tile<Way, pixels, vectors> tile(job.columns + vector);
      tile.start(corrections);
      if constexpr (Way::product == Product::floats) {
        for (Bytes at = 0; at != job.last_block.begin; at += job.block_pitch)
          tile.add(inputs, at, at + job.block_bytes);
      }
      tile.add(inputs, job.last_block.begin, job.last_block.end);
      tile.store(job, outputs, job.offsets + vector);
      vector += vectors;
    } while (vector < job.vectors.end);
  }
}

template <class Way, int pixels, int vectors>
constexpr TileKernel tile_if_it_fits() {
  constexpr Simd simd{lanes, registers, !std::is_same_v<Way, Quads>};
  if constexpr (pixels <= max_tile_pixels(Way::product, vectors, simd)) return multiply<Way, pixels, vectors>;
  return nullptr;
}

template <class Way, int... index>
constexpr TileKernels tiles(std::integer_sequence<int, index...>) {
  return {tile_if_it_fits<Way, index % max_pixels + 1, index / max_pixels + 1>()...};
}

}  // namespace
}  // namespace sluice::pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
