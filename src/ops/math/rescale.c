#include "ops/math/rescale.h"

#include <math.h>

#include "base/numbers.h"
#include "ops/activation.h"
#include "ops/math/linear_form.h"
#include "ops/math/product_form.h"
#include "ops/operands.h"

bool multiplier_of(double ratio, TareMultiplier *multiplier) {
    *multiplier = tare_multiplier(ratio);
    REQUIRE(isfinite(ratio) && multiplier->exponent <= 30,
            "its scales give the multiplier %g, but the runtimes hold only those below 2^30; "
            "quantize the model again with a wider range for the output",
            ratio);
    return true;
}

int32_t multiply_as(const CodeOutput *output, int32_t value, TareMultiplier multiplier) {
    return (output->single_rounding ? tare_multiply_single : tare_multiply)(value, multiplier);
}

int32_t place_code(const CodeOutput *output, int32_t scaled) {
    int64_t code = (int64_t)scaled + output->zero_point;
    return (int32_t)CLAMP(code, output->low, output->high);
}

CodeInput code_input(const Tensor *tensor) {
    return (CodeInput){tensor->type, tensor->quantization.zero_points[0], tare_multiplier(1)};
}

CodeOutput code_output(const Tensor *tensor, const Preparation *preparation) {
    TareAffine codes = {.lowest = INT32_MIN, .highest = INT32_MAX};
    if (type_is_code(tensor->type)) codes = tensor_affine(tensor);
    return (CodeOutput){tensor->type, tare_multiplier(1), tensor->quantization.zero_points[0],
                        codes.lowest, codes.highest,      preparation->single_rounding};
}

bool rescaling_of(const Operator *op, const Preparation *preparation, CodeArithmetic *arithmetic) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    *arithmetic =
        (CodeArithmetic){.inputs = {code_input(input)}, .output = code_output(output, preparation)};
    return multiplier_of((double)tensor_scale(input, 0) / tensor_scale(output, 0),
                         &arithmetic->output.multiplier);
}

/* Ratios are taken in double. Older runtimes took some in float32, which moves a rare tie. */
typedef struct {
    double left, right, output;
} Scales;

/* Returns the scale that both inputs are brought to. */
static double align_inputs(Scales scales, CodeArithmetic *arithmetic) {
    double shared = 2 * MAX(scales.left, scales.right);
    arithmetic->inputs[0].multiplier = tare_multiplier(scales.left / shared);
    arithmetic->inputs[1].multiplier = tare_multiplier(scales.right / shared);
    return shared;
}

static bool describe_addition(const Operator *op, Scales scales, CodeArithmetic *arithmetic) {
    TareType type = arithmetic->output.type;
    arithmetic->subtracts = op->code == OP_SUB;
    arithmetic->headroom = type == TARE_INT16 ? 15 : 20;
    double shared = align_inputs(scales, arithmetic);
    arithmetic->output.multiplier =
        tare_multiplier(shared / ldexp(scales.output, arithmetic->headroom));
    REQUIRE(arithmetic->output.multiplier.exponent <= 0,
            "its output's scale %g is too fine for inputs of scales %g and %g, and the runtimes "
            "abort on it; quantize the model again with a wider range for the output",
            scales.output, scales.left, scales.right);

    return true;
}

static bool describe_squared_difference(Scales scales, CodeArithmetic *arithmetic) {
    arithmetic->headroom = arithmetic->output.type == TARE_INT16 ? 0 : 7;
    double shared = align_inputs(scales, arithmetic);
    return multiplier_of(shared * shared / ldexp(scales.output, 2 * arithmetic->headroom),
                         &arithmetic->output.multiplier);
}

static bool check_binary_types(const Operator *op) {
    const Tensor *left = op->inputs.items[0], *right = op->inputs.items[1];
    TRY(require_quantized(left) && require_quantized(right));
    TRY(require_type(op->outputs.items[0], left->type) && require_quantized(op->outputs.items[0]));
    bool may_be_narrower = op->code == OP_PRELU && left->type == TARE_INT16;
    return require_type_in(right,
                           TYPE_BIT(left->type) | (may_be_narrower ? TYPE_BIT(TARE_INT8) : 0));
}

static bool describe_exactly(const Operator *op, const Preparation *preparation,
                             CodeArithmetic *arithmetic) {
    TRY(check_binary_types(op));
    const Tensor *left = op->inputs.items[0], *right = op->inputs.items[1];
    const Tensor *output = op->outputs.items[0];
    *arithmetic =
        (CodeArithmetic){{code_input(left), code_input(right)}, code_output(output, preparation)};
    CodeBounds bounds;
    TRY(activation_code_bounds(op->options.activation, output, &bounds));
    arithmetic->output.low = bounds.low;
    arithmetic->output.high = bounds.high;

    Scales scales = {tensor_scale(left, 0), tensor_scale(right, 0), tensor_scale(output, 0)};
    TareMultiplier *multiplier = &arithmetic->output.multiplier;
    switch (op->code) {
    case OP_ADD:
    case OP_SUB: return describe_addition(op, scales, arithmetic);
    case OP_MUL: return multiplier_of(scales.left * scales.right / scales.output, multiplier);
    case OP_DIV: return multiplier_of(scales.left / (scales.right * scales.output), multiplier);
    case OP_SQUARED_DIFFERENCE: return describe_squared_difference(scales, arithmetic);
    case OP_PRELU:
        TRY(multiplier_of(scales.left * scales.right / scales.output, &arithmetic->below));
        return multiplier_of(scales.left / scales.output, multiplier);
    default: return true;
    }
}

static void find_shortcuts(OpCode code, const CodeKernels *kernels, CodeArithmetic *arithmetic) {
    const CodeOutput *output = &arithmetic->output;
    if (code == OP_ADD || code == OP_SUB) arithmetic->linear = linear_form_of(arithmetic);
    if (code == OP_MUL)
        arithmetic->product =
            product_form_of(kernels, output, output->multiplier, UINT8_MAX * UINT8_MAX);
    if (code == OP_PRELU) {
        arithmetic->product =
            product_form_of(kernels, output, arithmetic->below, UINT8_MAX * UINT8_MAX);
        arithmetic->above = product_form_of(kernels, output, output->multiplier, UINT8_MAX);
    }
}

bool binary_arithmetic_of(const Operator *op, const Preparation *preparation,
                          CodeArithmetic *arithmetic) {
    enum { WORTH_A_SEARCH = 64 }; /* elements */
    TRY(describe_exactly(op, preparation, arithmetic));
    const Tensor *output = op->outputs.items[0];
    if (output->type == TARE_INT8 && tensor_elements(output) >= WORTH_A_SEARCH)
        find_shortcuts(op->code, WIDE_KERNELS(code_kernels, preparation->backend), arithmetic);
    return true;
}

bool require_fixed_output(const Operator *op, float scale, int32_t zero_point) {
    TareAffine own = tensor_affine(op->outputs.items[0]);
    REQUIRE(fabsf(own.scale - scale) <= 1e-3F * scale && own.zero_point == zero_point,
            "its output has scale %g and zero point %d, but the runtimes need %g and %d", own.scale,
            own.zero_point, scale, zero_point);
    return true;
}

bool require_centred(const Tensor *tensor) {
    REQUIRE(tensor->type != TARE_INT16 || !tensor->quantization.zero_points[0],
            "int16 tensor \"%s\" has zero point %d, but the runtimes need 0", tensor->name,
            tensor->quantization.zero_points[0]);
    return true;
}
