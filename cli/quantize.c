#include "call.h"
#include "sample_options.h"

#include "tare/quantize.h"

static const Option output_option[] = {
    {"output", "FILE", "Where to write the quantized model", 'o', .required = true}, {0}};

/* The library's own list, so that every interface has the same options. */
static Option recipe_options[MAX_OPTIONS];

__attribute__((constructor)) static void list_recipe_options(void) {
    const TareOption *option;
    for (size_t i = 0; (option = tare_recipe_option(i)); i++)
        recipe_options[i] = (Option){option->name, option->value, option->help,
                                     .repeats = option->repeats, .is_choice = option->is_choice};
}

static TareStatus read_recipe(const Call *call, TareRecipe **recipe) {
    TareStatus status = tare_recipe_create(recipe);
    for (const Option *option = recipe_options; option->name; option++) {
        size_t count;
        const char *const *values = option_texts(call, option->name, &count);
        for (size_t i = 0; i < count && status == TARE_OK; i++)
            status = tare_recipe_set(*recipe, option->name, option->value ? values[i] : NULL);
    }
    return status;
}

static ExitStatus run(Call *call) {
    TareRecipe *recipe = NULL;
    TareModel *model = NULL;
    TareSamples *samples = NULL;
    TareReport *report = NULL;
    TareStatus status = read_recipe(call, &recipe);
    if (status == TARE_OK) status = tare_model_load(call->operands[0], &model);
    if (status == TARE_OK) status = call_samples(call, &samples);
    if (status == TARE_OK && !call->failed)
        status = tare_quantize_to_file(model, samples, recipe, &call->monitor,
                                       option_text(call, "output"), &report);
    ExitStatus exit_status = call->failed ? EXIT_BAD_CALL : call_finish(call, status, report);
    tare_samples_free(samples);
    tare_model_free(model);
    tare_recipe_free(recipe);
    return exit_status;
}

COMMAND(.name = "quantize", .rank = 10, .run = run, .operands = {"MODEL"},
        .options = {output_option, sample_options, recipe_options, json_option},
        .summary = "Turn a float model and some samples into an integer model, and prove it",
        .details =
            "Give 20 to 500 samples of real input. The result is run in the exact engine on "
            "samples "
            "that were held out; if it falls under --min-sqnr, the fewest operators are promoted, "
            "and if that is not enough nothing is written.",
        .examples = "tare quantize model.tflite --data samples.npz -o model_int8.tflite\n"
                    "tare quantize model.tflite --data photos/ --normalize=-1:1 --target micro -o "
                    "model_int8.tflite\n"
                    "tare quantize model.tflite --scheme float16 -o model_float16.tflite");
