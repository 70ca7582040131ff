/* Scores quantized models against one float model, on a bounded number of samples. */
#ifndef ANALYSIS_FIDELITY_H
#define ANALYSIS_FIDELITY_H

#include "analysis/score.h"
#include "data/feed.h"
#include "engine/engine.h"

/* The float model's inputs and judged values for each sample, so that it runs only once. */
typedef struct {
    const Graph *graph;
    const Outputs *outputs;
    size_t count;
    void ***inputs;  /* by sample, then by input */
    float ***wanted; /* by sample, then by outputs->tensors */
} Baseline;

/* The graph is settled, and `outputs` and the feed are its own. `plan` may be NULL; to save packing
 * the weights again, give any plan of the graph that keeps outputs->kept. */
bool baseline_record(Arena *arena, const Graph *graph, const Outputs *outputs, const Plan *plan,
                     const Feed *feed, const size_t *samples, size_t count, const Job *job,
                     Baseline *baseline) MUST_CHECK;

/* The same in steps, for a caller that runs the float model anyway. Any thread may keep any slot
 * below `count`, from a runner that has just run a sample. */
bool baseline_create(Arena *arena, const Graph *graph, const Outputs *outputs, size_t count,
                     Baseline *baseline) MUST_CHECK;
bool baseline_keep(const Baseline *baseline, size_t slot, const Runner *runner) MUST_CHECK;

/* Each of these gives a score for each of outputs->judged. The first has only kinds and signals,
 * which is what score_seed() needs. */
bool baseline_describe(const Baseline *baseline, Score *scores) MUST_CHECK;

/* The model need not be settled, is left as it is, and may have inputs and outputs of any type. */
bool fidelity_measure(const Baseline *baseline, const Model *quantized, const Job *job,
                      Score *scores) MUST_CHECK;

#endif
