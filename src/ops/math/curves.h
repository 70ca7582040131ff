/* Quantized functions that the runtimes tabulate from float arithmetic. Each step here is rounded
 * to float32 as theirs is, so the tables agree wherever the C libraries do. */
#ifndef OPS_MATH_CURVES_H
#define OPS_MATH_CURVES_H

#include "kernels/wide/codes.h"
#include "ops/math/tables.h"

typedef struct {
    float (*function)(float);
    TareAffine input, output;
    const float *outside; /* if not NULL, the value for inputs of 0 or less */
} Curve;

CodeTable curve_as_table(const Curve *curve);

void curve_as_points(const Curve *curve, int16_t points[CURVE_POINTS]);

#endif
