/* A fused activation is a clamp. These are its bounds. */
#ifndef OPS_ACTIVATION_H
#define OPS_ACTIVATION_H

#include "graph/graph.h"

typedef struct {
    float low, high; /* infinite where there is no bound */
} RealBounds;

typedef struct {
    int32_t low, high;
} CodeBounds;

/* Fails on an activation that is no clamp. */
bool activation_real_bounds(Activation activation, RealBounds *bounds) MUST_CHECK;

/* The same as codes of `output`, which has passed require_quantized. */
bool activation_code_bounds(Activation activation, const Tensor *output,
                            CodeBounds *bounds) MUST_CHECK;

/* Real bounds as codes of `output`, rounded as the runtimes do and cut to its type. */
CodeBounds bounds_as_codes(RealBounds bounds, const Tensor *output);

/* Whether the operator is one of the RELU family, and if so its bounds. */
bool operator_clamps(const Operator *op, RealBounds *bounds);

#endif
