#include "ops/activation.h"

#include <math.h>

bool activation_real_bounds(Activation activation, RealBounds *bounds) {
    static const RealBounds clamps[] = {
        [ACTIVATION_NONE] = {-INFINITY, INFINITY},
        [ACTIVATION_RELU] = {0, INFINITY},
        [ACTIVATION_RELU_N1_TO_1] = {-1, 1},
        [ACTIVATION_RELU6] = {0, 6},
    };
    REQUIRE_SUPPORT((unsigned)activation <= ACTIVATION_RELU6,
                    "its fused activation is number %d, but the runtimes apply only NONE, RELU, "
                    "RELU_N1_TO_1 and RELU6; export the activation as an operator of its own",
                    (int)activation);
    *bounds = clamps[activation];
    return true;
}

static int32_t bound_as_code(float bound, TareAffine affine) {
    if (isinf(bound)) return bound < 0 ? affine.lowest : affine.highest;
    return tare_affine_quantize(affine, bound, TARE_ROUND_AWAY);
}

CodeBounds bounds_as_codes(RealBounds bounds, const Tensor *output) {
    TareAffine affine = tensor_affine(output);
    return (CodeBounds){bound_as_code(bounds.low, affine), bound_as_code(bounds.high, affine)};
}

bool activation_code_bounds(Activation activation, const Tensor *output, CodeBounds *bounds) {
    RealBounds real;
    TRY(activation_real_bounds(activation, &real));
    *bounds = bounds_as_codes(real, output);
    return true;
}

bool operator_clamps(const Operator *op, RealBounds *bounds) {
    switch (op->code) {
    case OP_RELU: return activation_real_bounds(ACTIVATION_RELU, bounds);
    case OP_RELU6: return activation_real_bounds(ACTIVATION_RELU6, bounds);
    case OP_RELU_N1_TO_1: return activation_real_bounds(ACTIVATION_RELU_N1_TO_1, bounds);
    case OP_RELU_0_TO_1: *bounds = (RealBounds){0, 1}; return true;
    default: return false;
    }
}
