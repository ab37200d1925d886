/* Bilinear interpolation of integers: in floating point if they are unsigned, else in 1024ths. */
#ifndef SL_BILINEAR_H
#define SL_BILINEAR_H

#include "blend.h"

static inline sl_sum sl_blend(const sl_sum* corners, float down, float across, const sl_layout* layout) {
  const int32_t zero_point = layout->zero_point;
  if (!layout->is_signed)
    return (int32_t)(sl_blend_reals(corners, zero_point, down, across) + 0.5f) - zero_point;
  const int64_t y = (int32_t)(down * 1024), x = (int32_t)(across * 1024), half = INT64_C(1) << 19;
  int64_t blend = 0;
  for (int32_t k = 0; k < 4; ++k)
    blend += (corners[k] + zero_point) * (k % 2 ? y : 1024 - y) * (k / 2 ? x : 1024 - x);
  return (sl_sum)((blend > 0 ? blend + half : blend - half) / (2 * half)) - zero_point;
}

#include "bilinear_walk.h"

#endif
