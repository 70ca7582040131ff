#include "kernels/wide/binary.h"

#include "kernels/vector/across.h"
#include "kernels/vector/functions.h"
#include "kernels/vector/map_loops.h"

/* For results that must be the C library's to the last bit, since they often become indices. */
static Floats in_each_lane(float (*function)(float, float), Floats a, Floats b) {
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = function(a[lane], b[lane]);
    return a;
}

static Floats power(Floats base, Floats exponent) {
    Ints is_square = exponent == 2, is_cube = exponent == 3, is_root = exponent == 0.5F;
    Ints is_other = ~(is_square | is_cube | is_root);
    Floats square = base * base;
    Floats result = floats_select(is_cube, square * base, square);
    if (any_lane(is_root)) result = floats_select(is_root, floats_sqrt(base), result);
    if (!any_lane(is_other)) return result;
    return floats_select(is_other, in_each_lane(powf, base, exponent), result);
}

static float floor_quotient(float a, float b) {
    return (float)floor((double)a / b);
}

static Floats floor_remainder(Floats a, Floats b) {
    Floats rest = in_each_lane(fmodf, a, b);
    return floats_select((rest != 0) & ((b < 0) ^ (rest < 0)), rest + b, rest);
}

/* In a gradient, c is the output and d its gradient. */
#define FUNCTION(name, value, of_left, of_right)                                                   \
    FLOAT_MAP(name##_value, 2, value)                                                              \
    FLOAT_MAP(name##_left, 4, of_left) FLOAT_MAP(name##_right, 4, of_right)

#define UNLESS_CLAMPED(gradient) floats_where((c > low) & (c < high), gradient)
#define CLAMPED_FUNCTION(name, value, of_left, of_right)                                           \
    FUNCTION(name, floats_clamp(value, low, high), UNLESS_CLAMPED(of_left),                        \
             UNLESS_CLAMPED(of_right))

/* clang-format off */
CLAMPED_FUNCTION(add, a + b, d, d)
CLAMPED_FUNCTION(sub, a - b, d, -d)
CLAMPED_FUNCTION(mul, a * b, d * b, d * a)
CLAMPED_FUNCTION(div, a / b, d / b, -d * c / b)
FUNCTION(maximum, floats_max(a, b), floats_where(a > b, d), floats_where(a <= b, d))
FUNCTION(minimum, floats_min(a, b), floats_where(a < b, d), floats_where(a >= b, d))
FUNCTION(squared_difference, (a - b) * (a - b), 2 * (a - b) * d, 2 * (b - a) * d)
FUNCTION(prelu, floats_leaky_relu(a, b), floats_select(a > 0, d, d * b), floats_where(a < 0, d * a))
FUNCTION(pow, power(a, b), floats_select(a != 0, d * b * c / a, floats_where(b == 1, d)),
         floats_where(a > 0, d * c * floats_log(a)))
FUNCTION(floor_mod, floor_remainder(a, b), d, -d * floats_round((a - c) / b))
FUNCTION(atan2, in_each_lane(atan2f, a, b), floats_where(b != 0, d * b / (a * a + b * b)),
         floats_where(a != 0, -d * a / (a * a + b * b)))
FLOAT_MAP(floor_div_value, 2, in_each_lane(floor_quotient, a, b))
/* clang-format on */

#define WITH_GRADIENTS(name)                                                                       \
    {                                                                                              \
        name##_value, {                                                                            \
            name##_left, name##_right                                                              \
        }                                                                                          \
    }

const BinaryKernels KERNEL_TABLE(binary_kernels) = {{
    [BINARY_ADD] = WITH_GRADIENTS(add),
    [BINARY_SUB] = WITH_GRADIENTS(sub),
    [BINARY_MUL] = WITH_GRADIENTS(mul),
    [BINARY_DIV] = WITH_GRADIENTS(div),
    [BINARY_MAXIMUM] = WITH_GRADIENTS(maximum),
    [BINARY_MINIMUM] = WITH_GRADIENTS(minimum),
    [BINARY_SQUARED_DIFFERENCE] = WITH_GRADIENTS(squared_difference),
    [BINARY_PRELU] = WITH_GRADIENTS(prelu),
    [BINARY_POW] = WITH_GRADIENTS(pow),
    [BINARY_FLOOR_DIV] = {floor_div_value},
    [BINARY_FLOOR_MOD] = WITH_GRADIENTS(floor_mod),
    [BINARY_ATAN2] = WITH_GRADIENTS(atan2),
}};
