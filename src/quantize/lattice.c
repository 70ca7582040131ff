#include "quantize/lattice.h"

#include "quantize/lower/lower.h"
#include "quantize/sort.h"

enum { MOST_VALUES = 1024, STEPS = UINT8_MAX };

static size_t pick_values(const Baseline *baseline, size_t input, float *values) {
    size_t elements = tensor_elements(baseline->graph->inputs.items[input]);
    size_t total = elements * baseline->count, count = 0;
    for (size_t i = 0; i < total && count < MOST_VALUES; i += total / MOST_VALUES | 1)
        values[count++] = ((const float *)baseline->inputs[i / elements][input])[i % elements];
    sort_floats(values, count);
    return count;
}

/* As a share of the spacing: enough for samples that were stored in float16. */
static const float MOST_DEVIATION = 0.15F;

/* 0 if the values have no spacing that fits the range in 8 bits. No gap is too small to count,
 * since it may be all that a feature in small units has. */
static float find_spacing(const float *sorted, size_t count, Range range) {
    float width = range.high - range.low, least = width;
    for (size_t i = 1; i < count; i++)
        if (sorted[i] > sorted[i - 1]) least = fminf(least, sorted[i] - sorted[i - 1]);
    float spacing = width / roundf(width / least);
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(remainderf(sorted[i] - range.low, spacing)) < MOST_DEVIATION * spacing))
            return 0;
    return range_span(range) < (STEPS + 0.5F) * spacing ? spacing : 0;
}

/* In steps of that spacing. */
static double mean_squared_error(const float *values, size_t count, TareAffine affine,
                                 float spacing) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t code = tare_affine_quantize(affine, values[i], TARE_ROUND_AWAY);
        double error = (tare_affine_dequantize(affine, code) - values[i]) / spacing;
        sum += error * error;
    }
    return sum / (double)count;
}

static void pin_input(const TareRecipe *recipe, const float *values, size_t count, Choice *choice) {
    Range seen = range_with_zero(choice->range);
    float spacing = find_spacing(values, count, choice->range);
    if (!(spacing > 0)) return;
    /* A few levels get several codes each, for the sake of whatever shares their scale. */
    float scale = spacing / floorf(fmaxf((STEPS + 0.5F) * spacing / range_span(seen), 1));
    /* Values from -1 to 1 lie half way between the codes of their own spacing. A step that is a
     * hair shorter takes them out of that tie. */
    const float scales[] = {scale, scale * STEPS / (STEPS + 1)};
    double least = 0.1; /* a little over what any scale gives values that are not on its steps */
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        float below = scales[i] * roundf(STEPS * -seen.low / range_span(seen));
        Range range = {-below, STEPS * scales[i] - below};
        double error =
            mean_squared_error(values, count, activation_affine(recipe, range, TARE_INT8), scale);
        if (error >= least) continue;
        least = error;
        choice->range = range;
        choice->is_pinned = true;
        choice->is_exact = error < 1e-4;
    }
}

bool pin_lattice_inputs(const Subject *subject, const Study *study, Draft *draft) {
    SCOPED_ARENA(scratch);
    TensorList inputs = subject->runnable->inputs;
    float *values;
    if (recipe_activation_type(subject->recipe) != TARE_INT8) return true;
    TRY(ALLOCATE(&scratch, values, MOST_VALUES));
    for (size_t i = 0; i < inputs.count; i++) {
        Choice *choice = &draft->choices[inputs.items[i]->index];
        if (!is_real_activation(inputs.items[i]) || choice->is_pinned) continue;
        if (choice->range.high > choice->range.low)
            pin_input(subject->recipe, values, pick_values(&study->baseline, i, values), choice);
    }
    return true;
}
