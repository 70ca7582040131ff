/* Compares a quantized model with its float original: how much accuracy went, where, and why. */
#ifndef ANALYSIS_COMPARE_H
#define ANALYSIS_COMPARE_H

#include "analysis/comparison.h"
#include "data/feed.h"

typedef struct {
    const Graph *reference; /* settled */
    const Graph *quantized; /* need not be settled, and is left as it is */
    const Feed *feed;       /* of the reference */

    /* The most samples to follow through the layers, evenly spread; the outputs are judged on all.
     * One takes about five times as long as the float model does. */
    size_t most_traced;

    bool single_rounding;

} CompareSetup;

/* Memory does not grow with the number of samples. Those with NaN are skipped, with a warning. */
bool compare_models(Arena *arena, const CompareSetup *setup, const Job *job,
                    Comparison *comparison) MUST_CHECK;

#endif
