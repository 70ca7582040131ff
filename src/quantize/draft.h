/* A float graph, and the choices by which it will be lowered to integers. */
#ifndef QUANTIZE_DRAFT_H
#define QUANTIZE_DRAFT_H

#include "graph/graph.h"
#include "quantize/range.h"

#define NO_ORIGIN SIZE_MAX

typedef struct {
    /* What the producer computes in: int8, int16, float32, or float32 with float16 weights. For an
     * input of the graph, the type that it arrives in. */
    TareType precision;
    Range range;
    bool is_exact;  /* every value lies on a step of the range */
    bool is_pinned; /* no pass may change the range, or what the values mean */
    bool is_judged; /* the proof reads it, so no pass may change what the values mean */

    /* Channel c holds gains[c] * (x - centres[c]), where x is the value of the subject's tensor
     * `origin`, if it has one. NULL stands for ones and for zeros. */
    size_t origin;
    const float *gains, *centres;
    bool is_adapter; /* made by a MUL that is there only to give it gains of its own */
} Choice;

typedef struct {
    Graph *graph;
    Choice *choices; /* by tensor; adding a tensor moves them */
    size_t choice_count;
} Draft;

/* A copy that can be changed alone. */
bool draft_clone(Arena *arena, const Draft *source, Draft *clone) MUST_CHECK;

/* Gives blank choices to the tensors that have none yet. */
bool draft_cover_tensors(Draft *draft) MUST_CHECK;

/* graph_derive_tensor, with a copy of the choice. */
bool draft_derive_tensor(Draft *draft, const Tensor *like, const char *suffix,
                         Tensor **tensor) MUST_CHECK;

/* Float32 for an operator without outputs. */
TareType draft_precision(const Draft *draft, const Operator *op);
void draft_set_precision(Draft *draft, const Operator *op, TareType precision);

#endif
