/* Chooses how each panel's sums become codes, and proves the float form exact where it is used.
 *
 * On either side of zero the runtimes' roundings add up to floor((sum * mantissa + nudge) /
 * 2^shift). Moving whole multiples of the mantissa from the nudge into the bias leaves a small
 * rest, and puts the sums that matter between 0 and 2^24, where floats are exact. The mantissa is
 * split into a float and a remainder. The last multiply-add truncates, so it loses nothing that the
 * floor would keep; all the error is in the remainder's term, and it changes no code unless a sum
 * comes that close to a step. */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "kernels/progression.h"
#include "ops/matrix/integer/convolution.h"

enum {
    LARGEST_SHIFT = 46, /* 256 codes then span at most 2^24 sums */
    FINE_BITS = 7,      /* of the mantissa that a float cannot hold */
    /* The rest is under 2^31, so its float is within 64; the term is under 2^32, so within 256. */
    TERM_ERROR = 64 + 256,
    LARGEST_CODE = 255, /* and the largest distance from a zero point */
};

typedef struct {
    float coarse, fine, above, below;
    int32_t offset;
    bool is_two_sided;
} FloatScale;

/* Whether any sum x, for any of 256 steps k, may have x * mantissa + rest near k * 2^shift. The
 * search counts in 2^-32 of the mantissa, and each step's rounding adds up to less than DRIFT. */
static bool comes_near_a_step(int64_t mantissa, int64_t rest, int shift) {
    enum { DRIFT = 140 };
    double unit = 0x1p32 / fabs((double)mantissa), reach = TERM_ERROR * unit + DRIFT;
    int64_t step = (int64_t)((double)(INT64_C(1) << shift) * unit + 0.5);
    int64_t start = (int64_t)(reach - (double)rest * unit);
    return progression_dips_under((uint32_t)start, (uint32_t)step, (uint32_t)(2 * reach) + 1);
}

static int32_t exact_code(const OutputCodes *codes, TareMultiplier multiplier, int64_t sum) {
    int64_t code =
        (codes->single_rounding ? tare_multiply_single : tare_multiply)((int32_t)sum, multiplier);
    return (int32_t)CLAMP(code + codes->zero_point, codes->low, codes->high);
}

static int64_t sum_of_magnitudes(const Convolution *plan, size_t channel) {
    const FilterLayout *filter = &plan->task.filter;
    int64_t sum = 0;
    for (const WeightGroup *group = plan->weight_groups; group < plan->weight_groups + plan->steps;
         group++) {
        ptrdiff_t first = group->first + (ptrdiff_t)channel * filter->output_stride;
        for (ptrdiff_t i = 0; i < (ptrdiff_t)group->count; i++)
            sum += abs(filter_weight(filter, plan->task.weights, first + i * plan->group_stride));
    }
    return sum;
}

/* A channel with so small a multiplier is dead, as a rule: its code never changes. */
static bool scale_as_constant(const Convolution *plan, size_t channel, int64_t bias,
                              FloatScale *scale) {
    const ConvolutionTask *task = &plan->task;
    TareMultiplier multiplier = task->multipliers[channel];
    if (multiplier.mantissa && !task->weights) return false;
    int64_t reach = multiplier.mantissa ? LARGEST_CODE * sum_of_magnitudes(plan, channel) : 0;
    if (llabs(bias) + reach > INT32_MAX) return false;
    int32_t code = exact_code(&task->codes, multiplier, bias - reach);
    *scale = (FloatScale){.above = (float)(code - task->codes.low),
                          .below = (float)(code - task->codes.low)};
    return code == exact_code(&task->codes, multiplier, bias + reach);
}

static bool scale_channel(const Convolution *plan, size_t channel, FloatScale *scale) {
    const ConvolutionTask *task = &plan->task;
    const OutputCodes *codes = &task->codes;
    int64_t bias = task->bias ? integer_at(task->bias_type, task->bias, channel) : 0;
    int64_t mantissa = task->multipliers[channel].mantissa, half = INT64_C(1) << 30;
    int exponent = task->multipliers[channel].exponent, shift = 31 - exponent;
    if (!mantissa || shift > LARGEST_SHIFT) return scale_as_constant(plan, channel, bias, scale);

    /* The first of two roundings moves a result 2^30 away from zero. */
    bool rounds_twice = !codes->single_rounding && exponent < 0;
    bool is_two_sided = rounds_twice && codes->low < codes->zero_point;
    int64_t nudge = (INT64_C(1) << (shift - 1)) * (1 + 2 * (codes->zero_point - codes->low));
    if (rounds_twice && !is_two_sided) nudge += half;
    int64_t offset = llround((double)nudge / (double)mantissa), rest = nudge - offset * mantissa;
    int64_t above = rest + (is_two_sided ? half : 0), below = rest - (is_two_sided ? half : 0);

    int64_t products = (int64_t)plan->steps * (int64_t)group_length(plan);
    int64_t largest_sum = llabs(bias) + products * LARGEST_CODE * LARGEST_CODE + llabs(offset);
    if (largest_sum > INT32_MAX >> MAX(exponent, 0) || (is_two_sided && mantissa < 0)) return false;

    int64_t fine = mantissa % (1 << FINE_BITS);
    float unit = 1 / (float)(INT64_C(1) << shift);
    *scale = (FloatScale){(float)(mantissa - fine) * unit,
                          (float)fine * unit,
                          (float)above * unit,
                          (float)below * unit,
                          (int32_t)offset,
                          is_two_sided};
    if (!fine && rest % (1 << FINE_BITS) == 0) return true; /* nothing is rounded */
    return !comes_near_a_step(mantissa, above, shift) &&
           !(is_two_sided && comes_near_a_step(mantissa, below, shift));
}

