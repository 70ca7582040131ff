/* Winograd's transforms for 3x3 filters. A square of 2x2 or 4x4 outputs then takes one product for
 * each point of its 4x4 or 6x6 patch of inputs, instead of nine for each output. */
#ifndef KERNELS_WINOGRAD_H
#define KERNELS_WINOGRAD_H

#include "kernels/backend.h"

enum { WINOGRAD_TAPS = 3 };

/* Transformed values: one plane for each point of a patch, read and written in whole vectors. */
typedef struct {
    float *values;
    size_t step;
} Planes;

typedef struct {
    size_t channels;
    size_t row_step, pixel_step;
} SquareLayout;

typedef struct {
    float *output;
    size_t rows, columns; /* fewer than a whole square at the image's edges */
    const float *bias;    /* padded to whole vectors */
    float low, high;
} OutputSquare;

typedef struct {
    /* `taps` is nine planes of `count` weights each, a multiple of the lanes. */
    void (*transform_weights)(const float *taps, size_t count, Planes to);
    void (*transform_input)(const float *patch, const SquareLayout *layout, Planes to);
    void (*transform_output)(Planes from, const SquareLayout *layout, const OutputSquare *square);
} WinogradTransforms;

typedef struct {
    WinogradTransforms side_2, side_4;
} WinogradKernels;
DECLARE_WIDE_KERNELS(WinogradKernels, winograd_kernels);

#endif
