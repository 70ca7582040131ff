/* Running a graph. A plan holds what all executions share; a runner holds one execution's memory.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "base/pool.h"
#include "ops/step.h"

typedef struct Plan Plan;
typedef struct Runner Runner;

typedef enum {
    PLAN_FUSED,    /* the fastest: only inputs, outputs and `kept` tensors exist after a run */
    PLAN_LAYERED,  /* a step for each operator, and every tensor exists while it is still needed */
    PLAN_KEEP_ALL, /* layered, and every tensor exists after a run */
} PlanMode;

typedef struct {
    PlanMode mode;
    const bool *kept; /* by tensor index, or NULL */
    bool single_rounding;
    Pool *pool;     /* threads that pack the weights, or NULL */
    bool is_called; /* for engine/control.c */
} PlanOptions;

/* The graph must be settled, and must outlive the plan. Any number of runners may share a plan. */
bool plan_create(Arena *arena, const Graph *graph, const PlanOptions *options,
                 Plan **plan) MUST_CHECK;

/* Prepares one operator of a layered plan again, after its constants' values or its tensors' scales
 * were replaced in the graph. No runner may be running. */
bool plan_refresh(Plan *plan, const Operator *op) MUST_CHECK;

/* The bytes that a runner on one thread takes. */
size_t plan_runner_size(const Plan *plan);

/* The pool's threads share each step; with NULL, a run stays on the thread that calls it. */
bool runner_create(Arena *arena, const Plan *plan, Pool *pool, Runner **runner) MUST_CHECK;

/* Where a tensor's values are. Inputs survive a run. */
void *runner_tensor(const Runner *runner, const Tensor *tensor);

/* The same for each input of the graph, in order. */
void *const *runner_inputs(const Runner *runner);

/* Moves a tensor of a layered plan to the caller's memory, which has KERNEL_OVERREAD bytes to
 * spare; NULL moves it back. This is how activations are saved, and how a span starts from them. */
void runner_bind(Runner *runner, const Tensor *tensor, void *memory);

/* Returns variable tensors and resource variables to their first state, as a new runner has them.
 */
void runner_reset(Runner *runner);

bool runner_run(Runner *runner) MUST_CHECK;

/* An operator that has raised the notice in any run so far, the last one to do so; or NULL. */
const Operator *runner_notice(const Runner *runner, Notice notice);

/* A fused plan runs several operators as one stage. */
size_t plan_stage_count(const Plan *plan);

/* In the order of execution. The first is the one that the stage is named for. */
const Operator *const *plan_stage_operators(const Plan *plan, size_t stage, size_t *count);

/* runner_run, adding each stage's time to its element of `seconds`. */
bool runner_profile(Runner *runner, double *seconds) MUST_CHECK;

/* Called after an operator has run, while its inputs and outputs all exist. It may change them. */
typedef struct {
    bool (*after)(void *context, const Operator *op, const Runner *runner);
    void *context;
} Observer;

/* Runs a layered plan's operators from position `first` up to `end`. The observer may be NULL. */
bool runner_run_span(Runner *runner, size_t first, size_t end, const Observer *observer) MUST_CHECK;

#endif
