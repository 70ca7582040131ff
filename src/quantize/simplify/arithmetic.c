/* Arithmetic written with operators that more targets have in integers. */
#include <math.h>

#include "base/numbers.h"
#include "check/target.h"
#include "quantize/simplify/rewrite.h"

enum { MOST_STEPS_BACK = 10 };

static Tensor *scaled(Rewrite *rewrite, Tensor *input, float factor) {
    return add_binary(rewrite, OP_MUL, input, add_real(rewrite, factor));
}

static Tensor *squared(Rewrite *rewrite, Tensor *input) {
    return add_binary(rewrite, OP_MUL, input, input);
}

static Tensor *shifted(Rewrite *rewrite, Tensor *input, float term, Activation activation) {
    return add_step(rewrite, OP_ADD, TENSORS(input, add_real(rewrite, term)),
                    (Options){.activation = activation});
}

static const float *reals_of(const Tensor *tensor) {
    return tensor->type == TARE_FLOAT32 && !tensor->sparsity ? tensor->data : NULL;
}

float uniform_value(const Tensor *constant, const Tensor *other, const Tensor *result) {
    const float *values = reals_of(constant);
    if (!values || !tensor_elements(constant) || !shape_equal(&other->shape, &result->shape))
        return NAN;
    for (size_t i = 1; i < tensor_elements(constant); i++)
        if (values[i] != values[0]) return NAN;
    return values[0];
}

static Tensor *negation(Rewrite *rewrite) {
    return scaled(rewrite, rewrite->input, -1);
}

static Tensor *square(Rewrite *rewrite) {
    return squared(rewrite, rewrite->input);
}

static Tensor *division_by_constant(Rewrite *rewrite) {
    const Tensor *divisor = rewrite->op->inputs.items[1];
    const float *values = reals_of(divisor);
    if (!values) return NULL;
    size_t count = tensor_elements(divisor);
    for (size_t i = 0; i < count; i++)
        if (!isnormal(1 / values[i])) return NULL;
    float *factors = rewrite_allocate(rewrite, count, sizeof *factors);
    for (size_t i = 0; factors && i < count; i++)
        factors[i] = 1 / values[i];
    return add_step(
        rewrite, OP_MUL,
        TENSORS(rewrite->input, add_values(rewrite, TARE_FLOAT32, divisor->shape, factors)),
        (Options){.activation = rewrite->op->options.activation});
}

static Tensor *division_by_root(Rewrite *rewrite) {
    const Tensor *divisor = rewrite->op->inputs.items[1];
    Activation activation = rewrite->op->options.activation;
    if (!made_by(divisor, OP_SQRT)) return NULL;
    Tensor *factor = add_unary(rewrite, OP_RSQRT, divisor->producer->inputs.items[0]);
    if (activation == ACTIVATION_NONE &&
        uniform_value(rewrite->input, divisor, rewrite->output) == 1)
        return factor;
    return add_step(rewrite, OP_MUL, TENSORS(rewrite->input, factor),
                    (Options){.activation = activation});
}

static Tensor *power(Rewrite *rewrite) {
    Tensor *base = rewrite->input;
    float exponent = uniform_value(rewrite->op->inputs.items[1], base, rewrite->output);
    if (exponent == 1) return scaled(rewrite, base, 1);
    if (exponent == 2) return squared(rewrite, base);
    if (exponent == 3) return add_binary(rewrite, OP_MUL, squared(rewrite, base), base);
    if (exponent == 4) return squared(rewrite, squared(rewrite, base));
    if (fabsf(exponent) == 0.5F) return add_unary(rewrite, exponent > 0 ? OP_SQRT : OP_RSQRT, base);
    return NULL;
}

/* Lowering can write any function of one activation as a table, but only in 8 bits on a CPU. */
static bool prefers_table(const Rewrite *rewrite) {
    const SimplifyOptions *options = rewrite->options;
    return !options->in_int16 && options->target && !options->target->host;
}

/* Whether that follows from the last `depth` operators. */
static bool is_never_negative(const Tensor *tensor, int depth) {
    const float *values = reals_of(tensor);
    for (size_t i = 0; values && i < tensor_elements(tensor); i++)
        if (!(values[i] >= 0)) return false;
    const Operator *op = tensor->producer;
    if (values || !op || !depth--) return values;
    const Tensor *left = operator_input(op, 0), *right = operator_input(op, 1);
    switch (op->code) {
    case OP_ABS:
    case OP_EXP:
    case OP_LOGISTIC:
    case OP_RELU:
    case OP_RSQRT:
    case OP_SQRT:
    case OP_SQUARED_DIFFERENCE: return true;
    case OP_MEAN:
    case OP_RESHAPE:
    case OP_SUM: return is_never_negative(left, depth);
    case OP_MAXIMUM: return is_never_negative(right, depth) || is_never_negative(left, depth);
    case OP_ADD:
    case OP_MUL:
        return (op->code == OP_MUL && left == right) ||
               (is_never_negative(right, depth) && is_never_negative(left, depth));
    default: return false;
    }
}

