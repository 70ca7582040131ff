#include "kernels/wide/errors.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/vector/vector.h"

/* Padding of the lowest float, or -inf, would otherwise overflow every sum of squares. */
static const float LARGEST = 1e14F;

typedef struct {
    Floats exact_squares, came_squares, squares, max, effect, live_low, live_high;
} TotalSums;

typedef struct {
    Floats ideal_squares, squares, max, clipping_squares, rounding_squares, saturated;
    Floats effect, clipping_effect, rounding_effect;
} OwnSums;

ALWAYS_INLINE Floats load_bounded(const float *from, Ints valid) {
    Floats value = floats_max(floats_load(from), floats_splat(-LARGEST));
    return (Floats)((Ints)floats_min(value, floats_splat(LARGEST)) & valid);
}

ALWAYS_INLINE void add_total(const ErrorOperands *operands, size_t at, size_t place, Ints valid,
                             TotalSums *sums) {
    Floats exact = load_bounded(operands->exact + at, valid);
    Floats came = load_bounded(operands->came + at, valid);
    Floats error = floats_abs(came - exact);
    sums->exact_squares = floats_multiply_add(exact, exact, sums->exact_squares);
    sums->came_squares = floats_multiply_add(came, came, sums->came_squares);
    sums->squares = floats_multiply_add(error, error, sums->squares);
    sums->max = floats_max(error, sums->max);

    Floats gradient = (Floats)((Ints)floats_load(operands->gradient + at) & valid);
    sums->effect = floats_multiply_add(gradient, came - exact, sums->effect);
    Ints is_live = floats_abs(gradient) > operands->least_gradient;
    Floats live = (Floats)((Ints)exact & is_live);
    sums->live_low = floats_min(live, sums->live_low);
    sums->live_high = floats_max(live, sums->live_high);
    Floats low = floats_load(operands->lows + place), high = floats_load(operands->highs + place);
    floats_store(operands->lows + place, floats_select(valid, floats_min(exact, low), low));
    floats_store(operands->highs + place, floats_select(valid, floats_max(exact, high), high));
}

ALWAYS_INLINE void add_own(const ErrorOperands *operands, float per_step, size_t at, size_t place,
                           Ints valid, OwnSums *sums) {
    Floats ideal = load_bounded(operands->ideal + at, valid);
    /* What upstream errors push out of the range is no fault of the range's. */
    Floats exact = load_bounded(operands->exact + at, valid);
    ideal = floats_clamp(ideal, floats_min(exact, floats_splat(operands->low)),
                         floats_max(exact, floats_splat(operands->high)));
    Floats gradient = (Floats)((Ints)floats_load(operands->gradient + at) & valid);
    Floats error = load_bounded(operands->came + at, valid) - ideal;
    Floats clamped = floats_clamp(ideal, floats_splat(operands->low), floats_splat(operands->high));
    /* Within half a step of the range, the end code is just the nearest one. */
    clamped = floats_select(floats_abs(clamped - ideal) > operands->step / 2, clamped, ideal);
    Floats clipping = clamped - ideal, steps = clamped * per_step;
    Floats rounding = (floats_round(steps) - steps) * operands->step;
    sums->ideal_squares = floats_multiply_add(ideal, ideal, sums->ideal_squares);
    sums->squares = floats_multiply_add(error, error, sums->squares);
    sums->max = floats_max(floats_abs(error), sums->max);
    sums->clipping_squares = floats_multiply_add(clipping, clipping, sums->clipping_squares);
    sums->rounding_squares = floats_multiply_add(rounding, rounding, sums->rounding_squares);
    sums->saturated -= floats_from_ints(floats_abs(clipping) > operands->step);

    Floats effect = gradient * rounding;
    sums->effect = floats_multiply_add(gradient, error, sums->effect);
    sums->clipping_effect = floats_multiply_add(gradient, clipping, sums->clipping_effect);
    sums->rounding_effect += effect;
    float *noises = operands->noises + place;
    floats_store(noises, floats_multiply_add(effect, effect, floats_load(noises)));
}

static float lanes_sum(Floats vector) {
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += vector[lane];
    return sum;
}

static float lanes_max(Floats vector) {
    float max = vector[0];
    for (int lane = 1; lane < LANES; lane++)
        max = MAX(max, vector[lane]);
    return max;
}

/* Two loops over each period, because one would have more sums than there are registers. */
static void sum(const ErrorOperands *given, ErrorSums *sums) {
    const ErrorOperands operands = *given; /* a copy, which no store can alias */
    float per_step = operands.step > 0 ? 1 / operands.step : 0;
    Ints all = first_lanes(LANES);
    TotalSums total = {0};
    OwnSums own = {0};
    for (size_t first = 0; first < operands.count; first += operands.period) {
        size_t count = MIN(operands.period, operands.count - first), whole = count / LANES * LANES;
        for (size_t i = 0; i < whole; i += LANES)
            add_total(&operands, first + i, i, all, &total);
        for (size_t i = 0; i < whole; i += LANES)
            add_own(&operands, per_step, first + i, i, all, &own);
        if (whole == count) continue;
        add_total(&operands, first + whole, whole, first_lanes(count - whole), &total);
        add_own(&operands, per_step, first + whole, whole, first_lanes(count - whole), &own);
    }
    *sums = (ErrorSums){.exact_squares = lanes_sum(total.exact_squares),
                        .ideal_squares = lanes_sum(own.ideal_squares),
                        .came_squares = lanes_sum(total.came_squares),
                        .total_squares = lanes_sum(total.squares),
                        .own_squares = lanes_sum(own.squares),
                        .total_max = lanes_max(total.max),
                        .own_max = lanes_max(own.max),
                        .clipping_squares = lanes_sum(own.clipping_squares),
                        .rounding_squares = lanes_sum(own.rounding_squares),
                        .saturated = lanes_sum(own.saturated),
                        .total_effect = lanes_sum(total.effect),
                        .own_effect = lanes_sum(own.effect),
                        .clipping_effect = lanes_sum(own.clipping_effect),
                        .rounding_effect = lanes_sum(own.rounding_effect),
                        .live_low = 0 - lanes_max(-total.live_low),
                        .live_high = lanes_max(total.live_high)};
}

static float keep_gradient(const float *from, float *to, size_t count) {
    Floats squares = {0};
    for (size_t i = 0; i < count; i += LANES) {
        Floats value = floats_load(from + i);
        value = (Floats)((Ints)value & (floats_abs(value) < LARGEST) & first_lanes(count - i));
        squares += value * value;
        floats_store(to + i, value);
    }
    return lanes_sum(squares);
}

static void map_channels(const ChannelMap *map, const float *from, float *to, size_t count) {
    const float *gains = map->gains, *offsets = map->offsets, *unknown = map->unknown;
    size_t channels = map->channels;
    for (size_t row = 0; row < count; row += channels) {
        size_t c = 0;
        for (; c + LANES <= channels; c += LANES) {
            Floats gain = floats_load(gains + c);
            Floats mapped = gain * floats_load(from + row + c) + floats_load(offsets + c);
            if (unknown) mapped = floats_select(gain != 0, mapped, floats_load(unknown + row + c));
            floats_store(to + row + c, mapped);
        }
        for (; c < channels; c++)
            to[row + c] =
                unknown && gains[c] == 0 ? unknown[row + c] : gains[c] * from[row + c] + offsets[c];
    }
}

const ErrorKernels KERNEL_TABLE(error_kernels) = {sum, keep_gradient, map_channels};
