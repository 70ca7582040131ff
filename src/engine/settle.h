/* Settling makes a graph ready to plan: every shape known, and every constant computed. */
#ifndef ENGINE_SETTLE_H
#define ENGINE_SETTLE_H

#include "graph/graph.h"

/* Infers shapes from those of the inputs, in the graph and in those that it calls, and turns the
 * outputs of operators with constant inputs into constants: float16 and sparse weights, and shape
 * arithmetic. Composites, branches on a constant and loops with a fixed count are replaced by the
 * operators that they would run. Tensors keep their indices, and new ones follow them. One error
 * lists every operator that tare cannot run. After a failure the model is of no use. */
bool graph_settle(Graph *graph) MUST_CHECK;

typedef struct {
    /* Leaves every WHILE and IF in place, so that no tensor is added. */
    bool keeps_calls;
    /* A loop of more operators than this stays a loop; 0 stands for the engine's own limit. */
    size_t most_unrolled;
    /* Leaves the operators that compute from a dynamic dimension in place. Their outputs have both
     * a producer and data, which holds for the present shapes alone. */
    bool keeps_dynamic;
} SettleOptions;

bool graph_settle_with(Graph *graph, const SettleOptions *options) MUST_CHECK;

/* Gives data from the arena to the outputs of an operator whose inputs all have data. */
bool operator_evaluate(Arena *arena, const Operator *op) MUST_CHECK;

#endif
