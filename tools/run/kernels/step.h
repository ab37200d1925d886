/* What every kernel is given: a box to compute, and views of the buffers that hold its operands. */
#ifndef SL_STEP_H
#define SL_STEP_H

#include <stddef.h>
#include <stdint.h>

#ifndef SL_MAX_RANK
#define SL_MAX_RANK 7
#endif

/* The positions from `begin` up to, but without, `end`. A scalar counts as one axis of one position. */
typedef struct {
  int32_t rank;
  int32_t begin[SL_MAX_RANK];
  int32_t end[SL_MAX_RANK];
} sl_box;

/* A tensor, and the row-major buffer that holds some or all of it. */
typedef struct {
  uint8_t rank;
  uint8_t bytes; /* Per element. */
  uint8_t is_signed;
  int32_t zero_point;
  int32_t size[SL_MAX_RANK];   /* Of the tensor. */
  int32_t extent[SL_MAX_RANK]; /* Of the buffer. */
} sl_layout;

/* Position x on an axis is at (x - origin) mod extent, so any axis can be a ring. `data` needs no
   alignment. */
typedef struct {
  uint8_t* data;
  const sl_layout* layout;
  int32_t origin[SL_MAX_RANK];
} sl_view;

typedef struct {
  sl_box box; /* Of the output; never empty. */
  const sl_view* inputs;
  const sl_view* outputs;
  /* A streamed reduction takes only the `share` of inputs[0] in each step, and keeps partial results in
     `sums` from its first step to its last. Any other step is both, and its share is the whole tensor. */
  sl_box share;
  const sl_view* sums;
  uint8_t first, last;
} sl_step;

typedef void (*sl_kernel)(const void* params, const sl_step* step);

#endif
