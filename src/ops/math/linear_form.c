/* The runtimes' result is the floor of a linear function of the two codes, plus rounding noise of
 * about a millionth of a step. So a linear form can be wrong only for the few pairs that come that
 * close to a step. This finds them, and tries nearby factors for one with a bias that suits all. */
#include "ops/math/linear_form.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/progression.h"
#include "ops/math/rescale.h"

enum {
    REACH = 2, /* of the search, in units of a factor */
    MOST_CLOSE_PAIRS = 512,
    LEAST_SHIFT = 16,
    MOST_SHIFT = 26,
};

typedef struct {
    int32_t codes[2], result;
} Pair;

typedef struct {
    const CodeArithmetic *arithmetic;
    LinearForm nearest;
    int32_t margin; /* no candidate, nor the runtimes' sum, is this far from the nearest form */
    Pair close[MOST_CLOSE_PAIRS];
    size_t close_count;
} Search;

static int32_t exact_result(const CodeArithmetic *arithmetic, const int32_t *codes) {
    const CodeOutput *output = &arithmetic->output;
    int32_t terms[2];
    for (size_t slot = 0; slot < 2; slot++) {
        const CodeInput *input = &arithmetic->inputs[slot];
        int32_t value = (codes[slot] - input->zero_point) * (1 << arithmetic->headroom);
        terms[slot] = multiply_as(output, value, input->multiplier);
    }
    int32_t sum = arithmetic->subtracts ? terms[0] - terms[1] : terms[0] + terms[1];
    return place_code(output, multiply_as(output, sum, output->multiplier));
}

static double real_of(TareMultiplier multiplier) {
    return ldexp(multiplier.mantissa, multiplier.exponent - 31);
}

/* Takes the most fraction bits with which no sum overflows. */
static bool round_factors(Search *search) {
    const CodeArithmetic *arithmetic = search->arithmetic;
    double unit = real_of(arithmetic->output.multiplier); /* of the runtimes' sum, in steps */
    double slopes[2], offset = arithmetic->output.zero_point + 0.5, reach = 1;
    for (size_t slot = 0; slot < 2; slot++) {
        const CodeInput *input = &arithmetic->inputs[slot];
        slopes[slot] = ldexp(real_of(input->multiplier) * unit, arithmetic->headroom);
        if (slot && arithmetic->subtracts) slopes[slot] *= -1;
        offset -= slopes[slot] * input->zero_point;
        reach += 128 * fabs(slopes[slot]);
    }
    int shift = MIN(30 - ilogb(reach + fabs(offset)), MOST_SHIFT);
    if (shift < LEAST_SHIFT) return false;
    search->nearest = (LinearForm){
        {(int32_t)lround(ldexp(slopes[0], shift)), (int32_t)lround(ldexp(slopes[1], shift))},
        (int32_t)lround(ldexp(offset, shift)),
        shift};
    /* Each input's two roundings move the sum by at most a unit, and the output's first by one. */
    int32_t noise = (int32_t)ceil(ldexp(3 * unit, shift)) + 128 + 1;
    search->margin = 2 * 128 * REACH + 2 * noise;
    return true;
}

static bool find_close_pairs(Search *search) {
    const LinearForm form = search->nearest;
    const uint32_t mask = (1U << form.shift) - 1, width = 2 * (uint32_t)search->margin;
    const int spare = 32 - form.shift;
    if (width > mask) return false;
    for (int32_t a = INT8_MIN; a <= INT8_MAX; a++) {
        uint32_t sum = (uint32_t)(a * form.factors[0] + INT8_MIN * form.factors[1] + form.bias +
                                  search->margin);
        if (!progression_dips_under(sum << spare, (uint32_t)form.factors[1] << spare,
                                    width << spare))
            continue;
        for (int32_t b = INT8_MIN; b <= INT8_MAX; b++) {
            if ((sum & mask) < width) {
                if (search->close_count == MOST_CLOSE_PAIRS) return false;
                Pair *pair = &search->close[search->close_count++];
                *pair = (Pair){{a, b}};
                pair->result = exact_result(search->arithmetic, pair->codes);
            }
            sum += (uint32_t)form.factors[1];
        }
    }
    return true;
}

/* Each close pair bounds the bias, except on a side where its result is clamped anyway. */
static bool fit_bias(const Search *search, LinearForm *form) {
    const CodeOutput *output = &search->arithmetic->output;
    int64_t step = INT64_C(1) << form->shift, slack = search->margin - 2 * 128 * REACH - 1;
    int64_t low = form->bias - slack, high = form->bias + slack;
    for (size_t i = 0; i < search->close_count && low <= high; i++) {
        const Pair *pair = &search->close[i];
        int64_t least = pair->result * step - (int64_t)pair->codes[0] * form->factors[0] -
                        (int64_t)pair->codes[1] * form->factors[1];
        if (pair->result > output->low) low = MAX(low, least);
        if (pair->result < output->high) high = MIN(high, least + step - 1);
    }
    form->bias = (int32_t)low;
    return low <= high;
}

LinearForm linear_form_of(const CodeArithmetic *arithmetic) {
    Search search = {arithmetic};
    if (!round_factors(&search) || !find_close_pairs(&search)) return (LinearForm){0};
    for (int32_t first = -REACH; first <= REACH; first++) {
        for (int32_t second = -REACH; second <= REACH; second++) {
            LinearForm form = search.nearest;
            form.factors[0] += first;
            form.factors[1] += second;
            if (fit_bias(&search, &form)) return form;
        }
    }
    return (LinearForm){0};
}
