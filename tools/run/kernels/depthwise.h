/* Depthwise convolution, with any channel multiplier. */
#ifndef SL_DEPTHWISE_H
#define SL_DEPTHWISE_H

#include "sums.h"
#include "taps.h"

static inline void sl_multiply_add(sl_sum* restrict sums, int32_t count, const uint8_t* restrict run,
                                   sl_coding coding, const sl_weight* restrict weights, sl_value zero_point) {
  for (int32_t k = 0; k < count; ++k) sums[k] += sl_get(run, k, coding) * (sl_value)(weights[k] - zero_point);
}

static void sl_depthwise(const void* params, const sl_step* step) {
  const sl_filter_params* filter = params;
  const sl_view* input = step->inputs;
  const sl_box* share = &step->share;
  const sl_coding coding = sl_coding_of(input->layout);
  const sl_value zero_point = (sl_value)filter->weight_zero_point;
  const int32_t channels = step->outputs->layout->size[3], multiplier = channels / input->layout->size[3];
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    const sl_taps rows = sl_taps_within(&filter->rows, at[1], share->begin[1], share->end[1]);
    const sl_taps columns = sl_taps_within(&filter->columns, at[2], share->begin[2], share->end[2]);
    /* A run reads one input channel for each result or, with a multiplier, one for them all. */
    const int32_t slot = sl_slot(input, 3, at[3] / multiplier);
    sl_resume(&sums, step, at,
              multiplier == 1 ? input->layout->extent[3] - slot : multiplier - at[3] % multiplier, 0);
    for (int32_t i = rows.first, y = rows.position; i < rows.end; ++i, y += rows.advance) {
      const uint8_t* row = sl_row(input, at[0], y);
      for (int32_t j = columns.first, x = columns.position; j < columns.end; ++j, x += columns.advance) {
        const uint8_t* run = sl_pixel(input, row, x, slot);
        const sl_weight* weights =
            (const sl_weight*)filter->weights + (i * filter->columns.taps + j) * channels + at[3];
        if (multiplier == 1) {
          sl_multiply_add(sums.values, sums.count, run, coding, weights, zero_point);
        } else {
          const sl_value value = sl_get(run, 0, coding);
          for (int32_t k = 0; k < sums.count; ++k)
            sums.values[k] += value * (sl_value)(weights[k] - zero_point);
        }
      }
    }
    sl_finish_filter(&sums, step, filter, at[3]);
  }
}

#endif
