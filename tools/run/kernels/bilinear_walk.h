/* Bilinear resizing of an NHWC image. It needs sl_blend. */
#ifndef SL_BILINEAR_WALK_H
#define SL_BILINEAR_WALK_H

#include "sums.h"
#include "taps.h"

static void sl_bilinear(const void* params, const sl_step* step) {
  const sl_bilinear_params* resize = params;
  const sl_view* input = step->inputs;
  const sl_coding coding = sl_coding_of(input->layout);
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    const int32_t *y = resize->rows.between + 2 * at[1], *x = resize->columns.between + 2 * at[2];
    const int32_t slot = sl_slot(input, 3, at[3]);
    const uint8_t* corners[4]; /* Down the left side, then down the right. */
    for (int32_t k = 0; k < 4; ++k)
      corners[k] = sl_pixel(input, sl_row(input, at[0], y[k % 2]), x[k / 2], slot);
    sl_resume(&sums, step, at, input->layout->extent[3] - slot, 0);
    for (int32_t i = 0; i < sums.count; ++i) {
      sl_sum values[4];
      for (int32_t k = 0; k < 4; ++k) values[k] = sl_get(corners[k], i, coding);
      const sl_sum blend =
          sl_blend(values, resize->rows.fractions[at[1]], resize->columns.fractions[at[2]], input->layout);
      sums.values[i] = sl_scaled(blend, resize->scale);
    }
    sl_write(&sums, step, resize->limits);
  }
}

#endif
