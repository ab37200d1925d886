/* Fixed-point arithmetic that rounds as LiteRT's reference kernels do. */
#ifndef SL_FIXED_POINT_H
#define SL_FIXED_POINT_H

#include "params.h"

/* a * b / 2^31, with ties rounded up. */
static inline int32_t sl_high_product(int32_t a, int32_t b) {
  return (int32_t)(((int64_t)a * b + (INT32_C(1) << 30)) >> 31);
}

/* x / 2^bits, with ties rounded away from zero. At most 31 bits. */
static inline int32_t sl_lower(int32_t x, int32_t bits) {
  const uint32_t half = UINT32_C(1) << bits >> 1;
  const uint32_t sign = x < 0 ? UINT32_MAX : 0;
  return (int32_t)((((((uint32_t)x ^ sign) - sign + half) >> bits) ^ sign) - sign);
}

/* x * 2^bits, saturating. */
static inline int32_t sl_raise(int32_t x, int32_t bits) {
  const int64_t raised = x * (INT64_C(1) << bits);
  return raised > INT32_MAX ? INT32_MAX : raised < INT32_MIN ? INT32_MIN : (int32_t)raised;
}

/* For a shift of at most 0. */
static inline int32_t sl_shrink(int32_t x, int32_t multiplier, int32_t shift) {
  return sl_lower(sl_high_product(x, multiplier), -shift);
}

static inline int32_t sl_rescale(int32_t x, sl_scale scale) {
  if (scale.shift > 0) return sl_high_product(sl_raise(x, scale.shift), scale.multiplier);
  return sl_shrink(x, scale.multiplier, scale.shift);
}

/* The nearest integer, with ties away from zero, but no further from zero than 2^30. */
static inline int32_t sl_round(double x) {
  if (!(x > -0x1p30 && x < 0x1p30)) return x > 0 ? INT32_C(1) << 30 : -(INT32_C(1) << 30);
  const int32_t whole = (int32_t)x;
  return whole + (x - whole >= 0.5) - (x - whole <= -0.5);
}

#endif
