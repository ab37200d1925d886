/* Products of matrices, over batch axes that broadcast. */
#ifndef SL_MATMUL_H
#define SL_MATMUL_H

#include "sums.h"

/* The first term's position in the input that gives the result at `at` its row (side 0) or its column (side
   1). Returns the axis that is summed over. */
static inline int32_t sl_factor_start(const sl_matmul_params* matmul, const sl_step* step, int32_t side,
                                      const int32_t* at, int32_t* from) {
  const sl_layout* layout = step->inputs[side].layout;
  const int32_t rank = layout->rank, kept = side != matmul->swapped[side];
  for (int32_t axis = 0; axis < rank - 2; ++axis) {
    from[axis] = layout->size[axis] == 1 ? 0 : at[axis + step->box.rank - rank];
  }
  from[rank - 2 + kept] = at[step->box.rank - 2 + side];
  from[rank - 1 - kept] = 0;
  return rank - 1 - kept;
}

static void sl_matmul(const void* params, const sl_step* step) {
  const sl_matmul_params* matmul = params;
  const sl_view *left = &step->inputs[0], *right = &step->inputs[1];
  const sl_coding left_coding = sl_coding_of(left->layout), right_coding = sl_coding_of(right->layout);
  int32_t at[SL_MAX_RANK], a[SL_MAX_RANK] = {0}, b[SL_MAX_RANK] = {0};
  sl_sums sums;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, sums.count)) {
    const int32_t across = sl_factor_start(matmul, step, 0, at, a),
                  down = sl_factor_start(matmul, step, 1, at, b);
    const size_t left_stride = sl_stride(left->layout, across), right_stride = sl_stride(right->layout, down);
    int32_t run = matmul->swapped[1] ? 1 : SL_CHUNK;
    a[across] = left->origin[across];
    b[down] = right->origin[down];
    const uint8_t *row = sl_element(left, a), *columns = sl_at(right, b, &run);
    sl_resume(&sums, step, at, run, 0);
    for (int32_t k = 0; k < left->layout->size[across]; ++k) {
      const sl_sum x = sl_get(row + (size_t)sl_slot(left, across, k) * left_stride, 0, left_coding);
      const uint8_t* terms = columns + (size_t)sl_slot(right, down, k) * right_stride;
      for (int32_t i = 0, count = sums.count; i < count; ++i)
        sums.values[i] += x * sl_get(terms, i, right_coding);
    }
    for (int32_t i = 0; i < sums.count; ++i) sums.values[i] = sl_scaled(sums.values[i], matmul->scale);
    sl_write(&sums, step, matmul->limits);
  }
}

#endif
