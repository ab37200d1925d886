/* How results are finished for integers of any width. Values have their zero point taken off. */
#ifndef SL_INTEGERS_H
#define SL_INTEGERS_H

#include "fixed_point.h"

#define SL_LOWEST (-65536)

/* What to store for a value. */
static inline int32_t sl_limit(sl_sum value, int32_t zero_point, const sl_limits* limits) {
  const sl_sum low = limits->low - zero_point, high = limits->high - zero_point;
  value = value < low ? low : value;
  return (int32_t)(value > high ? high : value) + zero_point;
}

static inline sl_sum sl_scaled(sl_sum value, sl_scale scale) { return sl_rescale((int32_t)value, scale); }

static inline sl_scale sl_channel_scale(const sl_filter_params* filter, int32_t channel) {
  const int32_t index = filter->per_channel ? channel : 0;
  const sl_scale scale = {filter->multipliers[index], filter->shifts[index]};
  return scale;
}

static inline sl_sum sl_scaled_by_real(sl_sum value, const double* factors, int32_t index) {
  return sl_round((double)value * factors[index]);
}

/* Ties go away from the stored zero, not from the zero point. */
static inline sl_sum sl_average(sl_sum sum, int32_t count, int32_t zero_point) {
  sum += (sl_sum)zero_point * count;
  return (sum > 0 ? sum + count / 2 : sum - count / 2) / count - zero_point;
}

#endif
