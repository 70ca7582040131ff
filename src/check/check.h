/* Checks a model against a target's profile, without samples. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "check/target.h"

/* What will happen, worst first. All but the last are errors. */
typedef enum { EFFECT_REFUSED, EFFECT_WRONG, EFFECT_LEAVES_ACCELERATOR, EFFECT_WARNING } Effect;

typedef struct {
    const char *rule; /* a stable name */
    Effect effect;
    const Graph *graph;
    const Operator *op; /* either of these may be NULL */
    const Tensor *tensor;
    const char *message; /* with the values */
    const char *remedy;
} Finding;

typedef struct {
    Finding *items; /* worst first, then in the order of the graph */
    size_t count;
    size_t error_count;
} Findings;

/* Fails only for want of memory. The findings point into the model. */
bool check_model(Arena *arena, const Model *model, const Target *target,
                 Findings *findings) MUST_CHECK;

#endif
