/* The integer softmaxes and L2_NORMALIZATION. */
#ifndef KERNELS_WIDE_NORMALIZE_CODES_H
#define KERNELS_WIDE_NORMALIZE_CODES_H

#include "kernels/wide/codes.h"

enum {
    DISTANCE_BITS = 5, /* the integer bits of a scaled distance below a row's highest value */
    DISTANCES = 256,
    MOST_ROWS_AT_ONCE = 16, /* each takes a lane for its reciprocal or logarithm */
};

typedef struct {
    size_t depth;    /* not 0 */
    CodeInput input; /* its multiplier scales a distance */
    CodeOutput output;
    TareMultiplier undo; /* the inverse of the input's multiplier */

    /* For bytes, by distance: -x in Q5 and e^-x in Q0. Past the radius they count for nothing. */
    int32_t radius, scaled[DISTANCES], weights[DISTANCES];

    int16_t exp_curve[CURVE_POINTS], reciprocal_curve[CURVE_POINTS]; /* for int16 */
} CodeRows;

/* Scratch holds 32 bits for each element of up to MOST_ROWS_AT_ONCE rows, and is padded like a
 * buffer. True if a softmax's sum is past the reference kernels' limit. */
typedef bool CodeRowsKernel(const CodeRows *rows, size_t count, const void *input, void *output,
                            void *scratch);

typedef struct {
    void (*tabulate_distances)(CodeRows *rows);
    CodeRowsKernel *softmax_bytes, *softmax_shorts, *log_softmax, *l2;
} CodeRowKernels;

DECLARE_WIDE_KERNELS(CodeRowKernels, code_row_kernels);

#endif
