/* The first position of the largest element along one axis, as int32 or int64. */
#ifndef SL_ARG_MAX_H
#define SL_ARG_MAX_H

#include "reduced.h"

static void sl_arg_max(const void* params, const sl_step* step) {
  const sl_reduce_params* reduce = params;
  const sl_view* input = step->inputs;
  const sl_coding coding = sl_coding_of(input->layout);
  int32_t axis = 0, at[SL_MAX_RANK];
  while (axis < input->layout->rank - 1 && reduce->kept_as[axis] >= 0) ++axis;
  const size_t stride = sl_stride(input->layout, axis);
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, 1)) {
    sl_box box;
    sl_reduced(&box, reduce, step, at);
    box.begin[axis] = input->origin[axis];
    const uint8_t* line = sl_element(input, box.begin);
    int32_t best = 0;
    sl_value largest = 0;
    for (int32_t x = 0; x < input->layout->size[axis]; ++x) {
      const sl_value value = sl_get(line + (size_t)sl_slot(input, axis, x) * stride, 0, coding);
      if (x == 0 || value > largest) best = x, largest = value;
    }
    const int64_t wide = best;
    if (step->outputs->layout->bytes == sizeof wide) {
      sl_copy_bytes(sl_element(step->outputs, at), &wide, sizeof wide);
    } else {
      sl_copy_bytes(sl_element(step->outputs, at), &best, sizeof best);
    }
  }
}

#endif
