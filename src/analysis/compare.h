/* Compares a quantized model with its float original: how much accuracy went, where, and why. */
#ifndef ANALYSIS_COMPARE_H
#define ANALYSIS_COMPARE_H

#include "analysis/comparison.h"
#include "data/feed.h"

typedef struct {
    const Graph *reference; /* settled */
    const Graph *quantized; /* need not be settled, and is left as it is */
    const Feed *feed;       /* of the reference */
    const size_t *samples;  /* NULL for the first `count` */
    size_t count;

    /* The most samples to follow through the layers, evenly spread; the outputs are judged on all.
     * One takes about five times as long as the float model does. */
    size_t most_traced;

    bool single_rounding;

    /* For tare's own files, when only the ranking is wanted: takes rescaled channels on trust,
     * makes one projection of each sample however few they are, and leaves out weights and labels.
     */
    bool only_ranks;
} CompareSetup;

/* Memory does not grow with the number of samples. Those with NaN are skipped, with a warning. */
bool compare_models(Arena *arena, const CompareSetup *setup, const Job *job,
                    Comparison *comparison) MUST_CHECK;

#endif
