/* Folds a tensor along any of its axes. */
#ifndef OPS_MATH_REDUCTION_H
#define OPS_MATH_REDUCTION_H

#include "kernels/wide/fold.h"
#include "ops/math/map.h"

/* A bit for each axis. */
typedef unsigned AxisSet;
#define ALL_AXES (~0U)

typedef struct {
    Shape shape;
    AxisSet axes;
    Folder folder;
    size_t input_size, result_size; /* of an element */
    Map finish; /* its kernel, settings and element size turn results into outputs; or no kernel */
} Reduction;

/* Of float32, codes or bool. Results are float32 or int32, and are not yet finished. */
Reduction reduction_of(const Shape *shape, AxisSet axes, Fold fold, TareType type,
                       const Preparation *preparation);

/* How many inputs each output has. */
size_t reduction_terms(const Reduction *reduction);

/* The step folds its call's first input into its first output. */
bool reduction_prepare(const Reduction *reduction, Arena *arena, Step *step) MUST_CHECK;

/* The backward step of an operator whose inputs broadcast. For each slot that takes a gradient, its
 * map gives that gradient in the output's shape, and the step sums it where the input repeats. */
bool prepare_broadcast_gradients(const Operator *op, const Preparation *preparation,
                                 const Map *maps, Step *step) MUST_CHECK;

#endif
