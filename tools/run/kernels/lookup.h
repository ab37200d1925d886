/* Gathering by indices that come at run time, as int32 or int64. Negative ones count from the end. */
#ifndef SL_LOOKUP_H
#define SL_LOOKUP_H

#include "params.h"
#include "walk.h"

static inline int64_t sl_index_at(const sl_view* indices, const int32_t* at) {
  int64_t wide = 0;
  int32_t narrow = 0;
  sl_copy_bytes(indices->layout->bytes == sizeof wide ? (void*)&wide : (void*)&narrow,
                sl_element(indices, at), indices->layout->bytes);
  return wide + narrow;
}

/* An index that is out of range reads the nearer end. */
static inline void sl_lookup(const void* params, const sl_step* step) {
  const sl_lookup_params* lookup = (const sl_lookup_params*)params;
  const sl_view* table = step->inputs;
  const int32_t axis = lookup->axis, rank = table->layout->rank, extent = table->layout->size[axis];
  int32_t at[SL_MAX_RANK], from[SL_MAX_RANK] = {0}, run = 0;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, run)) {
    const int32_t scalar[SL_MAX_RANK] = {0};
    int64_t index = sl_index_at(&step->inputs[1], lookup->index_rank > 0 ? at + axis : scalar);
    if (index < 0) index += extent;
    for (int32_t i = 0; i < rank; ++i) {
      if (i != axis) from[i] = at[i < axis ? i : i + lookup->index_rank - 1];
    }
    from[axis] = index < 0 ? 0 : index >= extent ? extent - 1 : (int32_t)index;
    run = axis == rank - 1 ? 1 : sl_rest(&step->box, at);
    const uint8_t* values = sl_at(table, from, &run);
    uint8_t* to = sl_at(step->outputs, at, &run);
    sl_copy_bytes(to, values, (size_t)run * table->layout->bytes);
  }
}

#endif
