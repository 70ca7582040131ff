/* The steps of convolutions, dense layers and matrix products on float activations. Constant
 * weights may be of any type that stands for real numbers. */
#ifndef OPS_MATRIX_FLOAT_STEPS_H
#define OPS_MATRIX_FLOAT_STEPS_H

#include "ops/matrix/layer.h"

bool prepare_float_layer(const Layer *layer, const Preparation *preparation, Step *step) MUST_CHECK;
bool prepare_layer_gradient(const Operator *op, const Preparation *preparation,
                            Step *step) MUST_CHECK;

bool prepare_float_batch_product(const BatchProduct *product, const Preparation *preparation,
                                 Step *step) MUST_CHECK;
bool prepare_batch_product_gradient(const Operator *op, const Preparation *preparation,
                                    Step *step) MUST_CHECK;

#endif
