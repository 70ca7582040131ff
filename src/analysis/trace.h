/* Sums up each layer's error over the samples, from what tracers read. */
#ifndef ANALYSIS_TRACE_H
#define ANALYSIS_TRACE_H

#include "analysis/comparison.h"
#include "analysis/match.h"
#include "base/numbers.h"
#include "engine/backward.h"

/* What all threads share. */
typedef struct {
    const Couple *couple;
    const Matching *matching;
    const Backward *backward;
    const Score *scores; /* for score_seed() */
    struct LayerTotals *totals;
    LayerError *layers; /* by twin; filled in by trace_finish */
    double effect;      /* of all layers together; likewise */
    size_t visits;
} Trace;

/* One twin in one sample. */
typedef struct {
    float *gradient; /* zeros where the backward pass does not reach */
    float least_gradient;
    ErrorSums sums;
    size_t period;
    float *lows, *highs, *noises; /* by place in the period */
    uint32_t histogram[HISTOGRAM_BINS];
    uint64_t *levels; /* a bit for each code, over all of the tracer's samples */
} Reading;

static inline size_t bin_of(const LayerError *layer, float per_bin, float value) {
    float bin = (value - layer->histogram_low) * per_bin;
    return bin > 0 ? (size_t)MIN(bin, HISTOGRAM_BINS - 1) : 0;
}

static inline float bins_per_unit(const LayerError *layer) {
    return HISTOGRAM_BINS / (layer->histogram_high - layer->histogram_low);
}

/* The layers go in `result`, and the rest in `arena`. Set the first four members before. */
bool trace_begin(Arena *arena, Arena *result, Trace *trace) MUST_CHECK;

/* Adds one sample's readings, which go by twin. One thread at a time. */
void trace_gather(Trace *trace, const Reading *readings, size_t sample);

void trace_finish(Trace *trace);

#endif
