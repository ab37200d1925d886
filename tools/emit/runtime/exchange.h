/* Operands that live outside the arena, and pass through it a stripe at a time. */
#ifndef SL_EXCHANGE_H
#define SL_EXCHANGE_H

#include "copy.h"
#include "stage.h"

#define SL_NO_RING (-1)

/* A list of them ends with a `buffer` of -1. */
typedef struct {
  int32_t buffer; /* Among the stage's. */
  sl_buffer home;
  /* The rest is for inputs. */
  int32_t input;          /* If not negative, the callback supplies it, and `home` gives only its layout. */
  int32_t row_elements;   /* What the callback calls a row. */
  const sl_tiling* needs; /* The box that a step reads. Each `loop` is an axis of the step's own box. */
  /* The box moves on this axis alone until the band ends, so what the buffer has is not fetched again. */
  int32_t ring;
  int32_t fetch; /* An index into sl_run's `fetched`. */
} sl_transfer;

/* Asks for each row of the box in as few pieces as the buffer allows. */
static inline void sl_read_rows(const sl_transfer* transfer, sl_run* run, const sl_box* box,
                                const sl_view* view) {
  const size_t bytes = view->layout->bytes;
  int32_t at[SL_MAX_RANK], count = 0;
  for (int more = sl_start(box, at); more;) {
    const int32_t start = sl_ravel(view->layout, at), offset = start % transfer->row_elements;
    uint8_t* to = sl_element(view, at);
    int32_t length = 0;
    do {
      count = sl_rest(box, at);
      if (sl_at(view, at, &count) != to + (size_t)length * bytes) break;
      length += count;
      more = sl_next(box, at, count);
    } while (more && offset + length < transfer->row_elements &&
             sl_ravel(view->layout, at) == start + length);
    run->read(run->context, (int)transfer->input, (size_t)(start / transfer->row_elements),
              (size_t)offset * bytes, (size_t)length * bytes, to);
  }
}

static inline void sl_fetch(const sl_stage* stage, const sl_transfer* transfer, sl_run* run,
                            const sl_step* step, sl_view* view) {
  sl_box box;
  sl_whole(&box, view->layout);
  for (const sl_tiling* need = transfer->needs; need && need->divisor; ++need) {
    const sl_box* made = need->loop == SL_TERMS ? &step->share : &step->box;
    const int32_t axis = need->loop == SL_TERMS ? stage->streamed_axis : need->loop;
    if (!sl_cut(&box, need->axis, sl_begin(need, made->begin[axis]), sl_end(need, made->end[axis] - 1)))
      return;
  }
  sl_align(view, &box);
  if (transfer->ring != SL_NO_RING) {
    view->origin[transfer->ring] = 0;
    if (!sl_cut(&box, transfer->ring, run->fetched[transfer->fetch], INT32_MAX)) return;
    run->fetched[transfer->fetch] = box.end[transfer->ring];
  }
  if (transfer->input >= 0) {
    sl_read_rows(transfer, run, &box, view);
  } else {
    sl_view home;
    sl_locate(&home, &transfer->home, run, 0);
    sl_copy(&box, &home, view);
  }
}

static void sl_exchange(const sl_stage* stage, sl_run* run, const sl_step* step, sl_view* views) {
  const sl_transfer* transfer = stage->copies;
  for (; transfer->buffer >= 0 && transfer->buffer < stage->inputs; ++transfer) {
    sl_fetch(stage, transfer, run, step, &views[transfer->buffer]);
  }
  if (stage->outputs == 1 && transfer->buffer >= 0) sl_align(&views[transfer->buffer], &step->box);
  stage->kernel(stage->params, step);
  for (; transfer->buffer >= 0 && step->last; ++transfer) {
    sl_box box = step->box;
    sl_view home;
    sl_locate(&home, &transfer->home, run, 0);
    if (stage->outputs > 1) sl_whole(&box, home.layout);
    sl_copy(&box, &views[transfer->buffer], &home);
  }
}

#endif
