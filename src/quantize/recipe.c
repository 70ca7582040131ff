#include "quantize/recipe.h"

TareRecipe recipe_defaults(void) {
    return (TareRecipe){.target = target_profile(TARE_TARGET_LITERT),
                        .io = UNSTATED_TYPE,
                        .input_type = UNSTATED_TYPE,
                        .output_type = UNSTATED_TYPE,
                        .percentile = 99.99,
                        .min_sqnr = 10};
}

bool recipe_quantizes_activations(const TareRecipe *recipe) {
    return recipe->scheme == SCHEME_INT8 || recipe->scheme == SCHEME_16X8;
}

bool target_takes_16x8(const Target *target) {
    return target_has(target, &(Operator){.code = OP_CONV_2D}, TARE_INT16);
}

static bool check_weights_only(const TareRecipe *recipe) {
    const Target *target = recipe->target;
    const char *scheme = scheme_name(recipe->scheme);
    REQUIRE(recipe->scheme == SCHEME_DYNAMIC ? target->hybrid : target->float16_weights,
            "the target %s cannot run --scheme %s; use int8 or 16x8", target->name, scheme);
    REQUIRE(recipe->io == TARE_FLOAT32 && recipe->input_type == TARE_FLOAT32 &&
                recipe->output_type == TARE_FLOAT32,
            "--scheme %s keeps activations in float, so inputs and outputs are float too", scheme);
    REQUIRE(!recipe->range_count && !recipe->augments && recipe->calibration == CALIBRATION_AUTO,
            "--scheme %s has no activation ranges for --range, --augment or --calibration to set",
            scheme);
    return true;
}

bool recipe_resolve(TareRecipe *recipe) {
    if (recipe->io == UNSTATED_TYPE) {
        bool is_float =
            recipe->target->default_io == TARE_FLOAT32 || !recipe_quantizes_activations(recipe);
        recipe->io = recipe->scheme == SCHEME_16X8 ? TARE_INT16 : recipe->target->default_io;
        if (is_float) recipe->io = TARE_FLOAT32;
    }
    if (recipe->input_type == UNSTATED_TYPE) recipe->input_type = recipe->io;
    if (recipe->output_type == UNSTATED_TYPE) recipe->output_type = recipe->io;
    for (size_t i = 0; i < recipe->keep_count; i++) {
        const Keep *keep = &recipe->keeps[i];
        REQUIRE(keep->type == TARE_INT16 || recipe_allows_float(recipe),
                "--keep %s=%s needs float operators, which %s rules out; keep it in int16",
                keep->pattern, tare_type_name(keep->type),
                recipe->target->float_operators ? "an integer --io" : recipe->target->name);
        REQUIRE(keep->type != TARE_FLOAT16 || recipe->target->float16_weights,
                "--keep %s=float16: the target %s has no float16; use int16 or float32",
                keep->pattern, recipe->target->name);
    }
    REQUIRE(recipe->scheme != SCHEME_16X8 || target_takes_16x8(recipe->target),
            "the target %s has no int16, which --scheme 16x8 needs; use int8",
            recipe->target->name);
    REQUIRE(!recipe->state_count || recipe->input_type == recipe->output_type,
            "--state feeds outputs back as inputs, so both must have one type");
    return recipe_quantizes_activations(recipe) || check_weights_only(recipe);
}

bool recipe_runs(const TareRecipe *recipe, Pass pass) {
    if ((recipe->is_fast && pass != PASS_REWRITE) || recipe->dropped_passes >> pass & 1)
        return false;
    switch (pass) {
    case PASS_TRIM:
    case PASS_RANGES: return recipe->calibration == CALIBRATION_AUTO;
    case PASS_EQUALIZE:
    case PASS_CENTRE: return recipe_runs(recipe, PASS_RANGES);
    case PASS_SATURATE: return recipe_runs(recipe, PASS_RANGES) && !recipe->keeps_outliers;
    /* Both leave the mean error to the bias. */
    case PASS_REFIT:
    case PASS_FEEDBACK: return recipe_runs(recipe, PASS_BIAS);
    case PASS_SPLIT_GATES: return recipe_runs(recipe, PASS_EQUALIZE);
    default: return true;
    }
}

bool recipe_allows_float(const TareRecipe *recipe) {
    return recipe->io == TARE_FLOAT32 && recipe->target->float_operators;
}

bool recipe_is_gated(const TareRecipe *recipe) {
    return isfinite(recipe->min_sqnr);
}

TareType recipe_activation_type(const TareRecipe *recipe) {
    return recipe->scheme == SCHEME_16X8 ? TARE_INT16 : TARE_INT8;
}

const char *scheme_name(Scheme scheme) {
    static const char *const names[] = {"int8", "16x8", "dynamic", "float16"};
    return names[scheme];
}
