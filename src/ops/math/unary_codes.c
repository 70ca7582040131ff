/* Functions of one quantized code. */
#include <math.h>

#include "kernels/wide/fixed.h"
#include "ops/activation.h"
#include "ops/math/curves.h"
#include "ops/math/elementwise.h"
#include "ops/math/rescale.h"
#include "ops/operands.h"

typedef struct {
    const Operator *op;
    const Preparation *preparation;
    const CodeKernels *kernels;
    const FixedKernels *fixed;
    TareType type;
    TareAffine input, output;
    CodeOutput codes;
    Map *map;
} Choice;

static bool choose_arithmetic(const Choice *choice, MapKernel *kernel, CodeArithmetic arithmetic) {
    TRY(MAP_WITH(choice->map, kernel, arithmetic, choice->preparation->arena));
    return choice->type == TARE_INT16 || map_as_table(choice->op, choice->preparation, choice->map);
}

static bool choose_clamp(const Choice *choice, RealBounds bounds) {
    CodeArithmetic arithmetic;
    TRY(rescaling_of(choice->op, choice->preparation, &arithmetic));
    const Tensor *target = choice->op->outputs.items[0];
    if (choice->op->code == OP_RELU6 && choice->type != TARE_UINT8) {
        target = choice->op->inputs.items[0]; /* TFLite Micro does not rescale */
        arithmetic.output = code_output(target, choice->preparation);
    }
    CodeBounds codes = bounds_as_codes(bounds, target);
    arithmetic.output.low = codes.low;
    arithmetic.output.high = codes.high;
    return choose_arithmetic(choice, choice->kernels->rescale, arithmetic);
}

static bool choose_two_sided(const Choice *choice) {
    CodeArithmetic arithmetic;
    TRY(rescaling_of(choice->op, choice->preparation, &arithmetic));
    if (choice->op->code == OP_ABS) {
        arithmetic.below = arithmetic.output.multiplier;
        arithmetic.negates_before = true;
    } else {
        double ratio =
            (double)choice->input.scale * choice->op->options.alpha / choice->output.scale;
        TRY(multiplier_of(fabs(ratio), &arithmetic.below));
        arithmetic.negates_after = ratio < 0;
    }
    return choose_arithmetic(choice, choice->kernels->rescale_two_sided, arithmetic);
}

static CodeArithmetic bare_arithmetic(const Choice *choice) {
    return (CodeArithmetic){{code_input(choice->op->inputs.items[0])}, choice->codes};
}

static bool choose_hard_swish(const Choice *choice) {
    CodeArithmetic arithmetic = bare_arithmetic(choice);
    double fine = choice->input.scale / 128;
    TRY(multiplier_of(fine / choice->output.scale, &arithmetic.output.multiplier));
    TRY(multiplier_of(fine / (3.0 / 32768), &arithmetic.inputs[0].multiplier));
    REQUIRE(arithmetic.output.multiplier.exponent <= 0,
            "its input's scale %g is 128 or more times its output's, which the runtimes refuse",
            choice->input.scale);
    return choose_arithmetic(choice, choice->fixed->hard_swish, arithmetic);
}

static bool choose_sigmoid_16(const Choice *choice) {
    bool is_tanh = choice->op->code == OP_TANH;
    TRY(require_centred(choice->op->inputs.items[0]));
    TRY(require_fixed_output(choice->op, 0x1p-15F, 0));
    float exponent = logf(choice->input.scale) * (1 / logf(2)), whole = roundf(exponent);
    SigmoidInput input = {0};
    if (fabsf(exponent - whole) < 1e-3F && (whole == -12 || (is_tanh && whole == -11))) {
        input.multiplier = whole == -12 ? 3 : 6;
    } else {
        double multiplier = choice->input.scale * 12288.0;
        REQUIRE(multiplier < 0x1p31, "its input's scale %g is too large for the runtimes",
                choice->input.scale);
        for (; multiplier <= 32767 / 2.0 && input.shift <= 30; input.shift++)
            multiplier *= 2;
        input.multiplier = (int32_t)multiplier;
    }
    return MAP_WITH(choice->map, is_tanh ? choice->kernels->tanh_16 : choice->kernels->logistic_16,
                    input, choice->preparation->arena);
}

