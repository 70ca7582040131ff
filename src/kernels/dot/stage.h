/* Staging copies the patch of an image that a block of outputs reads, with its padding, into the
 * form that kernels/dot/multiply.h takes. */
#ifndef KERNELS_DOT_STAGE_H
#define KERNELS_DOT_STAGE_H

#include "kernels/dot/panel.h"

/* Staged row r is the image's row top + r * row_pitch, or padding if there is none. */
typedef struct {
    const uint8_t *image; /* in row 0, at the first staged column that is no padding */
    int64_t height, top, row_pitch;
    size_t image_row_bytes, image_column_bytes; /* the second includes the columns skipped */
    size_t rows, before, columns, after;        /* columns of padding, of image, and of padding */
    uint8_t *staged;                            /* with room for one more vector */
    size_t staged_row_bytes, staged_column_bytes;
    int32_t padding; /* a group of staged zero points */
    uint8_t flip;    /* XORed with bytes that are not widened with their sign */

    /* Dense: a pixel is copied whole. */
    size_t pixel_bytes;

    /* Depthwise: a group is one channel of several rows, `dilation` apart. */
    int64_t dilation;
    const uint8_t *padding_row; /* zero points, as many as a row of the patch spans */
} Patch;

typedef void StageFunction(const Patch *patch);

typedef struct {
    StageFunction *copy, *widen_int8, *widen_uint8;
    StageFunction *pairs_of_bytes[DEPTHWISE_PANEL_SIZES], *pairs_of_shorts[DEPTHWISE_PANEL_SIZES];
    StageFunction *quads[DEPTHWISE_PANEL_SIZES]; /* NULL without a byte dot product */
} StageKernels;

DECLARE_DOT_KERNELS(StageKernels, stage_kernels);

#endif
