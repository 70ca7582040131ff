/* The 3x3 depthwise convolution without staging: a window of registers slides along two rows of
 * outputs, so that each input is interleaved about once. */
#ifndef KERNELS_DOT_SLIDE_H
#define KERNELS_DOT_SLIDE_H

#include "kernels/dot/stage.h"

/* Gives the sums that staging the patch and multiplying would, for a block of this size. Of the
 * product it reads the weights and the bias: bytes if the CPU has their dot product, else shorts.
 */
typedef void SlideFunction(const Patch *patch, size_t rows, size_t columns, const Product *product);

typedef struct {
    SlideFunction *by_stride[2][DEPTHWISE_PANEL_SIZES];
} SlideKernels;

DECLARE_DOT_KERNELS(SlideKernels, slide_kernels);

#endif
