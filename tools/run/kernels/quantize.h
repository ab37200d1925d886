/* From float32 to integers. */
#ifndef SL_QUANTIZE_H
#define SL_QUANTIZE_H

#include "fixed_point.h"
#include "sums.h"

static void sl_quantize(const void* params, const sl_step* step) {
  const sl_quantize_params* quantize = params;
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    int32_t run = SL_CHUNK;
    const uint8_t* reals = sl_at(step->inputs, at, &run);
    sl_resume(&sums, step, at, run, 0);
    for (int32_t i = 0; i < sums.count; ++i) {
      float real;
      sl_copy_bytes(&real, reals + (size_t)i * sizeof real, sizeof real);
      real /= quantize->scale;
      sums.values[i] = sl_round((double)real);
    }
    sl_write(&sums, step, quantize->limits);
  }
}

#endif