/* The runtimes give these codes whatever parameters the output claims. */
static bool choose_sigmoid_8(const Choice *choice) {
    bool is_tanh = choice->op->code == OP_TANH;
    CodeArithmetic arithmetic = bare_arithmetic(choice);
    arithmetic.inputs[0].multiplier = tare_multiplier(ldexp(choice->input.scale, 27));
    arithmetic.output.zero_point = is_tanh ? 0 : INT8_MIN;
    return choose_arithmetic(choice, is_tanh ? choice->fixed->tanh_8 : choice->fixed->logistic_8,
                             arithmetic);
}

static float logistic(float x) {
    return 1 / (1 + expf(-x));
}

static float elu(float x) {
    return x < 0 ? expf(x) - 1 : x;
}

static float gelu(float x) {
    return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
}

static float approximate_gelu(float x) {
    return 0.5F * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x)));
}

static float reciprocal_root(float x) {
    return 1 / sqrtf(x);
}

static bool choose_curve(const Choice *choice, float (*function)(float), const float *outside) {
    Curve curve = {function, choice->input, choice->output, outside};
    if (choice->type != TARE_INT16) {
        CodeTable table = curve_as_table(&curve);
        return map_table(&table, choice->preparation, choice->map);
    }
    TRY(require_centred(choice->op->inputs.items[0]));
    TRY(require_centred(choice->op->outputs.items[0]));
    int16_t points[CURVE_POINTS];
    curve_as_points(&curve, points);
    return MAP_WITH(choice->map, choice->kernels->interpolate, points, choice->preparation->arena);
}

static bool choose_sigmoid(const Choice *choice) {
    if (choice->type == TARE_INT16) return choose_sigmoid_16(choice);
    if (choice->type == TARE_INT8) return choose_sigmoid_8(choice);
    return choose_curve(choice, choice->op->code == OP_TANH ? tanhf : logistic, NULL);
}

static bool choose_inverse_root(const Choice *choice) {
    float highest = tare_affine_dequantize(choice->output, choice->output.highest);
    if (choice->type == TARE_INT16 && choice->op->options.approximate)
        return choose_curve(choice, reciprocal_root, &highest);
    CodeArithmetic arithmetic = bare_arithmetic(choice);
    TRY(multiplier_of(1.0 / (sqrt((double)choice->input.scale) * choice->output.scale),
                      &arithmetic.output.multiplier));
    return choose_arithmetic(choice, choice->fixed->inverse_root, arithmetic);
}

static bool choose_root(const Choice *choice) {
    QuantizedRoot root = {code_input(choice->op->inputs.items[0]), choice->codes,
                          choice->input.scale, choice->output.scale};
    return MAP_WITH(choice->map, choice->fixed->square_root, root, choice->preparation->arena);
}

static TypeSet types_of(OpCode code) {
    switch (code) {
    case OP_HARD_SWISH: return TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_UINT8);
    case OP_ELU: return TYPE_BIT(TARE_INT8);
    default: return CODE_TYPES;
    }
}

bool choose_unary_codes(const Operator *op, const Preparation *preparation, Map *map) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TRY(require_type_in(input, types_of(op->code) | TYPE_BIT(TARE_FLOAT32)));
    TRY(require_all_of_type(op, input->type));
    const Choice choice = {op,
                           preparation,
                           WIDE_KERNELS(code_kernels, preparation->backend),
                           WIDE_KERNELS(fixed_kernels, preparation->backend),
                           input->type,
                           tensor_affine(input),
                           tensor_affine(output),
                           code_output(output, preparation),
                           map};
    RealBounds bounds;
    if (operator_clamps(op, &bounds)) return choose_clamp(&choice, bounds);
    float lowest = tare_affine_dequantize(choice.output, choice.output.lowest);
    switch (op->code) {
    case OP_ABS:
    case OP_LEAKY_RELU: return choose_two_sided(&choice);
    case OP_HARD_SWISH: return choose_hard_swish(&choice);
    case OP_LOGISTIC:
    case OP_TANH: return choose_sigmoid(&choice);
    case OP_ELU: return choose_curve(&choice, elu, NULL);
    case OP_GELU:
        return choose_curve(&choice, op->options.approximate ? approximate_gelu : gelu, NULL);
    case OP_EXP: return choose_curve(&choice, expf, NULL);
    case OP_LOG: return choose_curve(&choice, logf, &lowest);
    case OP_RSQRT: return choose_inverse_root(&choice);
    case OP_SQRT: return choose_root(&choice);
    default: return require_type(input, TARE_FLOAT32);
    }
}
