/* The int8 and uint8 kernels, exactly as firmware gets them. */

#include "family.h"
#include "numbers_8.h"

#include "arg_max.h"
#include "bilinear.h"
#include "binary.h"
#include "conv.h"
#include "depthwise.h"
#include "dot.h"
#include "fully_connected.h"
#include "lookup.h"
#include "matmul.h"
#include "move.h"
#include "pool.h"
#include "quantize.h"
#include "reduce.h"
#include "reshape.h"
#include "softmax.h"

SL_BUILD_FOR_AVX2(binary)
SL_BUILD_FOR_AVX2(conv)
SL_BUILD_FOR_AVX2(depthwise)

const sl_named_kernel sluice_kernels_8[] = {
    SL_KERNEL(arg_max),   SL_KERNEL(bilinear),       SL_WIDE_KERNEL(binary),
    SL_WIDE_KERNEL(conv), SL_WIDE_KERNEL(depthwise), SL_KERNEL(fully_connected),
    SL_KERNEL(lookup),    SL_KERNEL(matmul),         SL_KERNEL(move),
    SL_KERNEL(pool),      SL_KERNEL(quantize),       SL_KERNEL(reduce),
    SL_KERNEL(reshape),   SL_KERNEL(softmax),        {NULL, NULL, NULL}};
