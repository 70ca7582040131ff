/* Functions that converters spell out in steps which 8 bits serve badly, or a target lacks. */
#include "ops/layout/dimensions.h"
#include "quantize/simplify/rewrite.h"

/* An operand of the tensor's producer if that has this code and fused activation; else NULL. */
static Tensor *activated_operand(const Tensor *tensor, OpCode code, Activation activation,
                                 size_t slot) {
    const Operator *producer = tensor ? made_by(tensor, code) : NULL;
    return producer && producer->options.activation == activation ? producer->inputs.items[slot]
                                                                  : NULL;
}

static Tensor *operand(const Tensor *tensor, OpCode code, size_t slot) {
    return activated_operand(tensor, code, ACTIVATION_NONE, slot);
}

/* The left operand, if the right one is `value` throughout. */
static Tensor *operand_beside(const Tensor *tensor, OpCode code, Activation activation,
                              float value) {
    Tensor *left = activated_operand(tensor, code, activation, 0);
    return left && uniform_value(tensor->producer->inputs.items[1], left, tensor) == value ? left
                                                                                           : NULL;
}

/* log(exp(x) + 1) = relu(x) - log(logistic(|x|)), in which no step has a wide range. */
static Tensor *softplus(Rewrite *rewrite) {
    Tensor *x = operand(operand_beside(rewrite->input, OP_ADD, ACTIVATION_NONE, 1), OP_EXP, 0);
    if (!x) return NULL;
    Tensor *bend = add_unary(rewrite, OP_LOGISTIC, add_unary(rewrite, OP_ABS, x));
    bend = add_unary(rewrite, OP_LOG, bend);
    return add_binary(rewrite, OP_SUB, add_unary(rewrite, OP_RELU, x), bend);
}

/* PyTorch passes a large x by its softplus, which the form above makes needless. */
static Tensor *guarded_softplus(Rewrite *rewrite) {
    const float least_threshold = 17; /* from here on, float32 cannot tell the two apart */
    Tensor *x = rewrite->op->inputs.items[1], *soft = rewrite->op->inputs.items[2];
    const Tensor *bend = operand(operand(operand(soft, OP_SUB, 1), OP_LOG, 0), OP_LOGISTIC, 0);
    if (operand(bend, OP_ABS, 0) != x || operand(operand(soft, OP_SUB, 0), OP_RELU, 0) != x ||
        operand(rewrite->input, OP_GREATER, 0) != x ||
        !(uniform_value(operand(rewrite->input, OP_GREATER, 1), x, rewrite->input) >=
          least_threshold))
        return NULL;
    return add_step(rewrite, OP_SUB, soft->producer->inputs, (Options){0});
}

/* y - log(sum(exp(y))) along the last axis, where y may be x less its rows' maxima. The steps are
 * the more accurate, so they stay where the target has them. */
static Tensor *log_softmax(Rewrite *rewrite) {
    Tensor *y = rewrite->input;
    const Tensor *sum = operand(operand(rewrite->output, OP_SUB, 1), OP_LOG, 0);
    int axis;
    const Tensor *exponent = operand(operand(sum, OP_SUM, 0), OP_EXP, 0);
    if (!exponent || exponent != y || !sum->producer->options.keep_dims ||
        !read_axis(operand(sum, OP_SUM, 1), y->shape.rank, &axis) || axis != y->shape.rank - 1 ||
        (rewrite_has(rewrite, OP_EXP) && rewrite_has(rewrite, OP_LOG)))
        return NULL;
    Tensor *x = operand(y, OP_SUB, 0);
    const Tensor *offsets = operand(y, OP_SUB, 1);
    bool is_shifted = x && shape_equal(&x->shape, &y->shape) &&
                      shape_equal(&offsets->shape, &sum->shape) && !(y->dynamic_axes >> axis & 1);
    return add_unary(rewrite, OP_LOG_SOFTMAX, is_shifted ? x : y);
}

/* relu(x) - relu(-x) * slope, as PyTorch's PReLU arrives. */
static Tensor *parametric_relu(Rewrite *rewrite) {
    const Tensor *leaked = operand(rewrite->output, OP_SUB, 1);
    Tensor *x = operand(rewrite->input, OP_RELU, 0), *slope = operand(leaked, OP_MUL, 1);
    if (!x || operand_beside(operand(leaked, OP_MUL, 0), OP_MUL, ACTIVATION_RELU, -1) != x ||
        !slope->data || !shape_equal(&x->shape, &leaked->shape) || x->shape.rank > 4)
        return NULL;
    return add_binary(rewrite, OP_PRELU, x, slope);
}

/* The x of a selection "x where it is positive, else something"; else NULL. */
static Tensor *kept_if_positive(const Rewrite *rewrite) {
    Tensor *x = operand_beside(rewrite->input, OP_GREATER, ACTIVATION_NONE, 0);
    if (!x) x = operand_beside(rewrite->input, OP_GREATER_EQUAL, ACTIVATION_NONE, 0);
    return x == rewrite->op->inputs.items[1] ? x : NULL;
}

/* The EXP of PyTorch's ELU would spend its steps on positive values, which are never used. */
static Tensor *exponential_unit(Rewrite *rewrite) {
    Tensor *x = kept_if_positive(rewrite), *other = rewrite->op->inputs.items[2];
    if (!x || operand(operand_beside(other, OP_SUB, ACTIVATION_NONE, 1), OP_EXP, 0) != x)
        return NULL;
    return add_unary(rewrite, OP_ELU, x);
}

static Tensor *selected_leak(Rewrite *rewrite) {
    Tensor *x = kept_if_positive(rewrite), *other = rewrite->op->inputs.items[2];
    if (!x || operand(other, OP_MUL, 0) != x) return NULL;
    float slope = uniform_value(operand(other, OP_MUL, 1), x, other);
    if (!(slope > 0 && slope < 1)) return NULL;
    return add_step(rewrite, OP_LEAKY_RELU, TENSORS(x), (Options){.alpha = slope});
}

const RewriteRule idiom_rules[] = {
    {softplus, OP_LOG, .always = true},
    {guarded_softplus, OP_SELECT, .always = true},
    {guarded_softplus, OP_SELECT_V2, .always = true},
    {exponential_unit, OP_SELECT, .always = true, NEEDS(OP_ELU)},
    {exponential_unit, OP_SELECT_V2, .always = true, NEEDS(OP_ELU)},
    {selected_leak, OP_SELECT, .always = true, NEEDS(OP_LEAKY_RELU)},
    {selected_leak, OP_SELECT_V2, .always = true, NEEDS(OP_LEAKY_RELU)},
    {log_softmax, OP_SUB, .always = true, NEEDS(OP_LOG_SOFTMAX)},
    {parametric_relu, OP_SUB, .always = true, NEEDS(OP_PRELU)},
    {0},
};
