/* The kernels' parameters. All that can be is worked out before the first run. */
#ifndef SL_PARAMS_H
#define SL_PARAMS_H

#include "step.h"

/* The factor multiplier * 2^(shift - 31). */
typedef struct {
  int32_t multiplier, shift;
} sl_scale;

/* The least and greatest result: as stored for integers, or else real. */
typedef struct {
  int32_t low, high;
  float real_low, real_high;
} sl_limits;

/* A sliding window along one axis. `padding` comes before the first position. */
typedef struct {
  int32_t taps, stride, dilation, padding;
} sl_window;

/* Convolutions and fully connected layers. */
typedef struct {
  sl_window rows, columns;
  int32_t groups;
  int32_t depth; /* Input channels per group, or the length of a fully connected row. */
  uint8_t transposed;
  uint8_t per_channel; /* There is a factor for each output channel, not one for all. */
  uint8_t raises;      /* Some shift is above 0. */
  uint8_t wide;        /* The sums of int16 take 64 bits. */
  int32_t weight_zero_point;
  const void* weights;
  const void* bias;           /* May be null. */
  const int32_t* multipliers; /* The factors of a convolution. */
  const int8_t* shifts;
  const double* factors; /* Those of a fully connected layer. */
  sl_limits limits;
} sl_filter_params;

typedef struct {
  uint8_t swapped[2]; /* Per input: its last two axes change places. */
  sl_scale scale;
  sl_limits limits;
} sl_matmul_params;

typedef enum { SL_SUM, SL_AVERAGE, SL_LARGEST } sl_fold;

/* Pools, and reductions over whole axes. */
typedef struct {
  sl_fold fold;
  sl_window rows, columns;
  int8_t kept_as[SL_MAX_RANK]; /* Per input axis: the output axis that it becomes, or -1. */
  sl_scale scale;
  sl_limits limits;
} sl_reduce_params;

typedef enum {
  SL_ADD,
  SL_SUBTRACT,
  SL_MULTIPLY,
  SL_DIVIDE,
  SL_MINIMUM,
  SL_MAXIMUM,
  SL_SQUARED_DIFFERENCE,
  SL_PRELU
} sl_operation;

typedef struct {
  sl_operation operation;
  int32_t headroom; /* Bits by which the operands are raised before they are brought to one scale. */
  sl_scale left, right, result;
  sl_limits limits;
} sl_binary_params;

typedef struct {
  uint32_t axes; /* A bit for each that is summed over. */
  float beta;
  const void* exponentials;
  const int16_t* reciprocals;
  sl_scale scale;
  sl_limits limits;
} sl_softmax_params;

/* Bilinear resizing. Output position i lies past input position between[2 * i], by fractions[i], on the
   way to between[2 * i + 1]. */
typedef struct {
  const int32_t* between;
  const float* fractions;
} sl_samples;

typedef struct {
  sl_samples rows, columns;
  sl_scale scale;
  sl_limits limits;
} sl_bilinear_params;

/* For position x on the output's `axis`, an input axis is read at index[x], or else start + step * x. */
typedef struct {
  int32_t axis, start, step;
  const int32_t* index;
} sl_source;

/* A box of one output that comes from one input. */
typedef struct {
  int32_t input, output;
  sl_box box;
  sl_source sources[SL_MAX_RANK];
  const void* table; /* If not null: the output element for each bit pattern of an input element. */
} sl_piece;

typedef struct {
  int32_t count;
  const sl_piece* pieces;
  const void* fill;  /* If not null: the element that goes wherever no piece does. */
  uint8_t unstriped; /* Every piece is made whole, whatever the step's box. */
} sl_move_params;

typedef struct {
  int32_t axis, index_rank;
} sl_lookup_params;

typedef struct {
  float scale;
  sl_limits limits;
} sl_quantize_params;

#endif
