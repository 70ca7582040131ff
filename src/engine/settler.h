/* What settling shares with inlining. Inside the engine only. */
#ifndef ENGINE_SETTLER_H
#define ENGINE_SETTLER_H

#include "engine/settle.h"

typedef enum { GRAPH_UNSEEN, GRAPH_ENTERED, GRAPH_SETTLED } GraphState;

typedef struct {
    SettleOptions options;
    GraphState *states; /* by graph index */
    int depth;          /* of calls */
    size_t inlined;     /* operators and tensors copied so far */
    size_t computed;    /* bytes of constants so far */
    double work;        /* that they took */
    double stored;      /* bytes of the model's own constants */
} Settler;

/* An OperatorVisitor for a Settler. It may remove the operator, or put others in its place. */
bool settle_last(void *settler, Graph *graph, Operator *op, size_t old_position) MUST_CHECK;

/* Whether the values are the same for every input, and for every size of one. */
static inline bool tensor_is_fixed(const Tensor *tensor) {
    return tensor->data && !tensor->producer;
}

/* Checks that a graph can take these arguments; a settled one takes only the shapes that it has. */
bool require_arguments(const Settler *settler, const Graph *callee,
                       TensorList arguments) MUST_CHECK;

/* Checks that each result has its counterpart's type. */
bool require_like(const Graph *callee, TensorList results, TensorList counterparts) MUST_CHECK;

/* Reads the constant that a loop or a branch turns on. */
bool read_condition(const Tensor *condition, bool *holds) MUST_CHECK;

/* Gives a loop's body shapes that stay the same, where TensorFlow's lists alone change them. */
bool write_lists_in_place(Graph *body) MUST_CHECK;

/* Counts an operator or tensor that is added against the limit for them all. */
bool count_copy(Settler *settler) MUST_CHECK;

/* Appends a copy of `like`, and settles it. */
bool add_settled(Settler *settler, Graph *graph, const Operator *like) MUST_CHECK;

/* Makes a removed operator's own outputs hold the results. Tensors from `first_new` on are new. */
bool deliver(Settler *settler, Graph *graph, TensorList results, TensorList outputs,
             size_t first_new) MUST_CHECK;

/* These replace the graph's last operator if they can. */
bool inline_call(Settler *settler, Graph *graph, Operator *call, const Graph *callee,
                 TensorList arguments) MUST_CHECK;
bool expand_stablehlo(Settler *settler, Graph *graph, Operator *op) MUST_CHECK;
bool unroll_loop(Settler *settler, Graph *graph, Operator *loop, bool *unrolled) MUST_CHECK;

#endif
