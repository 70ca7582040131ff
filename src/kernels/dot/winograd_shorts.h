/* Winograd's method in integers. A tile of 2x2 or 4x4 outputs of a 3x3 filter takes 16 or 36
 * products, instead of 36 or 144.
 *
 * The weights' transform is scaled to keep it whole, so a tile's result is exactly 4 or 576 times
 * the sum, modulo 2^32. Dividing that out leaves 30 or 26 bits. Both transforms fit shorts: for
 * tiles of 2 with any bytes, and for tiles of 4 with int8. */
#ifndef KERNELS_DOT_WINOGRAD_SHORTS_H
#define KERNELS_DOT_WINOGRAD_SHORTS_H

#include "kernels/backend.h"

enum { WINOGRAD_TAPS = 9, WINOGRAD_METHODS = 2 };

/* A block of outputs, tiled from its top left; the last tiles may overhang. */
typedef struct {
    size_t rows, columns;
    size_t plane_bytes; /* from one plane to the next */
} WinogradBlock;

typedef struct {
    size_t side, planes; /* of a tile, and its products */
    int sum_bits;        /* that survive, with the sign */

    /* From [tap][size bytes of shorts] to [plane][size]. */
    void (*transform_weights)(const uint8_t *taps, size_t size, uint8_t *planes);

    /* From staged shorts to [plane][tile][pixel_bytes], each with room for one more vector. */
    void (*transform_input)(const WinogradBlock *block, const uint8_t *staged, size_t row_bytes,
                            size_t pixel_bytes, uint8_t *planes);

    /* From [plane][tile][vector] to [pixel][vector], adding the bias. */
    void (*transform_output)(const WinogradBlock *block, const uint8_t *planes, size_t vectors,
                             const int32_t *bias, int32_t *sums);
} WinogradMethod;

typedef struct {
    WinogradMethod methods[WINOGRAD_METHODS];
} WinogradShortsKernels;

DECLARE_DOT_KERNELS(WinogradShortsKernels, winograd_shorts_kernels);

#endif
