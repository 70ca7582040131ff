#include "graph/rebuild.h"

bool graph_rebuild(Graph *graph, OperatorVisitor *visit, void *context) {
    Operator **operators = graph->operators;
    size_t count = graph->operator_count;
    graph->operators = NULL;
    graph->operator_count = 0;
    for (size_t i = 0; i < count; i++) {
        operators[i]->position = graph->operator_count;
        TRY(APPEND(graph->model->arena, graph->operators, graph->operator_count, operators[i]));
        TRY(visit(context, graph, operators[i], i));
    }
    return true;
}
