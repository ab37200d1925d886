/* Addressing. Kernels walk a box in runs: neighbours on the last axis that no ring's end comes between. */
#ifndef SL_WALK_H
#define SL_WALK_H

#include "step.h"

/* The longest run for which a kernel keeps values on the stack. */
#define SL_CHUNK 64

static inline int32_t sl_min(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t sl_max(int32_t a, int32_t b) { return a > b ? a : b; }

#ifdef SL_WITH_MEMMOVE
#include <string.h>
#define sl_copy_bytes memmove
#else
static inline void sl_copy_bytes(void* to, const void* from, size_t count) {
  for (size_t i = 0; i < count; ++i) ((uint8_t*)to)[i] = ((const uint8_t*)from)[i];
}
#endif

/* Where position x of an axis is in the buffer. */
static inline int32_t sl_slot(const sl_view* view, int32_t axis, int32_t x) {
  const int32_t extent = view->layout->extent[axis];
  int32_t slot = x - view->origin[axis];
  if ((uint32_t)slot < (uint32_t)extent) return slot;
  slot %= extent;
  return slot < 0 ? slot + extent : slot;
}

/* The address of an element. Shortens `run` to the elements that follow it in the buffer. */
static inline uint8_t* sl_at(const sl_view* view, const int32_t* at, int32_t* run) {
  const sl_layout* layout = view->layout;
  size_t index = 0;
  int32_t slot = 0;
  for (int32_t axis = 0; axis < layout->rank; ++axis) {
    slot = sl_slot(view, axis, at[axis]);
    index = index * (size_t)layout->extent[axis] + (size_t)slot;
  }
  *run = sl_min(*run, layout->extent[layout->rank - 1] - slot);
  return view->data + index * layout->bytes;
}

static inline uint8_t* sl_element(const sl_view* view, const int32_t* at) {
  int32_t run = 1;
  return sl_at(view, at, &run);
}

/* The bytes between neighbours on an axis. */
static inline size_t sl_stride(const sl_layout* layout, int32_t axis) {
  size_t stride = layout->bytes;
  while (++axis < layout->rank) stride *= (size_t)layout->extent[axis];
  return stride;
}

/* Cuts the box down to a range on one axis, and says whether any of that axis is left. */
static inline int sl_cut(sl_box* box, int32_t axis, int32_t begin, int32_t end) {
  box->begin[axis] = sl_max(box->begin[axis], begin);
  box->end[axis] = sl_min(box->end[axis], end);
  return box->begin[axis] < box->end[axis];
}

static inline void sl_whole(sl_box* box, const sl_layout* layout) {
  box->rank = layout->rank;
  for (int32_t axis = 0; axis < SL_MAX_RANK; ++axis) {
    box->begin[axis] = 0;
    box->end[axis] = layout->size[axis];
  }
}

/* Sets `at` to the first position of the box, and says whether there is one. */
static inline int sl_start(const sl_box* box, int32_t* at) {
  int any = 1;
  for (int32_t axis = 0; axis < SL_MAX_RANK; ++axis) at[axis] = box->begin[axis];
  for (int32_t axis = 0; axis < box->rank; ++axis) any &= box->begin[axis] < box->end[axis];
  return any;
}

/* The positions of the box that are left on its last axis. */
static inline int32_t sl_rest(const sl_box* box, const int32_t* at) {
  return box->end[box->rank - 1] - at[box->rank - 1];
}

/* Moves `at` past a run, and says whether it is still in the box. */
static inline int sl_next(const sl_box* box, int32_t* at, int32_t run) {
  for (int32_t axis = box->rank - 1; axis >= 0; --axis, run = 1) {
    at[axis] += run;
    if (at[axis] < box->end[axis]) return 1;
    at[axis] = box->begin[axis];
  }
  return 0;
}

/* How many elements of the tensor come before a position. */
static inline int32_t sl_ravel(const sl_layout* layout, const int32_t* at) {
  int32_t index = 0;
  for (int32_t axis = 0; axis < layout->rank; ++axis) index = index * layout->size[axis] + at[axis];
  return index;
}

/* The position that so many elements come before. Returns how many are left on the last axis. */
static inline int32_t sl_unravel(const sl_layout* layout, int32_t index, int32_t* at) {
  for (int32_t axis = layout->rank - 1; axis >= 0; --axis) {
    at[axis] = index % layout->size[axis];
    index /= layout->size[axis];
  }
  return layout->size[layout->rank - 1] - at[layout->rank - 1];
}

#endif
