/* Turning a panel's sums into codes, where they were left in memory. */
#ifndef KERNELS_DOT_FINISH_H
#define KERNELS_DOT_FINISH_H

#include "kernels/dot/panel.h"

typedef struct {
    /* These three describe every kernel that goes on to bytes. */
    bool takes_scales;
    /* Lane 4q + i of vector v is channel 16q + 4v + i in a panel of four, as packing leaves it. */
    bool shuffles_lanes;
    /* NULL, or to be called around them: they set and restore the CPU's rounding, slowly. */
    unsigned (*begin)(void);
    void (*end)(unsigned state);

    ProductFunction *bytes[PANEL_SIZES][ENDING_COUNT]; /* NULL for END_AT_SUMS */
    ProductFunction *general;

    /* For sums of 64 bits, which are the bias, the product's sums, and `totals` unless it is NULL.
     * Totals take twice the room of sums, in an order of their own. */
    void (*wide)(const Product *product, const int64_t *bias, const void *totals);
    /* Adds sums * 2^shift to them, over whole vectors. */
    void (*add_to_totals)(void *totals, const int32_t *sums, size_t count, int shift);
} FinishKernels;

DECLARE_DOT_KERNELS(FinishKernels, finish_kernels);

#endif
