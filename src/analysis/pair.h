/* A quantized model beside its float original: which inputs and judged values correspond. */
#ifndef ANALYSIS_PAIR_H
#define ANALYSIS_PAIR_H

#include "analysis/outputs.h"
#include "engine/engine.h"

typedef struct {
    const Graph *reference;
    const Outputs *outputs; /* of the reference */
    Graph *quantized;       /* a settled copy, with the same tensor indices as the model's graph */
    size_t *inputs;         /* by the quantized graph's input: the reference's */
    const Tensor **judged;  /* by outputs->judged: a whole's twin, or else that of each part */
    bool *kept;             /* the twins by tensor index, for PlanOptions */
    const Backend *backend;
} Pair;

/* The reference is settled, and its inputs' shapes are given to the copy. Inputs and outputs are
 * paired by name, or else by size and order; a joined output may have been split into its parts. */
bool pair_create(Arena *arena, const Graph *reference, const Outputs *outputs,
                 const Graph *quantized, Pair *pair) MUST_CHECK;

/* Resets a runner of the quantized graph, and gives it the reference's inputs in its own types.
 * They may be read KERNEL_OVERREAD bytes past their ends. */
void pair_feed(const Pair *pair, void *const *reference_inputs, Runner *runner);

/* A real tensor of the quantized graph, dequantized. */
bool pair_reals(const Pair *pair, const Runner *runner, const Tensor *tensor,
                float *reals) MUST_CHECK;

/* Room for one sample of each of outputs->tensors. */
bool judged_allocate(Arena *arena, const Outputs *outputs, float ***values) MUST_CHECK;

/* Fill it from a runner of the reference, or of the quantized graph. `wanted` gives the constant
 * parts of a split output. */
bool judged_read(const Outputs *outputs, const Runner *runner, float *const *values) MUST_CHECK;
bool pair_read(const Pair *pair, const Runner *runner, float *const *wanted,
               float *const *values) MUST_CHECK;

#endif
