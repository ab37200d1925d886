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
#define sl_scale_sums(sums, count, filter, channel) ((void)0)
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

static inline void sl_combine_run(const sl_binary_params* binary, float* a, const float* b, int32_t count) {
  for (int32_t i = 0; i < count; ++i) a[i] = sl_combine(binary, a[i], b[i]);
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
#include "matmul.h"
#include "pool.h"
#include "reduce.h"
#include "softmax_walk.h"

/* Vectors run across the output channels of a panel, so no sum changes its order. Lanes that are not wanted
   are computed and dropped; the weights end with enough room for them to read. */
static inline void sl_add_products(const sl_patch* patch, sl_sums* sums) {
  const int32_t width = sl_min(patch->channels, SL_PANEL);
  for (int32_t done = 0, count; done < sums->count; done += count) {
    const int32_t lane = (patch->channel + done) % SL_PANEL, first = patch->channel + done - lane;
    const float* w = (const float*)patch->filter->weights + (size_t)first * (size_t)patch->row_length +
                     (size_t)patch->start * (size_t)width;
    float lanes[SL_PANEL] = {0};
    count = sl_min(sums->count - done, SL_PANEL - lane);
    memcpy(lanes + lane, sums->values + done, (size_t)count * sizeof(float));
    for (int32_t k = 0; k < patch->count; ++k, w += width) {
      for (int32_t i = 0; i < SL_PANEL; ++i) lanes[i] += patch->values[k] * w[i];
    }
    memcpy(sums->values + done, lanes + lane, (size_t)count * sizeof(float));
  }
}

static inline float sl_real_at(const sl_view* view, const int32_t* at, int32_t rank) {
  int32_t run = 1, each;
  return sl_get(sl_broadcast(view, at, rank, &run, &each), 0, 0);
}

/* A normalization computes in reals, also between tensors of small integers. */
static inline double sl_stored_at(const sl_view* view, const int32_t* at) {
  const uint8_t* element = sl_element(view, at);
  int16_t wide;
  if (view->layout->bytes == sizeof(float)) return sl_get(element, 0, 0);
  if (view->layout->bytes == 1) return view->layout->is_signed ? (int8_t)*element : *element;
  memcpy(&wide, element, sizeof wide);
  return wide;
}

static inline void sl_put_normalized(const sl_normalize_params* normalize, const sl_view* view,
                                     const int32_t* at, float value) {
  const sl_limits* limits = &normalize->limits;
  uint8_t* element = sl_element(view, at);
  if (view->layout->bytes == sizeof(float)) {
    sl_put(element, 0, sl_limit(value, 0, limits));
    return;
  }
  const double steps = nearbyint(value / normalize->scale) + view->layout->zero_point;
  const int16_t stored = (int16_t)fmin(fmax(steps, limits->low), limits->high);
  memcpy(element, &stored, view->layout->bytes);
}

static void sl_normalize(const void* params, const sl_step* step) {
  const sl_normalize_params* normalize = params;
  const sl_view* inputs = step->inputs;
  const sl_box lines = sl_lines(step, normalize->axes);
  int32_t at[SL_MAX_RANK], x[SL_MAX_RANK];
  for (int more = sl_start(&lines, at); more; more = sl_next(&lines, at, 1)) {
    const sl_box line = sl_line(step, normalize->axes, at);
    double count = 0, sum = 0, squares = 0;
    for (int any = sl_start(&line, x); any; any = sl_next(&line, x, 1), ++count) {
      const double value = sl_stored_at(inputs, x);
      sum += value;
      squares += value * value;
    }
    const double mean = sum / count,
                 factor = 1 / sqrt(fmax(squares / count - mean * mean, 0) + normalize->epsilon);
    for (int any = sl_start(&line, x); any; any = sl_next(&line, x, 1)) {
      float value = (float)((sl_stored_at(inputs, x) - mean) * factor);
      if (normalize->inputs > 1) value *= sl_real_at(&inputs[1], x, line.rank);
      if (normalize->inputs > 2) value += sl_real_at(&inputs[2], x, line.rank);
      sl_put_normalized(normalize, step->outputs, x, value);
    }
  }
}

static void sl_local_response(const void* params, const sl_step* step) {
  const sl_local_response_params* response = params;
  const sl_view* input = step->inputs;
  const int32_t last = step->box.rank - 1;
  int32_t at[SL_MAX_RANK];
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, 1)) {
    const sl_taps taps = sl_taps_within(&response->window, at[last], 0, input->layout->size[last]);
    const int32_t slot = sl_slot(input, last, at[last]);
    const uint8_t* line = sl_element(input, at) - (size_t)slot * sizeof(float);
    float squares = 0;
    for (int32_t i = taps.first, x = taps.position; i < taps.end; ++i, ++x) {
      const float value = sl_get(line, sl_slot(input, last, x), 0);
      squares += value * value;
    }
    const float value =
        sl_get(line, slot, 0) * powf(response->bias + response->alpha * squares, -response->beta);
    sl_put(sl_element(step->outputs, at), 0, sl_between(value, response->low, response->high));
  }
}

static void sl_unary(const void* params, const sl_step* step) {
  const sl_unary_params* unary = params;
  int32_t at[SL_MAX_RANK], run = 0;
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, run)) {
    run = sl_rest(&step->box, at);
    const uint8_t* from = sl_at(step->inputs, at, &run);
    uint8_t* to = sl_at(step->outputs, at, &run);
    for (int32_t i = 0; i < run; ++i) {
      sl_put(to, i,
             sl_between(unary->function(sl_get(from, i, 0), unary->alpha, unary->beta), unary->low,
                        unary->high));
    }
  }
}

static void sl_scalar(const void* params, const sl_step* step) {
  const sl_scalar_params* scalar = params;
  int32_t at[SL_MAX_RANK];
  for (int more = sl_start(&step->box, at); more; more = sl_next(&step->box, at, 1)) {
    const uint8_t* elements[3] = {NULL, NULL, NULL};
    for (int32_t i = 0, run = 1, each; i < scalar->inputs; ++i) {
      elements[i] = sl_broadcast(&step->inputs[i], at, step->box.rank, &run, &each);
    }
    scalar->function(scalar->context, elements, sl_element(step->outputs, at));
  }
}

SL_BUILD_FOR_AVX2(conv)
SL_BUILD_FOR_AVX2(depthwise)

const sl_named_kernel sluice_kernels_float[] = {
    SL_KERNEL(arg_max),        SL_KERNEL(bilinear),       SL_KERNEL(binary),
    SL_WIDE_KERNEL(conv),      SL_WIDE_KERNEL(depthwise), SL_KERNEL(fully_connected),
    SL_KERNEL(local_response), SL_KERNEL(matmul),         SL_KERNEL(normalize),
    SL_KERNEL(pool),           SL_KERNEL(reduce),         SL_KERNEL(scalar),
    SL_KERNEL(softmax),        SL_KERNEL(unary),          {NULL, NULL, NULL}};
