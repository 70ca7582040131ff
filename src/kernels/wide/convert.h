/* Between floats and their narrower forms, and from booleans to values. */
#ifndef KERNELS_WIDE_CONVERT_H
#define KERNELS_WIDE_CONVERT_H

#include "kernels/wide/map.h"
#include "tare/affine.h"

typedef struct {
    TareType type; /* of the codes */
    float scale;
    int32_t zero_point;
    bool per_element; /* inputs 1 and 2 hold a scale and a zero point for each element */
    TareRounding rounding;
} Conversion;

typedef struct {
    MapKernel *quantize, *dequantize; /* Conversion; NaN gives the zero point */
    MapKernel *widen_halves;
    MapKernel *to_int32; /* from the type of a Conversion; floats saturate, and NaN gives 0 */
    MapKernel *select;   /* the size_t bytes of an element; input 1 where input 0 is true, else 2 */
} ConvertKernels;

DECLARE_WIDE_KERNELS(ConvertKernels, convert_kernels);

#endif
