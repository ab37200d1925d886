/* The same elements in the same order, in another shape. */
#ifndef SL_RESHAPE_H
#define SL_RESHAPE_H

#include "walk.h"

static void sl_reshape(const void* params, const sl_step* step) {
  const sl_view *input = step->inputs, *output = step->outputs;
  int32_t at[SL_MAX_RANK], from[SL_MAX_RANK] = {0}, run = 0;
  (void)params;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, run)) {
    run = sl_min(sl_rest(&step->box, at), sl_unravel(input->layout, sl_ravel(output->layout, at), from));
    const uint8_t* values = sl_at(input, from, &run);
    uint8_t* to = sl_at(output, at, &run);
    sl_copy_bytes(to, values, (size_t)run * output->layout->bytes);
  }
}

#endif
