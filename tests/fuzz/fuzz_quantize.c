/* Any model that runs is refused or quantized, by any recipe, and the result can be compared. */
#include "mutate.h"
#include "trial.h"

MUTATES_MODELS

static const char *const settings[][2] = {
    {"scheme", "16x8"},
    {"scheme", "dynamic"},
    {"scheme", "float16"},
    {"target", "micro"},
    {"target", "edgetpu"},
    {"target", "hexagon"},
    {"target", "ethos-u"},
    {"io", "int8"},
    {"io", "uint8"},
    {"effort", "fast"},
    {"effort", "fast"},
    {"calibration", "entropy"},
    {"calibration", "mse"},
    {"calibration", "ema"},
    {"calibration", "percentile"},
    {"weights", "per-tensor"},
    {"activations", "symmetric"},
    {"min-sqnr", "none"},
    {"min-sqnr", "none"},
    {"min-sqnr", "50"},
    {"keep", "*[2468]=int16"},
    {"keep", "*[135]=float16"},
    {"keep", "*[1-3]=float32"},
    {"range", "t1=-1:1"},
    {"state", "t0=t1"},
    {"state", "t1=t2"},
    {"split-outputs", NULL},
    {"augment", NULL},
    {"keep-outliers", NULL},
};

static bool pick_recipe(Dice *dice, TareRecipe *recipe) {
    for (size_t left = roll(dice, 4); left > 0; left--) {
        const char *const *setting = ONE_OF(dice, settings);
        TRY(tare_recipe_set(recipe, setting[0], setting[1]) == TARE_OK);
    }
    return tare_recipe_set(recipe, "threads", "1") == TARE_OK;
}

static void compare(const TareModel *model, const TareModel *other, const TareSamples *samples) {
    TareReport *report;
    if (tare_compare(model, other, samples, &(TareCompareOptions){.threads = 1}, &report) ==
        TARE_OK)
        render_and_free(report);
}

/* A quantized model from elsewhere may differ from the float one in any way. */
static void compare_with_mutant(Dice *dice, const TareModel *model, const TareModel *quantized,
                                const TareSamples *samples) {
    SCOPED_ARENA(arena);
    Bytes file;
    file.data = tare_model_bytes(quantized, &file.size);
    TareModel *mutant;
    Trial trial;
    if (!mutate_fields(&arena, dice, &file) ||
        tare_model_from_bytes(file.data, file.size, &mutant) != TARE_OK)
        return;
    if (try_model(&arena, dice, mutant, 1, &trial)) compare(model, mutant, samples);
    tare_model_free(mutant);
}

static void quantize(Dice *dice, const TareModel *model, const TareSamples *samples) {
    TareRecipe *recipe;
    TareModel *quantized;
    TareReport *report;
    if (tare_recipe_create(&recipe) != TARE_OK) return;
    if (pick_recipe(dice, recipe) &&
        tare_quantize(model, samples, recipe, NULL, &quantized, &report) == TARE_OK) {
        render_and_free(report);
        if (roll(dice, 2))
            compare(model, quantized, samples);
        else
            compare_with_mutant(dice, model, quantized, samples);
        tare_model_free(quantized);
    }
    tare_recipe_free(recipe);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const size_t counts[] = {1, 2, 3, 3, 3, 11, 21};
    SCOPED_ARENA(arena);
    Dice dice = begin_input((Bytes){data, size});
    TareModel *model;
    TareSamples *samples;
    Trial trial;
    if (tare_model_from_bytes(data, size, &model) != TARE_OK) return 0;
    if (try_model(&arena, &dice, model, ONE_OF(&dice, counts), &trial) &&
        tare_samples_from_arrays(trial.arrays, trial.count, NULL, &samples) == TARE_OK) {
        quantize(&dice, model, samples);
        tare_samples_free(samples);
    }
    tare_model_free(model);
    return 0;
}
