/* A backward pass as a list of actions on numbered buffers: made by backward.c, run by sweep.c. */
#ifndef ENGINE_BACKWARD_PLAN_H
#define ENGINE_BACKWARD_PLAN_H

#include "engine/backward.h"
#include "ops/step.h"

/* Buffers count from 1, so that zeroed memory names none. */
enum { NO_BUFFER = 0 };

/* One operator's backward work. */
typedef struct {
    const Operator *op;
    Step step;
    void **constants;       /* by input slot: what the step is given for a constant */
    size_t *input_buffers;  /* by slot */
    size_t *output_buffers; /* by slot */
} BackwardStage;

typedef enum {
    ACTION_SEED,    /* target = seed number `source` */
    ACTION_CLEAR,   /* target = 0 */
    ACTION_ADD,     /* target += source */
    ACTION_OBSERVE, /* target is the tensor's finished gradient */
    ACTION_STEP,    /* runs the stage's step */
    ACTION_PERTURB, /* target = the stage's gradient by the tensor, with `source` to work in */
} ActionKind;

typedef struct {
    ActionKind kind;
    const Tensor *tensor;
    size_t target, source;
    BackwardStage *stage;
} Action;

struct Backward {
    Action *actions;
    size_t action_count;
    size_t *buffer_elements;
    size_t buffer_count;
    size_t scratch_size;
    size_t most_operands; /* of any step's call */
};

#endif
