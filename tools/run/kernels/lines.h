/* Kernels that take all of some axes at once walk a step line by line. `axes` has a bit for each. */
#ifndef SL_LINES_H
#define SL_LINES_H

#include "walk.h"

/* A box with one position for each line of the step. */
static inline sl_box sl_lines(const sl_step* step, uint32_t axes) {
  sl_box lines = step->box;
  for (int32_t axis = 0; axis < lines.rank; ++axis) {
    if (axes >> axis & 1) lines.end[axis] = lines.begin[axis] + 1;
  }
  return lines;
}

/* The line through `at`. */
static inline sl_box sl_line(const sl_step* step, uint32_t axes, const int32_t* at) {
  sl_box line = step->share;
  for (int32_t axis = 0; axis < line.rank; ++axis) {
    if (!(axes >> axis & 1)) line.begin[axis] = at[axis], line.end[axis] = at[axis] + 1;
  }
  return line;
}

#endif
