/* A plain float matrix product, on the calling thread. The same operands give the same bits.
 * Denormal numbers count as zero. */
#ifndef KERNELS_PRODUCT_H
#define KERNELS_PRODUCT_H

#include "kernels/backend.h"

/* Rows of floats, `stride` apart. No padding or alignment is needed. */
typedef struct {
    const float *values;
    size_t stride;
    bool transposed; /* the product takes the transpose of what is stored */
} Factor;

/* output = scale * left * right, where left is [rows, depth] and right is [depth, columns] after
 * any transposition. Any size may be 0. The output must not overlap a factor's elements. */
typedef struct {
    size_t rows, columns, depth;
    Factor left, right;
    float scale;
    float *output;
    size_t output_stride;
    bool accumulates;    /* += rather than = */
    bool lower_triangle; /* elements above the diagonal are not needed, and may get anything */
} MatrixProduct;

/* Enough for any product. */
enum { PRODUCT_SCRATCH_SIZE = 640 << 10 };

/* `memory` is scratch of that size, aligned as an arena's memory is. */
void matrix_product(const Backend *backend, const MatrixProduct *product, void *memory);

#endif
