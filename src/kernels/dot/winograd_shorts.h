/* Winograd's F(2x2, 3x3) in integers: 16 products for a tile of four outputs, instead of 36.
 *
 * The weights' transform is doubled on each axis to keep it whole, so the result is exactly four
 * times the sum. Both transforms of 8-bit operands fit shorts. */
#ifndef KERNELS_DOT_WINOGRAD_SHORTS_H
#define KERNELS_DOT_WINOGRAD_SHORTS_H

#include "kernels/backend.h"

enum { WINOGRAD_TAPS = 9, WINOGRAD_PLANES = 16 };

/* A block of outputs, tiled from its top left; the last tiles may overhang. */
typedef struct {
    size_t rows, columns;
    size_t plane_bytes; /* from one of the 16 planes to the next */
} WinogradBlock;

typedef struct {
    /* From [tap][size bytes of shorts] to [plane][size]. */
    void (*transform_weights)(const uint8_t *taps, size_t size, uint8_t *planes);

    /* From staged shorts to [plane][tile][pixel_bytes], each with room for one more vector. */
    void (*transform_input)(const WinogradBlock *block, const uint8_t *staged, size_t row_bytes,
                            size_t pixel_bytes, uint8_t *planes);

    /* From [plane][tile][vector] to [pixel][vector], adding the bias. */
    void (*transform_output)(const WinogradBlock *block, const uint8_t *planes, size_t vectors,
                             const int32_t *bias, int32_t *sums);
} WinogradShortsKernels;

DECLARE_DOT_KERNELS(WinogradShortsKernels, winograd_shorts_kernels);

#endif
