/* A fully connected layer. Its input is read as rows of `depth` elements, whatever its shape. */
#ifndef SL_FULLY_CONNECTED_H
#define SL_FULLY_CONNECTED_H

#include "patch.h"

/* Gathers the elements of one row that are in the step's share. */
static inline void sl_gather_row(sl_patch* patch, sl_sums* sums, const sl_step* step, int32_t row) {
  const sl_view* input = step->inputs;
  const sl_box* share = &step->share;
  const int32_t last = share->rank - 1;
  int32_t from[SL_MAX_RANK] = {0};
  for (int32_t k = 0, run; k < patch->row_length; k += run) {
    run = sl_min(sl_unravel(input->layout, row * patch->row_length + k, from), patch->row_length - k);
    int wanted = 1;
    for (int32_t axis = 0; axis <= last; ++axis) {
      wanted &= from[axis] >= share->begin[axis] && from[axis] < share->end[axis];
    }
    if (wanted) {
      run = sl_min(run, sl_rest(share, from));
      const uint8_t* values = sl_at(input, from, &run);
      sl_gather(patch, sums, values, run, k);
    } else if (from[last] < share->begin[last]) {
      run = sl_min(run, share->begin[last] - from[last]);
    }
  }
}

static void sl_fully_connected(const void* params, const sl_step* step) {
  const sl_filter_params* filter = params;
  const sl_layout* output = step->outputs->layout;
  const int32_t last = output->rank - 1;
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  sl_patch patch;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    sl_resume(&sums, step, at, SL_CHUNK, 0);
    sl_open_patch(&patch, filter, step, at[last]);
    sl_gather_row(&patch, &sums, step, sl_ravel(output, at) / output->size[last]);
    sl_flush(&patch, &sums);
    if (sl_suspend(&sums, step)) continue;
    sl_add_bias(&sums, filter, at[last]);
    for (int32_t i = 0; i < sums.count; ++i) {
      sums.values[i] =
          sl_scaled_by_real(sums.values[i], filter->factors, (at[last] + i) * filter->per_channel);
    }
    sl_write(&sums, step, filter->limits);
  }
}

#endif
