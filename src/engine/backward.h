/* Gradients through a float graph. A backward plan holds what all threads share; a sweep holds one
 * thread's memory. */
#ifndef ENGINE_BACKWARD_H
#define ENGINE_BACKWARD_H

#include "engine/engine.h"

typedef struct Backward Backward;
typedef struct Sweep Sweep;

/* The graph must be settled, and must outlive the result. Gradients start at the `seeds`, of which
 * all but float32 activations are passed over. The pool packs the weights, and may be NULL. */
bool backward_create(Arena *arena, const Graph *graph, TensorList seeds, Pool *pool,
                     Backward **backward) MUST_CHECK;

bool sweep_create(Arena *arena, const Backward *backward, Sweep **sweep) MUST_CHECK;

/* Both arrays of either call may be read KERNEL_OVERREAD bytes past their ends. */
typedef struct {
    /* Overwrites `gradient` with the derivative of the loss by seeds.items[index]. */
    void (*seed)(void *context, size_t index, const float *values, float *gradient);

    /* Called once for each float32 activation that a seed depends on, consumers before producers.
     * The gradient's memory is reused after the call. */
    bool (*finished)(void *context, const Tensor *tensor, const float *values,
                     const float *gradient);
    void *context;
} GradientObserver;

/* The runner has a PLAN_KEEP_ALL plan of the same graph, and has just run a sample from its first
 * state. Its activations survive, so one sample can be swept many times.
 *
 * Behind an operator that has no gradient step, gradients are measured by engine/perturb.h. */
bool sweep_run(Sweep *sweep, Runner *runner, const GradientObserver *observer) MUST_CHECK;

#endif
