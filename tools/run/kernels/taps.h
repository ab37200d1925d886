/* The pixels of an NHWC image that lie under a sliding window. */
#ifndef SL_TAPS_H
#define SL_TAPS_H

#include "params.h"
#include "walk.h"

/* Along one axis: taps `first`, `first + step` and so on, below `end`. The first reads `position`, and
   each after it reads `advance` further on. */
typedef struct {
  int32_t first, end, step;
  int32_t position, advance;
} sl_taps;

/* The taps for output position x that read from `begin` up to `end`. */
static inline sl_taps sl_taps_within(const sl_window* window, int32_t x, int32_t begin, int32_t end) {
  sl_taps taps = {0, window->taps, 1, x * window->stride - window->padding, window->dilation};
  while (taps.first < taps.end && taps.position < begin) ++taps.first, taps.position += taps.advance;
  while (taps.first < taps.end && taps.position + (taps.end - 1 - taps.first) * taps.advance >= end)
    --taps.end;
  return taps;
}

/* The same for a transposed convolution, where input position i reaches i * stride + tap - padding. */
static inline sl_taps sl_transposed_taps(const sl_window* window, int32_t x, int32_t begin, int32_t end) {
  const int32_t reach = x + window->padding;
  const int32_t position = sl_min(reach / window->stride, end - 1);
  sl_taps taps = {reach - position * window->stride, 0, window->stride, position, -1};
  taps.end = reach < 0 ? taps.first : sl_min(window->taps, reach - begin * window->stride + 1);
  return taps;
}

/* The start of a row in the buffer. */
static inline const uint8_t* sl_row(const sl_view* image, int32_t batch, int32_t y) {
  const sl_layout* layout = image->layout;
  const size_t row =
      (size_t)sl_slot(image, 0, batch) * (size_t)layout->extent[1] + (size_t)sl_slot(image, 1, y);
  return image->data + row * (size_t)layout->extent[2] * (size_t)layout->extent[3] * layout->bytes;
}

/* The address of a channel's slot in a row's pixel. */
static inline const uint8_t* sl_pixel(const sl_view* image, const uint8_t* row, int32_t x, int32_t slot) {
  const sl_layout* layout = image->layout;
  return row + ((size_t)sl_slot(image, 2, x) * (size_t)layout->extent[3] + (size_t)slot) * layout->bytes;
}

#endif
