/* Dot products. Inputs are gathered into a patch first, so the inner loop sees neither rings nor padding. */
#ifndef SL_PATCH_H
#define SL_PATCH_H

#include "sums.h"

#define SL_PATCH 256

typedef struct {
  const sl_filter_params* filter;
  int32_t channel;    /* Of the first result. */
  int32_t channels;   /* Of the output. */
  int32_t row_length; /* The weights of one channel. */
  sl_coding coding;
  int32_t start, count; /* The values go with these weights of each row. */
  sl_value values[SL_PATCH];
} sl_patch;

static inline void sl_open_patch(sl_patch* patch, const sl_filter_params* filter, const sl_step* step,
                                 int32_t channel) {
  const sl_layout* output = step->outputs->layout;
  patch->filter = filter;
  patch->channel = channel;
  patch->channels = output->size[output->rank - 1];
  patch->row_length = filter->rows.taps * filter->columns.taps * filter->depth;
  patch->coding = sl_coding_of(step->inputs->layout);
  patch->start = patch->count = 0;
}

/* Adds the patch's products to the sums. Integers have it from dot.h. */
static inline void sl_add_products(const sl_patch* patch, sl_sums* sums);

static inline void sl_flush(sl_patch* patch, sl_sums* sums) {
  if (patch->count > 0) sl_add_products(patch, sums);
  patch->count = 0;
}

/* Takes a run of inputs, which go with the weights of each row from `start` on. */
static inline void sl_gather(sl_patch* patch, sl_sums* sums, const uint8_t* run, int32_t count,
                             int32_t start) {
  const sl_coding coding = patch->coding;
  for (int32_t done = 0; done < count;) {
    if (patch->count == SL_PATCH || patch->start + patch->count != start + done) {
      sl_flush(patch, sums);
      patch->start = start + done;
    }
    const int32_t taken = sl_min(count - done, SL_PATCH - patch->count);
    sl_value* values = patch->values + patch->count;
    for (int32_t k = 0; k < taken; ++k) values[k] = sl_get(run, done + k, coding);
    patch->count += taken;
    done += taken;
  }
}

#endif
