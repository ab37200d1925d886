/* A run of results on its way to the output, perhaps over several steps of a streamed reduction. */
#ifndef SL_SUMS_H
#define SL_SUMS_H

#include "params.h"
#include "walk.h"

typedef struct {
  int32_t count;
  uint8_t* output; /* Null before the last step. */
  uint8_t* saved;  /* Null unless the reduction is streamed. */
  sl_sum values[SL_CHUNK];
} sl_sums;

/* Takes up at most `count` results, from `at` on, where the previous step left them. */
static inline void sl_resume(sl_sums* sums, const sl_step* step, const int32_t* at, int32_t count,
                             sl_sum initial) {
  count = sl_min(count, sl_min(sl_rest(&step->box, at), SL_CHUNK));
  sums->output = step->last ? sl_at(step->outputs, at, &count) : NULL;
  sums->saved = step->sums ? sl_at(step->sums, at, &count) : NULL;
  sums->count = count;
  if (!sums->saved || step->first) {
    for (int32_t i = 0; i < count; ++i) sums->values[i] = initial;
  } else if (step->sums->layout->bytes == sizeof(sl_sum)) {
    sl_copy_bytes(sums->values, sums->saved, (size_t)count * sizeof(sl_sum));
  } else { /* A running maximum is stored as the input is. */
    const sl_coding coding = sl_coding_of(step->inputs->layout);
    for (int32_t i = 0; i < count; ++i) sums->values[i] = sl_get(sums->saved, i, coding);
  }
}

/* Saves the results for a later step, if there is one, and says so. */
static inline int sl_suspend(const sl_sums* sums, const sl_step* step) {
  if (sums->output) return 0;
  if (step->sums->layout->bytes == sizeof(sl_sum)) {
    sl_copy_bytes(sums->saved, sums->values, (size_t)sums->count * sizeof(sl_sum));
  } else {
    const int32_t zero_point = step->inputs->layout->zero_point;
    for (int32_t i = 0; i < sums->count; ++i) sl_put(sums->saved, i, sums->values[i] + zero_point);
  }
  return 1;
}

static inline void sl_write(const sl_sums* sums, const sl_step* step, sl_limits limits) {
  const int32_t zero_point = step->outputs->layout->zero_point, count = sums->count;
  uint8_t* output = sums->output;
  for (int32_t i = 0; i < count; ++i) sl_put(output, i, sl_limit(sums->values[i], zero_point, &limits));
}

static inline void sl_add_bias(sl_sums* sums, const sl_filter_params* filter, int32_t channel) {
  if (!filter->bias) return;
  const sl_sum* bias = (const sl_sum*)filter->bias + channel;
  for (int32_t i = 0, count = sums->count; i < count; ++i) sums->values[i] += bias[i];
}

/* Ends a step of a convolution. The results are for the output channels from `channel` on. */
static inline void sl_finish_filter(sl_sums* sums, const sl_step* step, const sl_filter_params* filter,
                                    int32_t channel) {
  if (sl_suspend(sums, step)) return;
  sl_add_bias(sums, filter, channel);
  sl_scale_sums(sums->values, sums->count, filter, channel);
  sl_write(sums, step, filter->limits);
}

/* Ends a step of a pool or a reduction, in which each result stands for `elements` of the input. */
static inline void sl_finish_fold(sl_sums* sums, const sl_step* step, const sl_reduce_params* reduce,
                                  int32_t elements) {
  if (sl_suspend(sums, step)) return;
  for (int32_t i = 0; i < sums->count; ++i) {
    sums->values[i] = sl_scaled(sums->values[i], reduce->scale);
    if (reduce->fold != SL_AVERAGE) continue;
    sums->values[i] = sl_average(sums->values[i], sl_max(elements, 1), step->outputs->layout->zero_point);
  }
  sl_write(sums, step, reduce->limits);
}

/* Folds one input element into each result. */
static inline void sl_fold_run(sl_sums* sums, sl_fold fold, const uint8_t* run, sl_coding coding) {
  const int32_t count = sums->count;
  if (fold != SL_LARGEST) {
    for (int32_t i = 0; i < count; ++i) sums->values[i] += sl_get(run, i, coding);
    return;
  }
  for (int32_t i = 0; i < count; ++i) {
    const sl_sum value = sl_get(run, i, coding);
    sums->values[i] = value > sums->values[i] ? value : sums->values[i];
  }
}

#endif
