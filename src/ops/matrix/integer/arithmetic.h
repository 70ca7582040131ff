/* The part of a convolution's task that its operands' types and scales decide. */
#ifndef OPS_MATRIX_INTEGER_ARITHMETIC_H
#define OPS_MATRIX_INTEGER_ARITHMETIC_H

#include "ops/matrix/integer/convolution.h"
#include "ops/matrix/layer.h"

/* Both check what the runtimes check, and set all of the task but its geometry and strides. The
 * multipliers are in `arena`. */
bool arithmetic_of_layer(Arena *arena, const Operator *op, const Layer *layer, bool single_rounding,
                         ConvolutionTask *task) MUST_CHECK;
bool arithmetic_of_batch_product(Arena *arena, const BatchProduct *product, bool single_rounding,
                                 ConvolutionTask *task) MUST_CHECK;

/* A constant's dense values, with int4 unpacked to int8, and whether they avoid -128. */
bool constant_weights(Arena *arena, const Tensor *weights, FilterLayout *filter,
                      const void **values) MUST_CHECK;

#endif
