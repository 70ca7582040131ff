/* Ranges that cut the tails of one tensor's histogram. */
#ifndef QUANTIZE_CALIBRATE_HISTOGRAM_H
#define QUANTIZE_CALIBRATE_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

#include "quantize/range.h"

enum { HISTOGRAM_BINS = 2048 };

typedef struct {
    Range range;    /* finite; values outside it count in the end bins */
    uint64_t zeros; /* apart from the bins, because 0 is exact in any range */
    uint64_t bins[HISTOGRAM_BINS];
} ValueHistogram;

void histogram_add(ValueHistogram *histogram, const float *values, size_t count);

/* Leaves out (100 - percentile) percent of the values at each end. */
Range range_by_percentile(const ValueHistogram *histogram, double percentile);

/* The least squared error from clipping and from rounding to `steps` steps. */
Range range_by_squared_error(const ValueHistogram *histogram, int steps);

/* The least Kullback-Leibler divergence between the clipped and the rounded distribution. */
Range range_by_entropy(const ValueHistogram *histogram, int steps);

#endif
