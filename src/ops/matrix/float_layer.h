/* A float layer bound to its weights, running forward or carrying a gradient back. */
#ifndef OPS_MATRIX_FLOAT_LAYER_H
#define OPS_MATRIX_FLOAT_LAYER_H

#include "ops/matrix/filter.h"
#include "ops/matrix/layer.h"

typedef enum { FORWARD, BACKWARD } Direction;

/* Constant weights are packed once. Others are packed at each run, after the method's scratch. */
typedef struct {
    FilterRule slots;
    Method method; /* of no parts when there is nothing to write */
    const float *packed;
    FilterWeights weights; /* with the values that are constants, where `packed` is NULL */
    bool reads_bias;
    size_t packing_offset, scratch_size;
} FloatLayer;

/* Backward, it turns the gradient of the sums before the activation into that of the input. */
bool float_layer_prepare(const Layer *layer, Direction direction, const Preparation *preparation,
                         FloatLayer *prepared) MUST_CHECK;

/* `operands` are the operator's inputs, and `call.packed` is filled in here. */
void float_layer_run(const FloatLayer *layer, void *const *operands, FilterCall call);

/* Where the layer's weights lie; `values` and `bias` are left NULL. */
FilterWeights layer_weight_steps(const Layer *layer);

/* A constant's real values, or NULL for an operand that is absent, or is float32 and no constant.
 */
bool real_operand(Arena *arena, const Tensor *operand, const float **values) MUST_CHECK;

#endif
