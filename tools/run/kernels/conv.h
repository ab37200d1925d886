/* Convolution: plain, grouped or transposed. */
#ifndef SL_CONV_H
#define SL_CONV_H

#include "patch.h"
#include "taps.h"

/* Gathers the channels from `begin` up to `end` of the pixels under one row of the window. `tap` is the
   weight for channel 0 of that row's first pixel. */
static inline void sl_gather_pixels(sl_patch* patch, sl_sums* sums, const sl_view* input, const uint8_t* row,
                                    const sl_taps* columns, int32_t begin, int32_t end, int32_t tap) {
  const int32_t depth = patch->filter->depth, extent = input->layout->extent[3],
                first = sl_slot(input, 3, begin);
  /* If whole pixels are wanted, neighbours in the buffer are neighbours among the weights. */
  const int dense = columns->advance == 1 && first == 0 && end - begin == depth && depth == extent;
  for (int32_t j = columns->first, x = columns->position, pixels; j < columns->end;
       j += pixels * columns->step, x += pixels * columns->advance) {
    pixels = dense ? sl_min(columns->end - j, input->layout->extent[2] - sl_slot(input, 2, x)) : 1;
    for (int32_t channel = begin, slot = first, run; channel < end; channel += run, slot = 0) {
      run = sl_min(end - channel, extent - slot);
      sl_gather(patch, sums, sl_pixel(input, row, x, slot), run * pixels, tap + j * depth + channel);
    }
  }
}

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
    sl_open_patch(&patch, filter, step, at[3]);
    for (int32_t i = rows.first, y = rows.position; i < rows.end; i += rows.step, y += rows.advance) {
      sl_gather_pixels(&patch, &sums, input, sl_row(input, at[0], y), &columns, begin, end,
                       i * filter->columns.taps * filter->depth - base);
    }
    sl_flush(&patch, &sums);
    sl_finish_filter(&sums, step, filter, at[3]);
  }
}

#endif
