/* The steps of integer layers and matrix products. */
#ifndef OPS_MATRIX_INTEGER_STEPS_H
#define OPS_MATRIX_INTEGER_STEPS_H

#include "ops/matrix/layer.h"

bool prepare_integer_layer(const Operator *op, const Layer *layer, const Preparation *preparation,
                           Step *step) MUST_CHECK;
bool prepare_integer_batch_product(const BatchProduct *product, const Preparation *preparation,
                                   Step *step) MUST_CHECK;

#endif
