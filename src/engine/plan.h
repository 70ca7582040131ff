/* What a plan holds. Inside the engine only. */
#ifndef ENGINE_PLAN_H
#define ENGINE_PLAN_H

#include "engine/control.h"
#include "engine/stage.h"

#define NO_OFFSET SIZE_MAX

struct Plan {
    const Graph *graph;
    PlanOptions options;
    const Backend *backend;
    const ControlPlan *control;
    Stage *stages;
    size_t stage_count;
    size_t *offsets; /* by tensor index, into a runner's memory; NO_OFFSET for constants */
    size_t memory_size;
    size_t scratch_size;  /* for each thread */
    size_t operand_count; /* of all stages */
};

/* Before the stages of a fused plan are prepared: offers each PAD to the convolution after it. */
bool plan_offer_borders(Arena *arena, Plan *plan) MUST_CHECK;

/* After that: merges stages, and leaves out those that nothing needs any more. */
bool plan_fuse(Arena *arena, Plan *plan) MUST_CHECK;

/* Finds each step's twin, if it has packed weights. */
bool plan_share_weights(Plan *plan) MUST_CHECK;

/* Sets the offsets and memory size, so that tensors which never exist together share memory. */
bool plan_memory(Arena *arena, Plan *plan) MUST_CHECK;

/* Whether the stage's output is its input's memory, so that there is nothing to run. */
bool stage_is_skipped(const Plan *plan, const Stage *stage);

#endif
