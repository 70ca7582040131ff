/* Float depthwise convolution, a row of the output at a time. */
#ifndef KERNELS_DEPTHWISE_FLOAT_H
#define KERNELS_DEPTHWISE_FLOAT_H

#include "kernels/backend.h"

/* What every row of a layer shares. Steps count floats. */
typedef struct {
    size_t channels;
    size_t input_width, output_width;
    size_t taps, stride, dilation; /* along a row */
    ptrdiff_t before;
    size_t line_step;    /* in the input, from one row of the filter to the next */
    size_t weights_step; /* from one vector of channels to the next; within it, [line][tap] */
    size_t pixel_step;   /* in the output */
    float low, high;
} DepthwiseShape;

/* `input` and `weights` are at the first of the filter's rows that fall inside the image. */
typedef struct {
    const float *input, *weights;
    size_t lines;
    const float *bias; /* padded to whole vectors */
    float *output;
} DepthwiseRow;

typedef void DepthwiseFunction(const DepthwiseShape *shape, const DepthwiseRow *row);

typedef struct {
    size_t lanes;
    DepthwiseFunction *(*choose)(const DepthwiseShape *shape);
} FloatDepthwiseKernels;
DECLARE_WIDE_KERNELS(FloatDepthwiseKernels, float_depthwise_kernels);

#endif
