/* Editing a whole graph in time that grows with its size alone. */
#ifndef GRAPH_REBUILD_H
#define GRAPH_REBUILD_H

#include "graph/graph.h"

/* `op` is the graph's last operator for now, so it costs little to remove it or insert others
 * beside it. It stood at `old_position`. */
typedef bool OperatorVisitor(void *context, Graph *graph, Operator *op, size_t old_position);

/* Empties the graph's order, then puts its operators back and visits them one at a time. After a
 * failure the graph lacks the rest. */
bool graph_rebuild(Graph *graph, OperatorVisitor *visit, void *context) MUST_CHECK;

#endif
