#include "kernels/wide/normalize.h"

#include <float.h>

#include "kernels/vector/across.h"
#include "kernels/vector/functions.h"
#include "kernels/vector/map_loops.h"

/* Below this, a row's length counts as this. */
#define SHORTEST_LENGTH 1e-6F

/* Combines `value`, an expression in the element index `at`, over a row: one result in each lane.
 */
#define FOLD_ROW(depth, identity, combine, value)                                                  \
    __extension__({                                                                                \
        Floats folded = floats_splat(identity), term;                                              \
        size_t at = 0;                                                                             \
        for (;; at += LANES) {                                                                     \
            term = (value);                                                                        \
            if (at + LANES >= (depth)) break;                                                      \
            folded = combine(term, folded);                                                        \
        }                                                                                          \
        floats_select(first_lanes((depth)-at), combine(term, folded), folded);                     \
    })
#define SUM_ROW(depth, value) floats_total(FOLD_ROW(depth, 0, floats_add, value))

#define ROW_KERNEL(name)                                                                           \
    static void name(const RowSettings *settings, const float *const *inputs, float *output,       \
                     MAY_BE_UNUSED float *scratch)
#define ROW_OPERANDS                                                                               \
    const size_t depth = settings->depth;                                                          \
    MAY_BE_UNUSED const float *x = inputs[0], *y = inputs[1], *dy = inputs[2]
#define AT(row) floats_load((row) + at)

ALWAYS_INLINE Floats kept(float *to, Floats vector) {
    floats_store(to, vector);
    return vector;
}

ALWAYS_INLINE float row_highest(const float *x, size_t depth, float factor) {
    return floats_highest(FOLD_ROW(depth, -FLT_MAX, floats_max, AT(x) * factor));
}

ROW_KERNEL(softmax) {
    ROW_OPERANDS;
    float beta = settings->beta, sign = beta < 0 ? -1 : 1;
    float peak = sign * row_highest(x, depth, sign);
    float share = 1 / SUM_ROW(depth, kept(scratch + at, floats_decay((AT(x) - peak) * beta)));
    STORE_FLOATS(output, depth, AT(scratch) * share)
}

ROW_KERNEL(softmax_gradient) {
    ROW_OPERANDS;
    float beta = settings->beta, mean = SUM_ROW(depth, AT(y) * AT(dy));
    STORE_FLOATS(output, depth, beta * AT(y) * (AT(dy) - mean))
}

ROW_KERNEL(log_softmax) {
    ROW_OPERANDS;
    float peak = row_highest(x, depth, 1);
    float log_sum = logf(SUM_ROW(depth, floats_decay(AT(x) - peak)));
    STORE_FLOATS(output, depth, AT(x) - peak - log_sum)
}

ROW_KERNEL(log_softmax_gradient) {
    ROW_OPERANDS;
    float total = SUM_ROW(depth, AT(dy));
    STORE_FLOATS(output, depth, AT(dy) - floats_decay(AT(y)) * total)
}

ALWAYS_INLINE float row_length(const float *x, size_t depth) {
    float length = sqrtf(SUM_ROW(depth, AT(x) * AT(x)));
    return length < SHORTEST_LENGTH ? SHORTEST_LENGTH : length;
}

ROW_KERNEL(l2) {
    ROW_OPERANDS;
    float share = 1 / row_length(x, depth);
    STORE_FLOATS(output, depth, AT(x) * share)
}

ROW_KERNEL(l2_gradient) {
    ROW_OPERANDS;
    float length = row_length(x, depth), share = 1 / length;
    float along = length > SHORTEST_LENGTH ? SUM_ROW(depth, AT(y) * AT(dy)) : 0;
    STORE_FLOATS(output, depth, (AT(dy) - AT(y) * along) * share)
}

/* Sums each element's neighbours in a row that has `radius` zeros at both ends. */
ALWAYS_INLINE Floats neighbour_sum(const float *padded, size_t radius) {
    Floats sum = {0};
    for (size_t offset = 0; offset <= 2 * radius; offset++)
        sum += floats_load(padded + offset);
    return sum;
}

/* Leaves the squares in `padded`, between their zeros. */
static void pad_squares(const RowSettings *settings, const float *x, float *padded) {
    size_t depth = settings->depth, radius = settings->radius;
    memset(padded, 0, (depth + 2 * radius) * sizeof *padded);
    STORE_FLOATS(padded + radius, depth, AT(x) * AT(x))
}

ALWAYS_INLINE Floats energy(const RowSettings *settings, const float *padded) {
    return settings->bias + settings->alpha * neighbour_sum(padded, settings->radius);
}

ALWAYS_INLINE Floats damping(const RowSettings *settings, Floats level) {
    if (settings->beta == 0) return floats_splat(1);
    return floats_exp(-settings->beta * floats_log(level));
}

ROW_KERNEL(local_response) {
    ROW_OPERANDS;
    pad_squares(settings, x, scratch);
    STORE_FLOATS(output, depth, AT(x) * damping(settings, energy(settings, scratch + at)))
}

ROW_KERNEL(local_response_gradient) {
    ROW_OPERANDS;
    size_t radius = settings->radius;
    float *levels = scratch + depth + 2 * radius + KERNEL_OVERREAD / sizeof(float);
    pad_squares(settings, x, scratch);
    STORE_FLOATS(levels, depth, energy(settings, scratch + at))
    STORE_FLOATS(scratch + radius, depth, AT(dy) * AT(y) / AT(levels))
    float pull = 2 * settings->alpha * settings->beta;
    STORE_FLOATS(output, depth,
                 AT(dy) * damping(settings, AT(levels)) -
                     pull * AT(x) * neighbour_sum(scratch + at, radius))
}

const NormalizeKernels KERNEL_TABLE(normalize_kernels) = {
    .values = {softmax, log_softmax, l2, local_response},
    .gradients = {softmax_gradient, log_softmax_gradient, l2_gradient, local_response_gradient},
};
