/* Dot products. Inputs are gathered into a patch first, so the inner loop sees neither rings nor padding. */
#ifndef SL_PATCH_H
#define SL_PATCH_H

#include "sums.h"

#define SL_PATCH 256

typedef struct {
  const sl_weight* weights; /* The row of the first result. */
  int32_t row_length;
  int32_t weight_zero_point;
  sl_coding coding;
  int32_t start, count; /* The values go with these weights of each row. */
  sl_value values[SL_PATCH];
} sl_patch;

static inline void sl_open_patch(sl_patch* patch, const sl_filter_params* filter, const sl_view* input,
                                 int32_t channel) {
  patch->row_length = filter->rows.taps * filter->columns.taps * filter->depth;
  patch->weights = (const sl_weight*)filter->weights + (size_t)channel * (size_t)patch->row_length;
  patch->weight_zero_point = filter->weight_zero_point;
  patch->coding = sl_coding_of(input->layout);
  patch->start = patch->count = 0;
}

/* Adds the patch's products to the sums, and empties it. */
static inline void sl_flush(sl_patch* patch, sl_sums* sums) {
  const int32_t count = patch->count, results = sums->count;
  const size_t row = (size_t)patch->row_length;
  const sl_value* x = patch->values;
  const sl_weight* w = patch->weights + patch->start;
  sl_sum* sum = sums->values;
  int32_t i = 0;
  if (count == 0) return;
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
  if (patch->weight_zero_point != 0) {
    sl_sum total = 0;
    for (int32_t k = 0; k < count; ++k) total += x[k];
    total *= patch->weight_zero_point;
    for (i = 0; i < results; ++i) sum[i] -= total;
  }
  patch->count = 0;
}

/* Takes a run of inputs, which go with the weights of each row from `start` on. */
static inline void sl_gather(sl_patch* patch, sl_sums* sums, const uint8_t* run, int32_t count,
                             int32_t start) {
  const sl_coding coding = patch->coding;
  for (int32_t done = 0; done < count;) {
    if (patch->count == SL_PATCH || patch->start + patch->count != start + done) {
      sl_flush(patch, sums);
      patch->start = start + done;
    }
    const int32_t taken = sl_min(count - done, SL_PATCH - patch->count);
    sl_value* values = patch->values + patch->count;
    for (int32_t k = 0; k < taken; ++k) values[k] = sl_get(run, done + k, coding);
    patch->count += taken;
    done += taken;
  }
}

#endif
