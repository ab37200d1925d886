/* The int16 kernels. Weights are int8, and sums take 64 bits. */

#include <string.h>

#include "family.h"
#include "params.h"

typedef int32_t sl_value;
typedef int8_t sl_weight;
typedef int64_t sl_sum;
typedef int32_t sl_coding;

static inline sl_coding sl_coding_of(const sl_layout* layout) { return layout->zero_point; }

static inline sl_value sl_get(const uint8_t* run, int32_t i, sl_coding zero_point) {
  int16_t stored;
  memcpy(&stored, run + (size_t)i * sizeof stored, sizeof stored);
  return stored - zero_point;
}

static inline void sl_put(uint8_t* run, int32_t i, sl_sum value) {
  const int16_t stored = (int16_t)value;
  memcpy(run + (size_t)i * sizeof stored, &stored, sizeof stored);
}

#include "integers.h"
#include "walk.h"

/* A wide sum leaves room for only the top half of the multiplier. */
static inline void sl_scale_sums(sl_sum* sums, int32_t count, const sl_filter_params* filter,
                                 int32_t channel) {
  for (int32_t i = 0; i < count; ++i) {
    const sl_scale scale = sl_channel_scale(filter, channel + i);
    const int64_t multiplier = sl_min(sl_lower(scale.multiplier, 16), INT16_MAX);
    sums[i] = filter->wide && scale.shift <= 14 ? ((sums[i] * multiplier >> (14 - scale.shift)) + 1) >> 1
                                                : sl_scaled(sums[i], scale);
  }
}

/* Softmax reads two curves, each sampled at every 128th int16. Its results have 15 fractional bits. */
static inline int32_t sl_interpolate(const int16_t* curve, int32_t x) {
  const int32_t position = sl_min(sl_max(x, INT16_MIN), INT16_MAX) - INT16_MIN;
  const int16_t* sample = curve + position / 128;
  return sample[0] + (((sample[1] - sample[0]) * (position % 128) + 64) >> 7);
}

typedef sl_scale sl_inverse;

static inline sl_sum sl_exponential(const sl_softmax_params* softmax, sl_sum below_largest) {
  return sl_interpolate(softmax->exponentials,
                        sl_rescale((int32_t)-below_largest, softmax->scale) + INT16_MAX);
}

static inline sl_sum sl_add_exponential(sl_sum total, sl_sum exponential) { return total + exponential; }

static inline sl_inverse sl_invert(const sl_softmax_params* softmax, sl_sum total) {
  sl_inverse inverse = {0, 0};
  while (total >> inverse.shift > 1) ++inverse.shift;
  const int64_t mantissa = ((total << 17 >> inverse.shift) + 1) >> 1;
  inverse.multiplier = sl_interpolate(softmax->reciprocals, (int32_t)mantissa - 3 * 32768);
  return inverse;
}

static inline sl_sum sl_portion(const sl_softmax_params* softmax, sl_sum exponential, sl_inverse inverse) {
  (void)softmax;
  return ((exponential * inverse.multiplier * 2 >> inverse.shift) + 1) >> 1;
}

#include "arg_max.h"
#include "bilinear.h"
#include "binary.h"
#include "conv.h"
#include "depthwise.h"
#include "dot.h"
#include "fully_connected.h"
#include "pool.h"
#include "quantize.h"
#include "reduce.h"
#include "softmax_walk.h"

const sl_named_kernel sluice_kernels_16[] = {
    SL_KERNEL(arg_max),   SL_KERNEL(bilinear),        SL_KERNEL(binary), SL_KERNEL(conv),
    SL_KERNEL(depthwise), SL_KERNEL(fully_connected), SL_KERNEL(pool),   SL_KERNEL(quantize),
    SL_KERNEL(reduce),    SL_KERNEL(softmax),         {NULL, NULL, NULL}};
