/* Turning a panel's sums into codes. */
#ifndef KERNELS_DOT_FINISH_H
#define KERNELS_DOT_FINISH_H

#include "kernels/dot/multiply.h"
#include "tare/affine.h"

typedef struct {
    TareCodes type;
    int32_t zero_point, low, high;
    bool single_rounding;
} OutputCodes;

/* Pixel p's codes go to output + targets[p]. Arrays by lane are aligned and whole vectors long. */
typedef struct {
    void *sums; /* [pixel][lane], with room for four more vectors; destroyed */
    size_t pixels, vectors, channels;
    const int32_t *mantissas, *exponents;
    const OutputCodes *codes;
    uint8_t *output;
    const uint32_t *targets;
} Results;

typedef void FinishFunction(const Results *results);

typedef struct {
    /* For bytes, double rounding and negative exponents; rectified if `low` is the zero point. */
    FinishFunction *rectified[PANEL_SIZES], *two_sided[PANEL_SIZES];
    FinishFunction *general;
    FinishFunction *wide; /* for 64-bit sums */

    /* totals[i] += sums[i] * 2^shift, over whole vectors. */
    void (*add_to_totals)(int64_t *totals, const int32_t *sums, size_t count, int shift);
} FinishKernels;

DECLARE_DOT_KERNELS(FinishKernels, finish_kernels);

#endif
