/* The arithmetic of an 8-bit softmax. Exponentials have 31 fractional bits, and their total has 19. */
#ifndef SL_SOFTMAX_H
#define SL_SOFTMAX_H

#include "fixed_point.h"

typedef sl_scale sl_inverse;

static inline sl_sum sl_exponential(const sl_softmax_params* softmax, sl_sum below_largest) {
  return ((const int32_t*)softmax->exponentials)[below_largest];
}

static inline sl_sum sl_add_exponential(sl_sum total, sl_sum exponential) {
  const int32_t term = sl_lower(exponential, 12);
  return total > INT32_MAX - term ? INT32_MAX : total + term;
}

/* Newton's method on the total's mantissa, from the line 48/17 - 32/17 x, with 29 fractional bits. */
static inline sl_inverse sl_invert(const sl_softmax_params* softmax, sl_sum total) {
  sl_inverse inverse = {0, softmax->scale.shift - 42};
  uint32_t mantissa = (uint32_t)total;
  for (; mantissa < UINT32_C(1) << 31; mantissa <<= 1) ++inverse.shift;
  const int32_t half = (int32_t)(mantissa >> 1);
  int32_t guess = 1515870810 + sl_high_product(half, -1010580540);
  for (int round = 0; round < 3; ++round) {
    guess += sl_raise(sl_high_product(guess, (INT32_C(1) << 29) - sl_high_product(half, guess)), 2);
  }
  inverse.multiplier = sl_raise(guess, 1);
  if (softmax->scale.multiplier != INT32_C(1) << 30) { /* The output's scale is not a power of two. */
    inverse.multiplier = sl_high_product(inverse.multiplier, softmax->scale.multiplier);
    ++inverse.shift;
  }
  inverse.shift -= 2;
  return inverse;
}

static inline sl_sum sl_portion(const sl_softmax_params* softmax, sl_sum exponential, sl_inverse inverse) {
  (void)softmax;
  return inverse.shift < -31 ? 0 : sl_rescale(exponential, inverse);
}

#include "softmax_walk.h"

#endif
