/* Finds the twins of a float model's activations, by their names, their places and their values.
 *
 * Values are compared a layer at a time, with each twin's imposed on the float graph once it is
 * found. So a layer is recognised even where the quantized model has long lost the signal. */
#ifndef ANALYSIS_MATCH_H
#define ANALYSIS_MATCH_H

#include "analysis/fidelity.h"
#include "analysis/pair.h"
#include "analysis/twin.h"

/* The two models, ready to run an operator at a time. */
typedef struct {
    Pair pair;
    Plan *layered;   /* of the float graph */
    Plan *quantized; /* keeps every tensor */
} Couple;

typedef struct {
    Twin *twins; /* in the float graph's order of execution */
    size_t count;
    size_t *numbers; /* by float tensor: 1 + its place in `twins`, or 0 */
    size_t largest;  /* the most elements in any */
    bool is_rescaled;
} Matching;

/* The baseline gives the samples. Channels that differ by a gain are taken to be rescaled only if
 * later layers are seen to undo it, for otherwise it is a fault; `trust_gains` saves that test. */
bool match_tensors(Arena *arena, const Couple *couple, const Baseline *baseline, bool trust_gains,
                   Pool *pool, Matching *matching) MUST_CHECK;

/* NULL when the tensor has none. */
const Twin *matching_twin(const Matching *matching, const Tensor *original);

/* Resets a runner of the float graph, and copies these inputs to it. */
void feed_copy(const Graph *graph, void *const *inputs, Runner *runner);

#endif
