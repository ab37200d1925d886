/* The float32 kernels. Each sum is taken in the order of the input's elements, however it is striped. */

#include <math.h>
#include <string.h>

#include "family.h"
#include "params.h"

typedef float sl_value;
typedef float sl_weight;
typedef float sl_sum;
typedef int sl_coding;

#define SL_LOWEST (-INFINITY)

/* Reals have no zero points, and no scales to pass between. */
#define sl_coding_of(layout) ((void)(layout), 0)
#define sl_scaled(value, scale) (value)
#define sl_scaled_by_real(value, factors, index) (value)
#define sl_scaled_filter(sum, filter, index) (sum)
#define sl_average(sum, count, zero_point) ((sum) / (float)(count))
#define sl_blend(corners, down, across, layout) sl_blend_reals(corners, 0, down, across)

static inline float sl_get(const uint8_t* run, int32_t i, sl_coding coding) {
  float value;
  (void)coding;
  memcpy(&value, run + (size_t)i * sizeof value, sizeof value);
  return value;
}

static inline void sl_put(uint8_t* run, int32_t i, float value) {
  memcpy(run + (size_t)i * sizeof value, &value, sizeof value);
}

static inline float sl_between(float value, float low, float high) {
  return value < low ? low : value > high ? high : value;
}

static inline float sl_limit(float value, int32_t zero_point, const sl_limits* limits) {
  (void)zero_point;
  return sl_between(value, limits->real_low, limits->real_high);
}

static inline float sl_combine(const sl_binary_params* binary, float a, float b) {
  switch (binary->operation) {
    case SL_ADD:
      return a + b;
    case SL_SUBTRACT:
      return a - b;
    case SL_MULTIPLY:
      return a * b;
    case SL_DIVIDE:
      return a / b;
    case SL_MINIMUM:
      return a < b ? a : b;
    case SL_MAXIMUM:
      return a > b ? a : b;
    case SL_PRELU:
      return a >= 0 ? a : a * b;
    default:
      return (a - b) * (a - b);
  }
}

typedef float sl_inverse;

#define sl_exponential(softmax, below_largest) expf(-(below_largest) * (softmax)->beta)
#define sl_add_exponential(total, exponential) ((total) + (exponential))
#define sl_invert(softmax, total) (total)
#define sl_portion(softmax, exponential, total) ((exponential) / (total))

#include "blend.h"

#include "arg_max.h"
#include "bilinear_walk.h"
#include "binary_walk.h"
#include "conv.h"
#include "depthwise.h"
#include "fully_connected.h"
#include "pool.h"
#include "reduce.h"
#include "softmax_walk.h"

static void sl_unary(const void* params, const sl_step* step) {
  const sl_unary_params* unary = params;
  int32_t at[SL_MAX_RANK], run = 0;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, run)) {
    run = sl_rest(&step->box, at);
    const uint8_t* from = sl_at(step->inputs, at, &run);
    uint8_t* to = sl_at(step->outputs, at, &run);
    for (int32_t i = 0; i < run; ++i) {
      sl_put(to, i, sl_between(unary->function(sl_get(from, i, 0), unary->alpha), unary->low, unary->high));
    }
  }
}

const sl_named_kernel sluice_kernels_float[] = {
    SL_KERNEL(arg_max),   SL_KERNEL(bilinear),        SL_KERNEL(binary), SL_KERNEL(conv),
    SL_KERNEL(depthwise), SL_KERNEL(fully_connected), SL_KERNEL(pool),   SL_KERNEL(reduce),
    SL_KERNEL(softmax),   SL_KERNEL(unary),           {NULL, NULL}};
