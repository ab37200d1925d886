/* An elementwise operation on two inputs, which broadcast. It needs sl_combine_run. */
#ifndef SL_BINARY_WALK_H
#define SL_BINARY_WALK_H

#include "sums.h"

/* The run of an input that goes with the output's run at `at`. `each` is 0 if one element serves it all. */
static inline const uint8_t* sl_broadcast(const sl_view* input, const int32_t* at, int32_t rank, int32_t* run,
                                          int32_t* each) {
  const sl_layout* layout = input->layout;
  int32_t from[SL_MAX_RANK] = {0};
  for (int32_t axis = 0; axis < layout->rank; ++axis) {
    if (layout->size[axis] != 1) from[axis] = at[axis + rank - layout->rank];
  }
  *each = layout->size[layout->rank - 1] != 1;
  return *each ? sl_at(input, from, run) : sl_element(input, from);
}

static void sl_binary(const void* params, const sl_step* step) {
  const sl_binary_params binary = *(const sl_binary_params*)params;
  const sl_view* inputs = step->inputs;
  const sl_coding left_coding = sl_coding_of(inputs[0].layout), right_coding = sl_coding_of(inputs[1].layout);
  int32_t at[SL_MAX_RANK];
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    int32_t run = SL_CHUNK, each_left, each_right;
    const uint8_t* left = sl_broadcast(&inputs[0], at, step->box.rank, &run, &each_left);
    const uint8_t* right = sl_broadcast(&inputs[1], at, step->box.rank, &run, &each_right);
    sl_resume(&sums, step, at, run, 0);
    sl_value others[SL_CHUNK];
    const int32_t count = sums.count;
    if (each_left && each_right) {
      for (int32_t i = 0; i < count; ++i) sums.values[i] = sl_get(left, i, left_coding);
      for (int32_t i = 0; i < count; ++i) others[i] = sl_get(right, i, right_coding);
    } else {
      for (int32_t i = 0; i < count; ++i) sums.values[i] = sl_get(left, i * each_left, left_coding);
      for (int32_t i = 0; i < count; ++i) others[i] = sl_get(right, i * each_right, right_coding);
    }
    sl_combine_run(&binary, sums.values, others, count);
    sl_write(&sums, step, binary.limits);
  }
}

#endif
