/* Chooses gains and ranges together, for the least modelled error at the outputs. */
#ifndef QUANTIZE_EQUALIZE_OPTIMIZE_H
#define QUANTIZE_EQUALIZE_OPTIMIZE_H

#include "quantize/equalize/channels.h"
#include "quantize/equalize/costs.h"

typedef struct {
    const Draft *draft; /* with its centres, and the ranges of its pinned tensors */
    const TensorCosts *costs;
    Partition scale_classes;
    Pool *pool;
} Tradeoff;

typedef struct {
    ChannelClasses classes;
    float *gains;   /* by channel class */
    Range *ranges;  /* by scale class; empty for one that the costs say nothing of */
    double *losses; /* by tensor */
    double total_loss;
} Optimum;

/* Fills in all but the classes, which the caller has found. */
bool optimize(Arena *arena, const Tradeoff *tradeoff, Optimum *optimum) MUST_CHECK;

#endif
