/* Elementwise arithmetic on two integers. */
#ifndef SL_BINARY_H
#define SL_BINARY_H

#include "fixed_point.h"

static inline sl_sum sl_combine(const sl_binary_params* binary, int32_t a, int32_t b) {
  if (binary->operation == SL_MULTIPLY) return sl_rescale(a * b, binary->result);
  if (binary->operation == SL_PRELU)
    return a >= 0 ? sl_rescale(a, binary->left) : sl_rescale(a * b, binary->result);
  a = sl_rescale(a * (INT32_C(1) << binary->headroom), binary->left);
  b = sl_rescale(b * (INT32_C(1) << binary->headroom), binary->right);
  switch (binary->operation) {
    case SL_ADD:
      return sl_rescale(a + b, binary->result);
    case SL_SUBTRACT:
      return sl_rescale(a - b, binary->result);
    case SL_MINIMUM:
      return sl_rescale(a < b ? a : b, binary->result);
    case SL_MAXIMUM:
      return sl_rescale(a > b ? a : b, binary->result);
    default:
      return sl_rescale((a - b) * (a - b), binary->result);
  }
}

/* The usual addition has a loop without branches. */
static inline void sl_combine_run(const sl_binary_params* binary, sl_sum* a, const sl_value* b,
                                  int32_t count) {
  const sl_scale left = binary->left, right = binary->right, result = binary->result;
  const int32_t unit = INT32_C(1) << binary->headroom;
  if (binary->operation != SL_ADD || result.shift > 0) {
    for (int32_t i = 0; i < count; ++i) a[i] = sl_combine(binary, (int32_t)a[i], b[i]);
    return;
  }
  for (int32_t i = 0; i < count; ++i) {
    const int32_t sum = sl_shrink((int32_t)a[i] * unit, left.multiplier, left.shift) +
                        sl_shrink(b[i] * unit, right.multiplier, right.shift);
    a[i] = sl_shrink(sum, result.multiplier, result.shift);
  }
}

#include "binary_walk.h"

#endif
