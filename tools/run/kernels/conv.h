/* Convolution: plain, grouped or transposed. */
#ifndef SL_CONV_H
#define SL_CONV_H

#include "patch.h"
#include "taps.h"

static void sl_conv(const void* params, const sl_step* step) {
  const sl_filter_params* filter = params;
  const sl_view* input = step->inputs;
  const sl_box* share = &step->share;
  const int32_t per_group = step->outputs->layout->size[3] / filter->groups;
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  sl_patch patch;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    const int32_t group = at[3] / per_group, base = group * filter->depth;
    const int32_t begin = sl_max(base, share->begin[3]), end = sl_min(base + filter->depth, share->end[3]);
    sl_taps rows, columns;
    if (filter->transposed) {
      rows = sl_transposed_taps(&filter->rows, at[1], share->begin[1], share->end[1]);
      columns = sl_transposed_taps(&filter->columns, at[2], share->begin[2], share->end[2]);
    } else {
      rows = sl_taps_within(&filter->rows, at[1], share->begin[1], share->end[1]);
      columns = sl_taps_within(&filter->columns, at[2], share->begin[2], share->end[2]);
    }
    sl_resume(&sums, step, at, (group + 1) * per_group - at[3], 0);
    sl_open_patch(&patch, filter, input, at[3]);
    for (int32_t i = rows.first, y = rows.position; i < rows.end; i += rows.step, y += rows.advance) {
      for (int32_t j = columns.first, x = columns.position; j < columns.end;
           j += columns.step, x += columns.advance) {
        const int32_t tap = (i * filter->columns.taps + j) * filter->depth - base;
        for (int32_t channel = begin, run; channel < end; channel += run) {
          const int32_t slot = sl_slot(input, 3, channel);
          run = sl_min(end - channel, input->layout->extent[3] - slot);
          sl_gather(&patch, &sums, sl_pixel(input, sl_row(input, at[0], y), x, slot), run, tap + channel);
        }
      }
    }
    sl_flush(&patch, &sums);
    sl_finish_filter(&sums, step, filter, at[3]);
  }
}

#endif
