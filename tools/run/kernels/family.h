/* The kernels are written once, against the types and arithmetic that a family of numbers declares before
   it includes them. Each family is a translation unit of its own. */
#ifndef SL_FAMILY_H
#define SL_FAMILY_H

#include "step.h"

/* The kernel sl_NAME is in NAME.h. */
typedef struct {
  const char* name;
  sl_kernel function;
} sl_named_kernel;

#define SL_KERNEL(name) \
  { #name, sl_##name }

/* A function of one float32. */
typedef struct {
  float (*function)(float x, float alpha);
  float alpha, low, high;
} sl_unary_params;

/* Each list ends with a null name. The first has the kernels that take any type. */
extern const sl_named_kernel sluice_kernels_8[];
extern const sl_named_kernel sluice_kernels_16[];
extern const sl_named_kernel sluice_kernels_float[];

#endif
