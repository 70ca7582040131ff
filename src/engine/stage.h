/* A prepared step together with the operands that it runs on. Inside the engine only. */
#ifndef ENGINE_STAGE_H
#define ENGINE_STAGE_H

#include "ops/step.h"

typedef struct {
    const Operator *op;
    Arena *arena; /* the step's own, so that it can be prepared again */
    Step step;
    void **constants; /* by input slot: what the step reads for a constant; else NULL */
                      /* The operator's own, unless others were fused into it. */
    TensorList inputs, outputs;
    const Border *border; /* on offer to the step; or NULL */
    size_t first_operand; /* its place among the operands of all stages */
    size_t most_shares;   /* for threads; 0 if there is nothing to run */
    Followers followers;
    const Operator **operators; /* `op`, then those fused into it */
    size_t operator_count;
} Stage;

/* Prepares stage->op in stage->arena, which it empties first. */
bool stage_prepare(Stage *stage, const Backend *backend, bool single_rounding) MUST_CHECK;

#endif
