/* Output rows that wait in a ring until the input rows that they replace have been read. */
#ifndef SL_WRITE_BACK_H
#define SL_WRITE_BACK_H

#include "copy.h"
#include "stage.h"

/* Sends the rows from `done` up to `end` home, and returns how many are there now. */
static int32_t sl_write_back(const sl_stage* stage, const sl_buffer* home, const sl_run* run, int32_t axis,
                             int32_t done, int32_t end) {
  sl_box box;
  sl_view from, to;
  sl_whole(&box, &home->layout);
  if (!sl_cut(&box, axis, done, end)) return done;
  sl_locate(&from, &stage->buffers[stage->inputs], run, 0);
  sl_locate(&to, home, run, 0);
  sl_copy(&box, &from, &to);
  return box.end[axis];
}

#endif