/* END_AT_SUMS if some channel has no exact float form. */
static Ending scale_with_floats(Convolution *plan, Panel *panel, ScaleValue *scales) {
    size_t width = panel_width(plan, panel);
    Ending ending = END_ONE_SIDED;
    panel->is_shuffled = plan->finishing->shuffles_lanes && panel->scaling.vectors == 4;
    for (size_t i = 0; i < panel->scaling.channels; i++) {
        FloatScale scale;
        if (!scale_channel(plan, panel->channel + i, &scale)) {
            panel->is_shuffled = false;
            return END_AT_SUMS;
        }
        ScaleValue *to = scales + lane_of(panel, plan->multiplying->lanes, i);
        to[SCALE_COARSE * width].real = scale.coarse;
        to[SCALE_FINE * width].real = scale.fine;
        to[SCALE_ABOVE * width].real = scale.above;
        to[SCALE_BELOW * width].real = scale.below;
        to[SCALE_TURN * width].whole = scale.offset;
        if (scale.is_two_sided) ending = END_TWO_SIDED;
    }
    for (size_t i = 0; i < width; i++)
        plan->offsets[panel->lane + i] = scales[SCALE_TURN * width + i].whole;
    return ending;
}

static Ending choose_ending(Convolution *plan, Panel *panel, ScaleValue *scales) {
    const ConvolutionTask *task = &plan->task;
    if (task->codes.type == TARE_CODES_INT16) return END_AT_SUMS;
    if (plan->finishing->takes_scales)
        return task->bias || !task->has_bias ? scale_with_floats(plan, panel, scales) : END_AT_SUMS;
    for (size_t i = 0; i < panel->scaling.channels; i++)
        if (panel->scaling.exponents[i] >= 0 || task->codes.single_rounding) return END_AT_SUMS;
    return task->codes.low == task->codes.zero_point ? END_ONE_SIDED : END_TWO_SIDED;
}

static void choose_kernels(const Convolution *plan, Panel *panel, Ending ending) {
    ProductFunction *const *kernels = panel_kernels(plan, panel);
    int size = __builtin_ctzl(panel->scaling.vectors);
    if (plan->sliding)
        panel->slide = plan->sliding->by_stride[plan->task.window.rows.stride - 1][size];
    if (ending != END_AT_SUMS && kernels[ending] && !plan->winograd && !plan->sliding) {
        panel->multiply = kernels[ending];
        return;
    }
    panel->multiply = kernels[END_AT_SUMS];
    panel->finish = plan->finishing->bytes[size][ending];
    if (!panel->finish && !plan->task.wide) panel->finish = plan->finishing->general;
}

bool convolution_plan_scales(Arena *arena, Convolution *plan) {
    const OutputCodes *codes = &plan->task.codes;
    int32_t *mantissas, *exponents;
    ScaleValue *scales;
    TRY(ALLOCATE(arena, mantissas, plan->lanes) && ALLOCATE(arena, exponents, plan->lanes));
    TRY(ALLOCATE(arena, plan->offsets, plan->lanes) &&
        ALLOCATE(arena, scales, SCALE_FIELDS * plan->lanes));
    for (Panel *panel = plan->panels; panel < plan->panels + plan->panel_count; panel++) {
        Scaling *scaling = &panel->scaling;
        for (size_t i = 0; i < scaling->channels; i++) {
            TareMultiplier multiplier = plan->task.multipliers[panel->channel + i];
            mantissas[panel->lane + i] = multiplier.mantissa;
            exponents[panel->lane + i] = multiplier.mantissa ? multiplier.exponent : -1;
        }
        scaling->mantissas = mantissas + panel->lane;
        scaling->exponents = exponents + panel->lane;
        scaling->scales = scales + SCALE_FIELDS * panel->lane;
        scaling->codes = *codes;
        scaling->lows = (uint8_t)codes->low * 0x1010101U;
        scaling->spans = (uint8_t)(codes->high - codes->low) * 0x1010101U;
        choose_kernels(plan, panel,
                       choose_ending(plan, panel, scales + SCALE_FIELDS * panel->lane));
    }
    return true;
}