/* The reciprocal is a function of one activation, or the square of an inverse root. */
static Tensor *division(Rewrite *rewrite) {
    Tensor *divisor = rewrite->op->inputs.items[1];
    bool is_reciprocal = rewrite->input->data && tensor_elements(rewrite->input) == 1;
    bool takes_root = !prefers_table(rewrite) && rewrite_has(rewrite, OP_RSQRT) &&
                      is_never_negative(divisor, MOST_STEPS_BACK);
    if (!rewrite->options->without_float || divisor->data || (is_reciprocal && !takes_root))
        return NULL;
    Tensor *factor = takes_root ? squared(rewrite, add_unary(rewrite, OP_RSQRT, divisor))
                                : add_binary(rewrite, OP_DIV, add_real(rewrite, 1), divisor);
    return add_step(rewrite, OP_MUL, TENSORS(rewrite->input, factor),
                    (Options){.activation = rewrite->op->options.activation});
}

/* The tiny term keeps the root of 0 at 0. A float SQRT is more accurate, where one may stay. */
static Tensor *square_root(Rewrite *rewrite) {
    if (!rewrite->options->without_float || prefers_table(rewrite)) return NULL;
    Tensor *positive = shifted(rewrite, rewrite->input, 1e-12F, ACTIVATION_NONE);
    return add_binary(rewrite, OP_MUL, rewrite->input, add_unary(rewrite, OP_RSQRT, positive));
}

/* Keras wraps an embedding's negative indices around this way. */
static Tensor *selection_of_integers(Rewrite *rewrite) {
    Tensor *const *inputs = rewrite->op->inputs.items;
    Tensor *holds = add_step(rewrite, OP_CAST, TENSORS(inputs[0]),
                             (Options){.input_type = TARE_BOOL, .output_type = TARE_INT32});
    Tensor *difference = add_binary(rewrite, OP_SUB, inputs[1], inputs[2]);
    return add_binary(rewrite, OP_ADD, inputs[2], add_binary(rewrite, OP_MUL, holds, difference));
}

/* In pairs, so that each term is rounded as seldom as can be. */
static Tensor *sum_of(Rewrite *rewrite, Tensor *const *terms, size_t count) {
    if (count == 1) return terms[0];
    Tensor *left = sum_of(rewrite, terms, count / 2);
    return add_binary(rewrite, OP_ADD, left, sum_of(rewrite, terms + count / 2, count - count / 2));
}

static Tensor *sum_of_many(Rewrite *rewrite) {
    TensorList terms = rewrite->op->inputs;
    return terms.count > 1 ? sum_of(rewrite, terms.items, terms.count) : NULL;
}

static Tensor *sum_along_axes(Rewrite *rewrite) {
    const Tensor *input = rewrite->input, *output = rewrite->output;
    if (input->dynamic_axes || !tensor_elements(input) || !rewrite->op->inputs.items[1]->data)
        return NULL;
    size_t terms = tensor_elements(input) / tensor_elements(output);
    Tensor *mean = add_step(rewrite, OP_MEAN, rewrite->op->inputs, rewrite->op->options);
    return scaled(rewrite, mean, (float)terms);
}

static Tensor *squared_difference(Rewrite *rewrite) {
    return squared(rewrite, add_step(rewrite, OP_SUB, rewrite->op->inputs, (Options){0}));
}

static Tensor *magnitude(Rewrite *rewrite) {
    return add_binary(rewrite, OP_MAXIMUM, rewrite->input, negation(rewrite));
}

static Tensor *clamp_around_0(Rewrite *rewrite) {
    return shifted(rewrite, rewrite->input, 0, ACTIVATION_RELU_N1_TO_1);
}

/* The runtimes fuse no clamp from 0 to 1, but one from 0 to 6. */
static Tensor *clamp_0_to_1(Rewrite *rewrite) {
    Tensor *sixfold = add_step(rewrite, OP_MUL, TENSORS(rewrite->input, add_real(rewrite, 6)),
                               (Options){.activation = ACTIVATION_RELU6});
    return scaled(rewrite, sixfold, 1.0F / 6);
}

/* A MAXIMUM would be shorter, but would leave the output at the input's scale. */
static Tensor *leaky_relu(Rewrite *rewrite) {
    const Shape *shape = &rewrite->input->shape;
    size_t count = shape_channels(shape);
    if (!shape->rank || !has_fixed_sizes(rewrite)) return NULL;
    float *slopes = rewrite_allocate(rewrite, count, sizeof *slopes);
    for (size_t i = 0; slopes && i < count; i++)
        slopes[i] = rewrite->op->options.alpha;
    return add_binary(rewrite, OP_PRELU, rewrite->input,
                      add_values(rewrite, TARE_FLOAT32, (Shape){1, {(int32_t)count}}, slopes));
}

/* x - relu(x) is the negative part. */
static Tensor *parametric_relu(Rewrite *rewrite) {
    Tensor *positive = add_unary(rewrite, OP_RELU, rewrite->input);
    Tensor *negative = add_binary(rewrite, OP_SUB, rewrite->input, positive);
    Tensor *leaked = add_binary(rewrite, OP_MUL, negative, rewrite->op->inputs.items[1]);
    return add_binary(rewrite, OP_ADD, positive, leaked);
}

