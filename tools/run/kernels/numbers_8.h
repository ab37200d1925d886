/* The numbers of int8 and uint8 kernels. Weights of either type are stored as int8. */
#ifndef SL_NUMBERS_8_H
#define SL_NUMBERS_8_H

#include "params.h"

typedef int16_t sl_value;
typedef int8_t sl_weight;
typedef int32_t sl_sum;

/* Flipping the top bit of an int8 makes it a uint8, so one loop reads both. */
typedef struct {
  uint8_t flip;
  int16_t zero;
} sl_coding;

static inline sl_coding sl_coding_of(const sl_layout* layout) {
  const uint8_t flip = layout->is_signed ? 128 : 0;
  const sl_coding coding = {flip, (int16_t)(layout->zero_point + flip)};
  return coding;
}

static inline sl_value sl_get(const uint8_t* run, int32_t i, sl_coding coding) {
  return (sl_value)((uint8_t)(run[i] ^ coding.flip) - coding.zero);
}

static inline void sl_put(uint8_t* run, int32_t i, int32_t stored) { run[i] = (uint8_t)stored; }

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) && \
    !defined(__ARM_BIG_ENDIAN) && !defined(__ARM_NEON)
/* The DSP extension of a Cortex-M4 and later adds two products in one instruction. */
#define SL_ARM_DSP

/* Four values, paired as the bytes of a word unpack. */
typedef struct {
  uint32_t even, odd;
} sl_quad;

static inline sl_quad sl_load_quad(const sl_value* values) {
  uint32_t low, high;
  sl_quad quad;
  __builtin_memcpy(&low, values, sizeof low);
  __builtin_memcpy(&high, values + 2, sizeof high);
  __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(quad.even) : "r"(low), "r"(high));
  __asm__("pkhtb %0, %1, %2, asr #16" : "=r"(quad.odd) : "r"(high), "r"(low));
  return quad;
}

static inline sl_sum sl_dot_quad(sl_sum sum, sl_quad values, const sl_weight* weights) {
  uint32_t bytes, pair;
  __builtin_memcpy(&bytes, weights, sizeof bytes);
  __asm__("sxtb16 %1, %2\n\tsmlad %0, %1, %3, %0\n\tsxtb16 %1, %2, ror #8\n\tsmlad %0, %1, %4, %0"
          : "+&r"(sum), "=&r"(pair)
          : "r"(bytes), "r"(values.even), "r"(values.odd));
  return sum;
}
#endif

#include "integers.h"

/* Nearly all factors are below 1, and their loops have no branches. */
static inline void sl_scale_sums(sl_sum* restrict sums, int32_t count, const sl_filter_params* filter,
                                 int32_t channel) {
  if (filter->raises) {
    for (int32_t i = 0; i < count; ++i) sums[i] = sl_rescale(sums[i], sl_channel_scale(filter, channel + i));
  } else if (filter->per_channel) {
    const int32_t* multipliers = filter->multipliers + channel;
    const int8_t* shifts = filter->shifts + channel;
    for (int32_t i = 0; i < count; ++i) sums[i] = sl_shrink(sums[i], multipliers[i], shifts[i]);
  } else {
    const sl_scale scale = sl_channel_scale(filter, 0);
    for (int32_t i = 0; i < count; ++i) sums[i] = sl_shrink(sums[i], scale.multiplier, scale.shift);
  }
}

#endif
