/* quantize MODEL SAMPLES OUTPUT writes an all-int8 model for TFLite Micro. */
#include <stdio.h>
#include <tare/tare.h>

static void print_warning(void *context, const char *message) {
    (void)fprintf(context, "warning: %s\n", message);
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("usage: quantize MODEL SAMPLES OUTPUT\n", stderr);
        return 2;
    }
    TareModel *model = NULL, *quantized = NULL;
    TareSamples *samples = NULL;
    TareRecipe *recipe = NULL;
    TareReport *report = NULL;
    TareMonitor monitor = {.warning = print_warning, .context = stderr};
    const char *account = NULL;

    /* TARE_OK is 0, so this stops at the first failure. */
    bool failed = tare_model_load(argv[1], &model) ||
                  tare_samples_from_path(argv[2], NULL, &samples) || tare_recipe_create(&recipe) ||
                  tare_recipe_set(recipe, "target", "micro") ||
                  tare_quantize(model, samples, recipe, &monitor, &quantized, &report) ||
                  tare_model_save(quantized, argv[3]) ||
                  tare_report_render(report, TARE_FORMAT_TEXT, &account);
    if (failed)
        (void)fprintf(stderr, "error: %s\n", tare_error_message());
    else
        (void)fputs(account, stdout);

    tare_report_free(report);
    tare_model_free(quantized);
    tare_recipe_free(recipe);
    tare_samples_free(samples);
    tare_model_free(model);
    return failed;
}
