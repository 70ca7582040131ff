/* Rewrites that leave the float result as it is, but remove a rounding or a shared scale. */
#ifndef QUANTIZE_REWRITE_REWRITE_H
#define QUANTIZE_REWRITE_REWRITE_H

#include "quantize/recipe.h"

/* Leaves alone the operators and tensors that the recipe names. Prunes the graph. */
bool rewrite_graph(const TareRecipe *recipe, Graph *graph) MUST_CHECK;

/* Folds a MUL, ADD or SUB by a constant into the layers before or after it, where it can. */
bool fold_constant(const TareRecipe *recipe, Graph *graph, Operator *op) MUST_CHECK;

/* Whether nothing in the recipe names the operator or its output. */
bool may_rewrite(const TareRecipe *recipe, const Graph *graph, const Operator *op);

/* The operator that makes a tensor which only one operator reads, if it may be rewritten. */
Operator *private_producer(const TareRecipe *recipe, const Graph *graph, const Tensor *tensor);

/* Removes `op`, and lets `producer` make its output. */
void absorb_operator(Graph *graph, Operator *producer, Operator *op);

#endif
