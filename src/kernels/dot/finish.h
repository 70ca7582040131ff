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

/* A multiplier for which, with x the sum as a float,
 *   code = clamp(low + floor(x * coarse + (x * fine + rest)))
 * in arithmetic that rounds toward zero. `rest` is `below` for sums under `turn`, else `above`.
 * ops/matrix/integer/scale.c proves it exact. Each field is an array by lane of the panel. */
typedef enum {
    SCALE_COARSE,
    SCALE_FINE,
    SCALE_ABOVE,
    SCALE_BELOW,
    SCALE_TURN,
    SCALE_FIELDS
} ScaleField;

typedef union {
    float real;
    int32_t whole; /* for SCALE_TURN */
} ScaleValue;

/* Pixel p's codes go to output + targets[p]. Arrays by lane are aligned and whole vectors long. */
typedef struct {
    void *sums; /* [pixel][lane], with room for four more vectors; destroyed */
    size_t pixels, vectors, channels;
    const int32_t *mantissas, *exponents;
    const ScaleValue *scales;
    const OutputCodes *codes;
    uint8_t *output;
    const uint32_t *targets;
} Results;

typedef void FinishFunction(const Results *results);

typedef struct {
    /* These make bytes: from `scales` if they take them, and otherwise with double rounding and
     * negative exponents. The first may treat negative results like positive ones. */
    bool takes_scales;
    FinishFunction *one_sided[PANEL_SIZES], *two_sided[PANEL_SIZES];
    /* NULL, or to be called around those: they set and restore the CPU's rounding, slowly. */
    unsigned (*begin)(void);
    void (*end)(unsigned state);

    FinishFunction *general;
    FinishFunction *wide; /* for 64-bit sums */

    /* totals[i] += sums[i] * 2^shift, over whole vectors. */
    void (*add_to_totals)(int64_t *totals, const int32_t *sums, size_t count, int shift);
} FinishKernels;

DECLARE_DOT_KERNELS(FinishKernels, finish_kernels);

#endif
