#include "kernels/wide/unary.h"

#include "kernels/vector/across.h"
#include "kernels/vector/functions.h"
#include "kernels/vector/map_loops.h"

ALWAYS_INLINE Floats elu(Floats x) {
    return floats_select(x < 0, floats_decay_minus_one(-floats_abs(x)), x);
}

/* The approximate GELU's (1 + tanh(u)) / 2 is logistic(2u), and 2u = GAIN * (x + BEND * x^3). */
#define GELU_GAIN ((float)(2 * M_2_SQRTPI * M_SQRT1_2))
#define GELU_BEND 0.044715F

ALWAYS_INLINE Floats gelu_gate(Floats x) {
    return floats_logistic(x * FLOATS_POLYNOMIAL(x * x, GELU_GAIN, GELU_GAIN * GELU_BEND));
}

ALWAYS_INLINE Floats gelu_slope(Floats x) {
    Floats density = floats_decay(-0.5F * x * x) * (float)(M_2_SQRTPI * M_SQRT1_2 / 2);
    return floats_normal_share(x) + x * density;
}

ALWAYS_INLINE Floats approximate_gelu_slope(Floats x) {
    Floats gate = gelu_gate(x);
    return gate + x * gate * (1 - gate) * GELU_GAIN * (1 + 3 * GELU_BEND * x * x);
}

ALWAYS_INLINE Floats hard_swish_slope(Floats x) {
    return floats_where(x > -3, floats_select(x < 3, x * (1.F / 3) + 0.5F, floats_splat(1)));
}

ALWAYS_INLINE Floats sign(Floats x) {
    return floats_from_ints((x < 0) - (x > 0));
}

__attribute__((cold, noinline)) static Floats mend_far_sines(Floats x, float lead, Floats result) {
    for (int lane = 0; lane < LANES; lane++)
        if (fabsf(x[lane]) > SINE_REACH) result[lane] = lead == 0 ? sinf(x[lane]) : cosf(x[lane]);
    return result;
}

ALWAYS_INLINE Floats sine(Floats x, float lead) {
    Floats result = floats_sine(x, lead);
    return any_lane(floats_abs(x) > SINE_REACH) ? mend_far_sines(x, lead, result) : result;
}

ALWAYS_INLINE Floats snap(Floats x, Floats origin, Floats step) {
    Floats steps = (x - origin) * (1 / step), whole = floats_floor(steps);
    return floats_select(steps - whole >= 0.5F, whole + 1, whole) * step + origin;
}

/* In a gradient, a is the input, b the output and c the output's gradient. */
#define FUNCTION(name, value, gradient)                                                            \
    FLOAT_MAP(name##_value, 1, value) FLOAT_MAP(name##_gradient, 3, gradient)

/* clang-format off */
FUNCTION(clamp, floats_clamp(a, low, high), floats_where((a > low) & (a < high), c))
FUNCTION(leaky_relu, floats_leaky_relu(a, alpha), floats_select(a > 0, c, c * alpha))
FUNCTION(hard_swish, floats_hard_swish(a), c * hard_swish_slope(a))
FUNCTION(logistic, floats_logistic(a), c * b * (1 - b))
FUNCTION(tanh, floats_tanh(a), c * (1 - b * b))
FUNCTION(elu, elu(a), floats_select(a < 0, c * (b + 1), c))
FUNCTION(gelu, a * floats_normal_share(a), c * gelu_slope(a))
FUNCTION(approximate_gelu, a * gelu_gate(a), c * approximate_gelu_slope(a))
FUNCTION(abs, floats_abs(a), c * sign(a))
FUNCTION(neg, -a, -c)
FUNCTION(square, a * a, 2 * a * c)
FUNCTION(sqrt, floats_sqrt(a), floats_where(b > 0, 0.5F * c / b))
FUNCTION(rsqrt, 1 / floats_sqrt(a), floats_where(a > 0, -0.5F * c * b / a))
FUNCTION(exp, floats_exp(a), c * b)
FUNCTION(log, floats_log(a), floats_where(a > 0, c / a))
FUNCTION(sin, sine(a, 0), c * sine(a, 0.5F))
FUNCTION(cos, sine(a, 0.5F), -c * sine(a, 0))
FLOAT_MAP(floor_value, 1, floats_floor(a))
FLOAT_MAP(ceil_value, 1, -floats_floor(-a))
FLOAT_MAP(round_value, 1, floats_round(a))
FLOAT_MAP(sign_value, 1, sign(a))
FLOAT_MAP(snap_value, 1, snap(floats_clamp(a, low, high), low, alpha))
/* clang-format on */

const UnaryKernels KERNEL_TABLE(unary_kernels) = {{
    [UNARY_CLAMP] = {clamp_value, clamp_gradient},
    [UNARY_LEAKY_RELU] = {leaky_relu_value, leaky_relu_gradient},
    [UNARY_HARD_SWISH] = {hard_swish_value, hard_swish_gradient},
    [UNARY_LOGISTIC] = {logistic_value, logistic_gradient},
    [UNARY_TANH] = {tanh_value, tanh_gradient},
    [UNARY_ELU] = {elu_value, elu_gradient},
    [UNARY_GELU] = {gelu_value, gelu_gradient},
    [UNARY_GELU_APPROXIMATE] = {approximate_gelu_value, approximate_gelu_gradient},
    [UNARY_ABS] = {abs_value, abs_gradient},
    [UNARY_NEG] = {neg_value, neg_gradient},
    [UNARY_SQUARE] = {square_value, square_gradient},
    [UNARY_SQRT] = {sqrt_value, sqrt_gradient},
    [UNARY_RSQRT] = {rsqrt_value, rsqrt_gradient},
    [UNARY_EXP] = {exp_value, exp_gradient},
    [UNARY_LOG] = {log_value, log_gradient},
    [UNARY_SIN] = {sin_value, sin_gradient},
    [UNARY_COS] = {cos_value, cos_gradient},
    [UNARY_FLOOR] = {floor_value},
    [UNARY_CEIL] = {ceil_value},
    [UNARY_ROUND] = {round_value},
    [UNARY_SIGN] = {sign_value},
    [UNARY_SNAP] = {snap_value, clamp_gradient},
}};
