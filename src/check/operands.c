/* Looks at operators whose operands nobody has validated. */
#include <math.h>

#include "base/numbers.h"
#include "check/checker.h"

static const Tensor missing = {.name = ""};

const Tensor *operand(const Operator *op, size_t slot) {
    const Tensor *input = operator_input(op, slot);
    return input ? input : &missing;
}

const Tensor *result(const Operator *op) {
    return op->outputs.count ? op->outputs.items[0] : &missing;
}

int32_t dimension(const Tensor *tensor, int axis) {
    return axis < tensor->shape.rank ? tensor->shape.dims[axis] : 0;
}

int32_t largest_stride(const Operator *op) {
    return MAX(op->options.stride_height, op->options.stride_width);
}

TareType data_type(const Operator *op) {
    switch (op->code) {
    case OP_SPLIT:
    case OP_FILL:
    case OP_SELECT:
    case OP_SELECT_V2: return operand(op, 1)->type;
    case OP_TRANSPOSE_CONV: return operand(op, 2)->type;
    default: return operand(op, 0)->type;
    }
}

const FilterRule *filter_of(const Operator *op) {
    const OpDescriptor *descriptor = op_descriptor(op);
    return descriptor ? descriptor->quantization.filter : NULL;
}

bool is_affine(const Tensor *tensor) {
    return type_is_code(tensor->type) && tensor->quantization.count == 1 &&
           tensor_scale(tensor, 0) > 0 && isfinite(tensor_scale(tensor, 0));
}

bool same_affine(const Tensor *a, const Tensor *b) {
    return is_affine(a) && is_affine(b) && a->type == b->type &&
           tensor_scale(a, 0) == tensor_scale(b, 0) &&
           tensor_affine(a).zero_point == tensor_affine(b).zero_point;
}

bool all_affine(const Operator *op) {
    bool is_binary = op->inputs.count > 1;
    return is_affine(operand(op, 0)) && is_affine(operand(op, is_binary)) && is_affine(result(op));
}

double scale_ratio(const Operator *op, size_t slot) {
    return (double)tensor_scale(operand(op, slot), 0) / tensor_scale(result(op), 0);
}

IndexValues index_values(const Operator *op, size_t slot) {
    IndexValues list;
    if (!constant_integers(operand(op, slot), MAX_RANK, list.values, &list.count)) list.count = 0;
    return list;
}

unsigned reduced_axes(const Operator *op) {
    IndexValues list = index_values(op, 1);
    unsigned axes = 0;
    for (size_t i = 0; i < list.count; i++) {
        int axis;
        if (normalize_axis(list.values[i], operand(op, 0)->shape.rank, &axis)) axes |= 1U << axis;
    }
    return axes;
}
