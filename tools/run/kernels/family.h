/* The kernels are written once, against the types and arithmetic that a family of numbers declares before
   it includes them. Each family is a translation unit of its own. Firmware gets nothing of this file. */
#ifndef SL_FAMILY_H
#define SL_FAMILY_H

#include "params.h"

/* The kernel sl_NAME is in NAME.h. Its two builds give the same bits. */
typedef struct {
  const char* name;
  sl_kernel plain, avx2;
} sl_named_kernel;

#if defined(__GNUC__) && defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define SL_HAS_AVX2 __builtin_cpu_supports("avx2")
#define SL_FOR_AVX2 __attribute__((target("avx2"), flatten))
#else
#define SL_HAS_AVX2 0
#define SL_FOR_AVX2
#endif

#define SL_BUILD_FOR_AVX2(name)                                                       \
  SL_FOR_AVX2 static void sl_##name##_avx2(const void* params, const sl_step* step) { \
    sl_##name(params, step);                                                          \
  }

/* The entries of a list: for a kernel that has been built for AVX2 too, and for one that has not. */
#define SL_WIDE_KERNEL(name) \
  { #name, sl_##name, sl_##name##_avx2 }
#define SL_KERNEL(name) \
  { #name, sl_##name, sl_##name }

/* Each list ends with a null name. The first has the kernels that take any type. */
extern const sl_named_kernel sluice_kernels_8[];
extern const sl_named_kernel sluice_kernels_16[];
extern const sl_named_kernel sluice_kernels_float[];

/* The rest is for float32 alone. */

/* The output channels whose weights lie side by side, if there are so many. */
#define SL_PANEL 32

typedef struct {
  float (*function)(float x, float alpha, float beta);
  float alpha, beta, low, high;
} sl_unary_params;

typedef struct {
  uint32_t axes;  /* A bit for each that is averaged over. */
  int32_t inputs; /* The values, then perhaps a scale, then perhaps a bias. */
  double epsilon; /* In the units that the values are stored in. */
  float scale;    /* Of the result, if it is quantized. */
  sl_limits limits;
} sl_normalize_params;

typedef struct {
  /* Makes one element from one of each input. */
  void (*function)(const void* context, const uint8_t* const* inputs, uint8_t* output);
  const void* context;
  int32_t inputs; /* At most 3. */
} sl_scalar_params;

typedef struct {
  sl_window window;
  float alpha, beta, bias, low, high;
} sl_local_response_params;

#endif
