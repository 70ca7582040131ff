/* Summaries of activations, taken while they are in cache. NaN is passed over unless stated.
 *
 * A per-channel array has channel_stride(channels) entries, and those past the last channel hold
 * anything. */
#ifndef KERNELS_WIDE_STATISTICS_H
#define KERNELS_WIDE_STATISTICS_H

#include "base/numbers.h"
#include "kernels/backend.h"
#include "tare/affine.h"

/* How many of a channel's largest per-sample peaks are remembered. */
enum { TAIL_DEPTH = 8 };

static inline size_t channel_stride(size_t channels) {
    return round_up(channels, 16);
}

/* Sums over a tensor's positions, one array after another. */
enum {
    SUM_GRADIENT2,
    SUM_LIVE_GRADIENT2,
    SUM_VALUE,
    SUM_VALUE2,
    SUM_HIGH_EFFECT,
    SUM_LOW_EFFECT,
    SUM_KINDS
};

typedef struct {
    /* Widens [*low, *high] to hold the values. Reads nothing past them. */
    void (*widen_range)(const float *values, size_t count, float *low, float *high);

    /* The largest magnitude; NaN if any value is. */
    float (*peak)(const float *values, size_t count);

    float (*sum_squares)(const float *values, size_t count);

    /* Ranks each channel's highest value into `highs`, and its negated lowest into `lows`. Both
     * are TAIL_DEPTH per-channel arrays, largest first. `scratch` is two more, and is left with
     * the highest and the lowest values. */
    void (*rank_extremes)(const float *values, size_t rows, size_t channels, float *highs,
                          float *lows, float *scratch);

    /* Adds to SUM_KINDS per-channel arrays. A gradient is live where its value is not 0. An effect
     * is the gradient times what lies past a bound; `bounds` has the high ones, then the low ones.
     */
    void (*add_gradient_sums)(const float *values, const float *gradient, size_t rows,
                              size_t channels, const float *bounds, float *sums);

    /* Add each channel's values, or its codes less the zero point, to `sums`. */
    void (*add_channels)(const float *values, size_t rows, size_t channels, float *sums);
    void (*add_channel_codes)(const void *codes, TareCodes type, int32_t zero_point, size_t rows,
                              size_t channels, float *sums);
} StatisticsKernels;

DECLARE_WIDE_KERNELS(StatisticsKernels, statistics_kernels);

#endif
