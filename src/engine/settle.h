/* Settling makes a graph ready to plan: every shape known, and every constant computed. */
#ifndef ENGINE_SETTLE_H
#define ENGINE_SETTLE_H

#include "graph/graph.h"

/* Infers shapes from those of the inputs, in the graph and in those that it calls, and turns the
 * outputs of operators with constant inputs into constants: float16 and sparse weights, and shape
 * arithmetic. Such operators are removed, but tensors keep their indices. One error lists every
 * operator that tare cannot run. */
bool graph_settle(Graph *graph) MUST_CHECK;

#endif
