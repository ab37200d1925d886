/* What a reduction over whole axes reads. */
#ifndef SL_REDUCED_H
#define SL_REDUCED_H

#include "params.h"
#include "walk.h"

/* The step's share of the input elements that go into the result at `at`. */
static inline void sl_reduced(sl_box* box, const sl_reduce_params* reduce, const sl_step* step,
                              const int32_t* at) {
  *box = step->share;
  for (int32_t axis = 0; axis < box->rank; ++axis) {
    if (reduce->kept_as[axis] < 0) continue;
    box->begin[axis] = at[reduce->kept_as[axis]];
    box->end[axis] = box->begin[axis] + 1;
  }
}

#endif
