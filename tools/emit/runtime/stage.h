/* One part of a loop nest. From the loops' indices, it works out a step and calls the part's kernel. */
#ifndef SL_STAGE_H
#define SL_STAGE_H

#include "walk.h"

#define SL_TICK (-1)  /* As a loop: the one that rolls, inside all bands. */
#define SL_TERMS (-2) /* As an axis: that of a streamed reduction. */

/* At index k of `loop`, it covers (k * advance + first) / divisor to (k * advance + last) / divisor on
   `axis`, rounded down. A list of them ends with a divisor of 0. */
typedef struct {
  int16_t axis, loop;
  int32_t advance, divisor, first, last;
} sl_tiling;

typedef struct {
  int32_t memory; /* An index into sl_run's. */
  uint32_t offset;
  const void* constant; /* If not null, the data is here instead. */
  sl_layout layout;
  const sl_tiling* origins; /* May be null. Where each starts is position 0 of the buffer. */
} sl_buffer;

/* What a run keeps on the stack. */
typedef struct {
  uint8_t* memory[SL_MEMORIES];
  int32_t band[SL_BANDS];
  int32_t fetched[SL_FETCHES]; /* For each copied input: the first position that is still to come. */
  void (*read)(void* context, int input, size_t row, size_t offset, size_t bytes, void* to);
  void* context;
} sl_run;

typedef struct sl_stage sl_stage;

struct sl_stage {
  sl_kernel kernel;
  const void* params;
  int32_t first_tick, end_tick;
  const sl_tiling* cuts; /* May be null. */
  uint8_t streamed_axis; /* Of the first input. */
  /* The buffers are the inputs, then the outputs, then the sums of a streamed reduction. */
  uint8_t streamed;
  int32_t inputs, outputs;
  const sl_buffer* buffers;
  /* If not null, it is called in place of the kernel, to copy operands in and out around it. */
  void (*exchange)(const sl_stage* stage, sl_run* run, const sl_step* step, sl_view* views);
  const void* copies;
};

static inline int32_t sl_floor_divide(int32_t x, int32_t divisor) {
  return divisor == 1 ? x : x / divisor - (x % divisor < 0);
}

static inline int32_t sl_begin(const sl_tiling* tiling, int32_t k) {
  return sl_floor_divide(k * tiling->advance + tiling->first, tiling->divisor);
}

static inline int32_t sl_end(const sl_tiling* tiling, int32_t k) {
  return sl_floor_divide(k * tiling->advance + tiling->last, tiling->divisor) + 1;
}

static inline void sl_locate(sl_view* view, const sl_buffer* buffer, const sl_run* run, int32_t tick) {
  view->data =
      buffer->constant ? (uint8_t*)(uintptr_t)buffer->constant : run->memory[buffer->memory] + buffer->offset;
  view->layout = &buffer->layout;
  for (int32_t axis = 0; axis < SL_MAX_RANK; ++axis) view->origin[axis] = 0;
  for (const sl_tiling* origin = buffer->origins; origin && origin->divisor; ++origin) {
    view->origin[origin->axis] +=
        sl_max(sl_begin(origin, origin->loop == SL_TICK ? tick : run->band[origin->loop]), 0);
  }
}

/* Makes the buffer start where the box does. */
static inline void sl_align(sl_view* view, const sl_box* box) {
  for (int32_t axis = 0; axis < box->rank; ++axis) view->origin[axis] = box->begin[axis];
}

static void sl_run_stage(const sl_stage* stage, sl_run* run, int32_t tick) {
  if (tick < stage->first_tick || tick >= stage->end_tick) return;
  sl_view views[SL_BUFFERS];
  sl_step step;
  sl_whole(&step.box, &stage->buffers[stage->inputs].layout);
  sl_whole(&step.share, &stage->buffers[0].layout);
  step.first = step.last = 1;
  for (const sl_tiling* cut = stage->cuts; cut && cut->divisor; ++cut) {
    const int32_t k = cut->loop == SL_TICK ? tick : run->band[cut->loop];
    const int32_t begin = sl_begin(cut, k), end = sl_end(cut, k);
    if (cut->axis != SL_TERMS) {
      if (!sl_cut(&step.box, cut->axis, begin, end)) return;
      continue;
    }
    step.first = begin <= 0;
    step.last = end >= step.share.end[stage->streamed_axis];
    if (!sl_cut(&step.share, stage->streamed_axis, begin, end)) return;
  }
  const int32_t operands = stage->inputs + stage->outputs;
  for (int32_t i = 0; i < operands + stage->streamed; ++i)
    sl_locate(&views[i], &stage->buffers[i], run, tick);
  step.inputs = views;
  step.outputs = views + stage->inputs;
  step.sums = stage->streamed ? views + operands : NULL;
  if (stage->streamed) sl_align(views + operands, &step.box);
  if (stage->exchange) {
    stage->exchange(stage, run, &step, views);
  } else {
    stage->kernel(stage->params, &step);
  }
}

#endif
