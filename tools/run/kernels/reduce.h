/* The mean, sum or maximum over whole axes. */
#ifndef SL_REDUCE_H
#define SL_REDUCE_H

#include "reduced.h"
#include "sums.h"

static void sl_reduce(const void* params, const sl_step* step) {
  const sl_reduce_params* reduce = params;
  const sl_view* input = step->inputs;
  const sl_coding coding = sl_coding_of(input->layout);
  const int32_t last = input->layout->rank - 1;
  int32_t elements = 1, at[SL_MAX_RANK], from[SL_MAX_RANK];
  for (int32_t axis = 0; axis <= last; ++axis) {
    if (reduce->kept_as[axis] < 0) elements *= input->layout->size[axis];
  }
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    sl_box box;
    sl_reduced(&box, reduce, step, at);
    const int32_t run =
        reduce->kept_as[last] < 0 ? 1 : input->layout->extent[last] - sl_slot(input, last, box.begin[last]);
    sl_resume(&sums, step, at, run, reduce->fold == SL_LARGEST ? SL_LOWEST : 0);
    for (int any = sl_start(&box, from); any; any = sl_next(&box, from, 1)) {
      sl_fold_run(&sums, reduce->fold, sl_element(input, from), coding);
    }
    sl_finish_fold(&sums, step, reduce, elements);
  }
}

#endif
