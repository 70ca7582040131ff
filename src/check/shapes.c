#include "check/shapes.h"

#include "ops/descriptor.h"

bool confirm_shapes(const Operator *op, bool *confirmed) {
    SCOPED_ARENA(scratch);
    Operator copy = *op;
    Tensor *outputs;
    TRY(ALLOCATE(&scratch, outputs, op->outputs.count) &&
        ALLOCATE(&scratch, copy.outputs.items, op->outputs.count));
    for (size_t i = 0; i < op->outputs.count; i++) {
        outputs[i] = *op->outputs.items[i];
        copy.outputs.items[i] = &outputs[i];
    }
    TRY(op_infer_shapes(&copy));
    *confirmed = true;
    for (size_t i = 0; i < op->outputs.count; i++)
        *confirmed &= shape_equal(&outputs[i].shape, &op->outputs.items[i]->shape);
    return true;
}
