/* Softmax over any axes. It needs sl_exponential, sl_add_exponential, sl_invert and sl_portion. */
#ifndef SL_SOFTMAX_WALK_H
#define SL_SOFTMAX_WALK_H

#include "lines.h"
#include "params.h"

static void sl_softmax(const void* params, const sl_step* step) {
  const sl_softmax_params* softmax = params;
  const sl_view* input = step->inputs;
  const sl_coding coding = sl_coding_of(input->layout);
  const int32_t zero_point = step->outputs->layout->zero_point;
  const sl_box lines = sl_lines(step, softmax->axes);
  int32_t at[SL_MAX_RANK], x[SL_MAX_RANK];
  for (int more = sl_start(&lines, at); more; more = sl_next(&lines, at, 1)) {
    const sl_box line = sl_line(step, softmax->axes, at);
    sl_sum largest = SL_LOWEST, total = 0;
    for (int any = sl_start(&line, x); any; any = sl_next(&line, x, 1)) {
      const sl_sum value = sl_get(sl_element(input, x), 0, coding);
      if (value > largest) largest = value;
    }
    for (int any = sl_start(&line, x); any; any = sl_next(&line, x, 1)) {
      total = sl_add_exponential(total,
                                 sl_exponential(softmax, largest - sl_get(sl_element(input, x), 0, coding)));
    }
    const sl_inverse inverse = sl_invert(softmax, total);
    for (int any = sl_start(&line, x); any; any = sl_next(&line, x, 1)) {
      const sl_sum exponential = sl_exponential(softmax, largest - sl_get(sl_element(input, x), 0, coding));
      sl_put(sl_element(step->outputs, x), 0,
             sl_limit(sl_portion(softmax, exponential, inverse), zero_point, &softmax->limits));
    }
  }
}

#endif
