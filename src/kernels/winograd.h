/* Winograd's transforms for square filters. A square of outputs then takes one product for each
 * point of its patch of inputs, instead of one for each tap of each output. */
#ifndef KERNELS_WINOGRAD_H
#define KERNELS_WINOGRAD_H

#include "kernels/backend.h"

enum { WINOGRAD_FORMS = 3, MAX_WINOGRAD_TAPS = 5 };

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
    size_t side, taps; /* of a square and of the filter; a patch's side is side + taps - 1 */

    /* `taps` is a plane for each tap, of `count` weights each, a multiple of the lanes. */
    void (*transform_weights)(const float *taps, size_t count, Planes to);
    void (*transform_input)(const float *patch, const SquareLayout *layout, Planes to);
    void (*transform_output)(Planes from, const SquareLayout *layout, const OutputSquare *square);
} WinogradForm;

typedef struct {
    WinogradForm forms[WINOGRAD_FORMS];
} WinogradKernels;
DECLARE_WIDE_KERNELS(WinogradKernels, winograd_kernels);

#endif
