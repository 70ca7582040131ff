#include "report/params.h"

#include "base/numbers.h"

#include <math.h>

static bool adopt_parameters(const TareParamsOptions *asked, TareAffine *affine) {
    REQUIRE(!asked->symmetric, "a given scale and zero point cannot be made symmetric");
    REQUIRE(isnormal(asked->scale) && asked->scale > 0,
            "the scale is %g, but must be positive, finite and normal", asked->scale);
    *affine = tare_affine_from(asked->scale, asked->zero_point, asked->codes);
    REQUIRE(asked->zero_point >= affine->lowest && asked->zero_point <= affine->highest,
            "the zero point is %d, but must be a code from %d to %d", asked->zero_point,
            affine->lowest, affine->highest);
    return true;
}

static bool choose_parameters(TareParamsOptions *asked, TareAffine *affine) {
    if (asked->source == TARE_PARAMS_GIVEN) return adopt_parameters(asked, affine);
    if (asked->source == TARE_PARAMS_FROM_VALUES) {
        REQUIRE(asked->value_count > 0, "give a range, some values, or a scale");
        asked->low = asked->high = asked->values[0];
        for (size_t i = 1; i < asked->value_count; i++) {
            asked->low = MIN(asked->low, asked->values[i]);
            asked->high = MAX(asked->high, asked->values[i]);
        }
    }
    REQUIRE(isfinite(asked->low) && isfinite(asked->high) && asked->low <= asked->high,
            "the range %g:%g must be finite, with its lower end first", asked->low, asked->high);
    *affine = asked->symmetric ? tare_affine_symmetric(asked->low, asked->high, asked->codes)
                               : tare_affine_asymmetric(asked->low, asked->high, asked->codes);
    return true;
}

static bool try_values(Arena *arena, Working *working) {
    const TareParamsOptions *asked = &working->asked;
    size_t count = asked->value_count;
    TRY(ALLOCATE(arena, working->codes, count) && ALLOCATE(arena, working->restored, count) &&
        ALLOCATE(arena, working->errors, count) && ALLOCATE(arena, working->clipped, count));
    TareAffine affine = working->affine;
    TareAffine unclamped = {affine.scale, affine.zero_point, INT32_MIN, INT32_MAX};
    for (size_t i = 0; i < count; i++) {
        float value = asked->values[i];
        working->codes[i] = tare_affine_quantize(affine, value, asked->rounding);
        working->restored[i] = tare_affine_dequantize(affine, working->codes[i]);
        working->errors[i] = working->restored[i] - value;
        working->clipped[i] =
            working->codes[i] != tare_affine_quantize(unclamped, value, asked->rounding);
    }
    return true;
}

static bool calculate(const TareParamsOptions *options, TareReport *report) {
    REQUIRE((unsigned)options->source <= TARE_PARAMS_GIVEN &&
                (unsigned)options->codes <= TARE_CODES_INT16 &&
                (unsigned)options->rounding <= TARE_ROUND_ZERO,
            "the source, the codes or the rounding is none of its enum's values");
    for (size_t i = 0; i < options->value_count; i++)
        REQUIRE(isfinite(options->values[i]), "value %zu is %g, but must be finite as a float32", i,
                options->values[i]);
    Working *working = NULL;
    TRY(ALLOCATE(&report->arena, working, 1));
    report->result = working;
    working->asked = *options;
    TRY(DUPLICATE(&report->arena, working->asked.values, options->values, options->value_count));
    TRY(choose_parameters(&working->asked, &working->affine));
    working->covered[0] = tare_affine_dequantize(working->affine, working->affine.lowest);
    working->covered[1] = tare_affine_dequantize(working->affine, working->affine.highest);
    return try_values(&report->arena, working);
}

TareStatus tare_params(const TareParamsOptions *options, TareReport **report) {
    TareReport *made = report_new(&params_renderers);
    return report_finish(made, made && calculate(options, made), report);
}
