/* Average and maximum pooling. Padding counts for neither. */
#ifndef SL_POOL_H
#define SL_POOL_H

#include "sums.h"
#include "taps.h"

static void sl_pool(const void* params, const sl_step* step) {
  const sl_reduce_params* pool = params;
  const sl_view* input = step->inputs;
  const sl_box* share = &step->share;
  const sl_coding coding = sl_coding_of(input->layout);
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    sl_taps rows = sl_taps_within(&pool->rows, at[1], share->begin[1], share->end[1]);
    sl_taps columns = sl_taps_within(&pool->columns, at[2], share->begin[2], share->end[2]);
    const int32_t slot = sl_slot(input, 3, at[3]);
    sl_resume(&sums, step, at, input->layout->extent[3] - slot, pool->fold == SL_LARGEST ? SL_LOWEST : 0);
    for (int32_t i = rows.first, y = rows.position; i < rows.end; ++i, y += rows.advance) {
      const uint8_t* row = sl_row(input, at[0], y);
      for (int32_t j = columns.first, x = columns.position; j < columns.end; ++j, x += columns.advance) {
        sl_fold_run(&sums, pool->fold, sl_pixel(input, row, x, slot), coding);
      }
    }
    rows = sl_taps_within(&pool->rows, at[1], 0, input->layout->size[1]);
    columns = sl_taps_within(&pool->columns, at[2], 0, input->layout->size[2]);
    sl_finish_fold(&sums, step, pool, (rows.end - rows.first) * (columns.end - columns.first));
  }
}

#endif
