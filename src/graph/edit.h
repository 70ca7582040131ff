/* Building and editing graphs. These keep indices, positions, producers and consumers true. */
#ifndef GRAPH_EDIT_H
#define GRAPH_EDIT_H

#include "graph/graph.h"

/* A list for the length of the enclosing block: TENSORS(left, right). */
#define TENSORS(...)                                                                               \
    ((TensorList){(Tensor *[]){__VA_ARGS__}, sizeof((Tensor *[]){__VA_ARGS__}) / sizeof(Tensor *)})

bool model_add_graph(Model *model, const char *name, Graph **graph) MUST_CHECK;

/* Adds a copy of `like`, which may belong to another graph, with no producer or consumers. */
bool graph_add_tensor(Graph *graph, const Tensor *like, Tensor **tensor) MUST_CHECK;

/* A new activation with the type, shape and scale of `like`, and the name "LIKE/SUFFIX". */
bool graph_derive_tensor(Graph *graph, const Tensor *like, const char *suffix,
                         Tensor **tensor) MUST_CHECK;

/* A constant named "OWNER/SUFFIX" that holds a copy of `values`. */
bool graph_add_constant(Graph *graph, const Tensor *owner, const char *suffix, TareType type,
                        Shape shape, const void *values, Tensor **tensor) MUST_CHECK;

/* Inserts a copy of `like` before `position`. Its tensors are this graph's, and it becomes the
 * producer of its outputs. `inserted` may be NULL. */
bool graph_insert_operator(Graph *graph, size_t position, const Operator *like,
                           Operator **inserted) MUST_CHECK;

/* Its outputs stay, without a producer. */
void graph_remove_operator(Graph *graph, Operator *op);

/* `tensor` may be NULL, and `slot` may lie past the last input. */
bool graph_set_operator_input(Graph *graph, Operator *op, size_t slot, Tensor *tensor) MUST_CHECK;
void operator_set_output(Operator *op, size_t slot, Tensor *tensor);

/* Makes every operator that reads `old` read `replacement`. */
bool graph_redirect_consumers(Graph *graph, Tensor *old, Tensor *replacement) MUST_CHECK;

/* Puts `replacement` where `old` stands among the graph's and its signatures' outputs. */
void graph_replace_output(Graph *graph, const Tensor *old, Tensor *replacement);

/* Drops operators that reach no output and have no other effect, then unused tensors. The rest
 * keep their order, but not their indices and positions. */
bool graph_prune(Graph *graph) MUST_CHECK;

#endif
