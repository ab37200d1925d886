/* Depthwise convolution, with any channel multiplier. */
#ifndef SL_DEPTHWISE_H
#define SL_DEPTHWISE_H

#include "sums.h"
#include "taps.h"

/* One tap, for each channel of a run. */
static inline void sl_add_tap(sl_sum* restrict sums, int32_t count, const uint8_t* run, sl_coding coding,
                              const sl_weight* w, sl_value zero_point) {
  for (int32_t k = 0; k < count; ++k) sums[k] += sl_get(run, k, coding) * (sl_value)(w[k] - zero_point);
}

/* Three taps of a row, which share the load and store of each sum. Their weights are `next` apart, and have
   no zero point. */
static inline void sl_add_3_taps(sl_sum* restrict sums, int32_t count, const uint8_t* a, const uint8_t* b,
                                 const uint8_t* c, sl_coding coding, const sl_weight* w, int32_t next) {
  const sl_weight *w1 = w + next, *w2 = w1 + next; /* An index that could wrap would not be vectorized. */
  for (int32_t k = 0; k < count; ++k) {
    sums[k] =
        sums[k] + sl_get(a, k, coding) * w[k] + sl_get(b, k, coding) * w1[k] + sl_get(c, k, coding) * w2[k];
  }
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
      const sl_weight* w =
          (const sl_weight*)filter->weights + (i * filter->columns.taps + columns.first) * channels + at[3];
      const int32_t advance = columns.advance;
      int32_t left = columns.end - columns.first, x = columns.position;
      for (; left >= 3 && multiplier == 1 && zero_point == 0;
           left -= 3, x += 3 * advance, w += 3 * channels) {
        sl_add_3_taps(sums.values, sums.count, sl_pixel(input, row, x, slot),
                      sl_pixel(input, row, x + advance, slot), sl_pixel(input, row, x + 2 * advance, slot),
                      coding, w, channels);
      }
      for (; left > 0; --left, x += advance, w += channels) {
        const uint8_t* run = sl_pixel(input, row, x, slot);
        if (multiplier == 1) {
          sl_add_tap(sums.values, sums.count, run, coding, w, zero_point);
        } else {
          const sl_value value = sl_get(run, 0, coding);
          for (int32_t k = 0; k < sums.count; ++k) sums.values[k] += value * (sl_value)(w[k] - zero_point);
        }
      }
    }
    sl_finish_filter(&sums, step, filter, at[3]);
  }
}

#endif
