/* A box of a tensor, from one buffer to another. */
#ifndef SL_COPY_H
#define SL_COPY_H

#include "walk.h"

static inline void sl_copy(const sl_box* box, const sl_view* from, const sl_view* to) {
  int32_t at[SL_MAX_RANK], run = 0;
  for (int more = sl_start(box, at); more; more = sl_next(box, at, run)) {
    run = sl_rest(box, at);
    const uint8_t* source = sl_at(from, at, &run);
    uint8_t* target = sl_at(to, at, &run);
    sl_copy_bytes(target, source, (size_t)run * to->layout->bytes);
  }
}

#endif