/* x / sqrt(sum(x * x)), where the tiny term keeps a row of zeros at 0. */
static Tensor *unit_length(Rewrite *rewrite) {
    const Tensor *input = rewrite->input;
    const Target *target = rewrite->options->target;
    if (!target || !target->host || rewrite->op->options.activation != ACTIVATION_NONE) return NULL;
    Tensor *axis = add_integers(rewrite, (int32_t[]){input->shape.rank - 1}, 1);
    Tensor *sum = add_step(rewrite, OP_SUM, TENSORS(squared(rewrite, rewrite->input), axis),
                           (Options){.keep_dims = true});
    Tensor *factor = add_unary(rewrite, OP_RSQRT, shifted(rewrite, sum, 1e-12F, ACTIVATION_NONE));
    return add_binary(rewrite, OP_MUL, rewrite->input, factor);
}

static Tensor *activated_pool(Rewrite *rewrite) {
    static const OpCode clamps[] = {[ACTIVATION_RELU] = OP_RELU,
                                    [ACTIVATION_RELU_N1_TO_1] = OP_RELU_N1_TO_1,
                                    [ACTIVATION_RELU6] = OP_RELU6};
    const Target *target = rewrite->options->target;
    Options options = rewrite->op->options;
    Activation activation = options.activation;
    if (!target || !target->limits[rewrite->op->code].no_activation ||
        activation == ACTIVATION_NONE || (unsigned)activation >= COUNT_OF(clamps))
        return NULL;
    options.activation = ACTIVATION_NONE;
    return add_unary(rewrite, clamps[activation],
                     add_step(rewrite, rewrite->op->code, rewrite->op->inputs, options));
}

static Tensor *hard_swish(Rewrite *rewrite) {
    Tensor *gate = scaled(rewrite, shifted(rewrite, rewrite->input, 3, ACTIVATION_RELU6), 1.0F / 6);
    return add_binary(rewrite, OP_MUL, rewrite->input, gate);
}

/* The tanh form, x * logistic(2 * sqrt(2 / pi) * (x + 0.044715 * x^3)). It lies within 0.0005 of
 * the other form, which is less than a step of any 8-bit output. */
static Tensor *gelu(Rewrite *rewrite) {
    if (prefers_table(rewrite)) return NULL;
    const float linear = (float)(M_SQRT2 * M_2_SQRTPI);
    Tensor *input = rewrite->input;
    Tensor *cubic = scaled(rewrite, squared(rewrite, input), 0.044715F * linear);
    Tensor *sum =
        add_binary(rewrite, OP_MUL, input, shifted(rewrite, cubic, linear, ACTIVATION_NONE));
    return add_binary(rewrite, OP_MUL, input, add_unary(rewrite, OP_LOGISTIC, sum));
}

const RewriteRule arithmetic_rules[] = {
    {negation, OP_NEG, NEEDS(OP_MUL)},
    {square, OP_SQUARE, NEEDS(OP_MUL)},
    {division_by_constant, OP_DIV, .always = true, NEEDS(OP_MUL)},
    {division_by_root, OP_DIV, .always = true, NEEDS(OP_MUL, OP_RSQRT)},
    {division, OP_DIV, NEEDS(OP_MUL)},
    {power, OP_POW, NEEDS(OP_MUL)},
    {square_root, OP_SQRT, NEEDS(OP_ADD, OP_MUL, OP_RSQRT)},
    {selection_of_integers, OP_SELECT_V2, .type = TARE_INT32, NEEDS(OP_ADD, OP_SUB, OP_MUL)},
    {sum_of_many, OP_ADD_N, NEEDS(OP_ADD)},
    {sum_along_axes, OP_SUM, NEEDS(OP_MEAN, OP_MUL)},
    {squared_difference, OP_SQUARED_DIFFERENCE, NEEDS(OP_SUB, OP_MUL)},
    {magnitude, OP_ABS, NEEDS(OP_MAXIMUM, OP_MUL)},
    {clamp_around_0, OP_RELU_N1_TO_1, NEEDS(OP_ADD)},
    {clamp_0_to_1, OP_RELU_0_TO_1, NEEDS(OP_MUL)},
    {leaky_relu, OP_LEAKY_RELU, NEEDS(OP_MUL)},
    {parametric_relu, OP_PRELU, NEEDS(OP_RELU, OP_SUB, OP_MUL)},
    {unit_length, OP_L2_NORMALIZATION, NEEDS(OP_MUL, OP_SUM, OP_RSQRT)},
    {activated_pool, OP_AVERAGE_POOL_2D, .always = true},
    {activated_pool, OP_MAX_POOL_2D, .always = true},
    {hard_swish, OP_HARD_SWISH, NEEDS(OP_ADD, OP_MUL)},
    {gelu, OP_GELU, NEEDS(OP_ADD, OP_MUL, OP_LOGISTIC)},
    {0},
};
