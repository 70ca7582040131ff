/* A step is an operator made ready to run: shapes resolved, weights packed, kernel chosen. */
#ifndef OPS_STEP_H
#define OPS_STEP_H

#include "graph/graph.h"
#include "kernels/backend.h"

/* Something that tare computed, but that the user should hear of. */
typedef enum {
    NOTICE_SOFTMAX_SUM = 1 << 0, /* a sum of 512 or more, at which TFLite Micro stops */
} Notice;

/* One thread's share of one execution. Every buffer may be read KERNEL_OVERREAD bytes past its
 * end, and no output overlaps an input. */
typedef struct {
    void *const *inputs; /* by slot; only a variable tensor may be written */
    void *const *outputs;
    void *scratch; /* this thread's alone; aligned, and holding anything */
    size_t first_part, end_part;
    unsigned *notices; /* this thread's alone, or NULL */
} Call;

static inline void call_notice(const Call *call, Notice notice) {
    if (call->notices) *call->notices |= notice;
}

/* Allocates nothing. Fails only on what values alone reveal, such as an index out of range. */
typedef bool StepFunction(const void *parameters, const Call *call);

typedef struct {
    StepFunction *run;
    const void *parameters; /* shared by all threads, so never written once prepared */
    size_t parts;           /* pieces that threads may run apart; how they are dealt out must not
                               change the result. Starts as 1 */
    size_t scratch_size;
    bool
        packs_constants; /* `run` reads no constant through its call, so they need no padded copy */
    bool is_view;        /* the output is input 0's bytes, so the engine may skip the step */
} Step;

typedef struct {
    Arena *arena; /* lives as long as the step */
    const Backend *backend;
    bool single_rounding;
} Preparation;

#endif
