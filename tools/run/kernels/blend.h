/* Bilinear interpolation in single precision, a product at a time so that no compiler reorders it. */
#ifndef SL_BLEND_H
#define SL_BLEND_H

#include "step.h"

static inline float sl_blend_reals(const sl_sum* corners, int32_t zero_point, float down, float across) {
  float blend = 0;
  for (int32_t k = 0; k < 4; ++k) {
    const float term =
        (float)(corners[k] + zero_point) * (k % 2 ? down : 1 - down) * (k / 2 ? across : 1 - across);
    blend += term;
  }
  return blend;
}

#endif
