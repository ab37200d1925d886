/* The products of a patch with integer weights, which lie in a row for each output channel. */
#ifndef SL_DOT_H
#define SL_DOT_H

#include "patch.h"

/* Adds the products of `count` values with each of four rows of weights, `row` apart. The rows share each
   load of a value. */
static inline void sl_dot_4(sl_sum* sums, const sl_value* x, int32_t count, const sl_weight* w, size_t row) {
  sl_sum s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  const sl_value* const end = x + count;
#ifdef SL_ARM_DSP
  for (const sl_value* const last = end - count % 4; x != last; x += 4, w += 4) {
    const sl_quad values = sl_load_quad(x);
    s0 = sl_dot_quad(s0, values, w);
    s1 = sl_dot_quad(s1, values, w + row);
    s2 = sl_dot_quad(s2, values, w + 2 * row);
    s3 = sl_dot_quad(s3, values, w + 3 * row);
  }
#endif
  for (; x != end; ++x, ++w) {
    s0 += *x * w[0];
    s1 += *x * w[row];
    s2 += *x * w[2 * row];
    s3 += *x * w[3 * row];
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

static inline void sl_add_products(const sl_patch* patch, sl_sums* sums) {
  const int32_t count = patch->count, results = sums->count;
  const size_t row = (size_t)patch->row_length;
  const sl_value* x = patch->values;
  const sl_weight* w = (const sl_weight*)patch->filter->weights + (size_t)patch->channel * row + patch->start;
  sl_sum* sum = sums->values;
  int32_t i = 0;
  for (; i + 4 <= results; i += 4) sl_dot_4(sum + i, x, count, w + (size_t)i * row, row);
  for (; i < results; ++i) {
    const sl_weight* w0 = w + (size_t)i * row;
    sl_sum s0 = sum[i];
    for (int32_t k = 0; k < count; ++k) s0 += x[k] * w0[k];
    sum[i] = s0;
  }
  if (patch->filter->weight_zero_point != 0) {
    sl_sum total = 0;
    for (int32_t k = 0; k < count; ++k) total += x[k];
    total *= patch->filter->weight_zero_point;
    for (i = 0; i < results; ++i) sum[i] -= total;
  }
}

#endif
