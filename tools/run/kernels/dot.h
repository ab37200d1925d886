/* The products of a patch with integer weights, which lie in a row for each output channel. */
#ifndef SL_DOT_H
#define SL_DOT_H

#include "patch.h"

static inline void sl_add_products(const sl_patch* patch, sl_sums* sums) {
  const int32_t count = patch->count, results = sums->count;
  const size_t row = (size_t)patch->row_length;
  const sl_value* x = patch->values;
  const sl_weight* w = (const sl_weight*)patch->filter->weights + (size_t)patch->channel * row + patch->start;
  sl_sum* sum = sums->values;
  int32_t i = 0;
  for (; i + 4 <= results; i += 4) { /* Four rows share each load of an input. */
    const sl_weight *w0 = w + (size_t)i * row, *w1 = w0 + row, *w2 = w1 + row, *w3 = w2 + row;
    sl_sum s0 = sum[i], s1 = sum[i + 1], s2 = sum[i + 2], s3 = sum[i + 3];
    for (int32_t k = 0; k < count; ++k) {
      s0 += x[k] * w0[k];
      s1 += x[k] * w1[k];
      s2 += x[k] * w2[k];
      s3 += x[k] * w3[k];
    }
    sum[i] = s0, sum[i + 1] = s1, sum[i + 2] = s2, sum[i + 3] = s3;
  }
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
