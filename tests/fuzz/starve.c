/* starve MODEL SAMPLES OUTPUT MOST fails one allocation of each public operation at a time: every
 * one, or MOST of them, evenly spread. The operation must then report that it is out of memory and
 * write nothing, or give what it gives otherwise. The sanitizers watch for leaks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "ration.h"

static const char *model_path, *samples_path, *output_path;
static TareModel *model, *quantized;
static TareSamples *samples;
static uint64_t digest;

static void absorb(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        digest = digest * 31 + ((const uint8_t *)data)[i];
}

static TareStatus absorb_report(TareStatus status, TareReport *report) {
    if (status != TARE_OK) return status;
    for (TareFormat format = 0; status == TARE_OK && format <= TARE_FORMAT_HTML; format++) {
        const char *text = "";
        status = tare_report_render(report, format, &text);
        if (status == TARE_OK) absorb(text, strlen(text));
    }
    tare_report_free(report);
    unlink(output_path);
    return status == TARE_UNSUPPORTED ? TARE_OK : status;
}

static TareStatus load(void) {
    TareModel *loaded;
    TareReport *report = NULL;
    TareStatus status = tare_model_load(model_path, &loaded);
    if (status != TARE_OK) return status;
    status = tare_inspect(loaded, NULL, &report);
    tare_model_free(loaded);
    return absorb_report(status, report);
}

static TareStatus infer(void) {
    TareEngine *engine, *clone;
    TareStatus status = tare_engine_create(quantized, &(TareEngineOptions){.threads = 2}, &engine);
    if (status != TARE_OK) return status;
    status = tare_engine_clone(engine, 1, &clone);
    tare_engine_free(engine);
    if (status != TARE_OK) return status;
    status = tare_engine_run(clone);
    absorb(tare_engine_output(clone, 0)->data, tare_engine_output(clone, 0)->size);
    tare_engine_free(clone);
    return status;
}

static TareStatus run(void) {
    TareReport *report = NULL;
    TareRunOptions options = {.engine.threads = 2};
    TareStatus status = tare_run_to_file(model, samples, &options, output_path, &report);
    return absorb_report(status, report);
}

static TareStatus check(void) {
    TareStatus status = TARE_OK;
    for (TareTarget target = 0; status == TARE_OK && target < TARE_TARGET_COUNT; target++) {
        TareReport *report = NULL;
        status = tare_check(quantized, target, &report);
        status = absorb_report(status, report);
    }
    return status;
}

static TareStatus compare(void) {
    TareReport *report = NULL;
    TareCompareOptions options = {.threads = 1, .html_path = output_path};
    TareStatus status = tare_compare(model, quantized, samples, &options, &report);
    return absorb_report(status, report);
}

static TareStatus quantize_with(const char *name, const char *value) {
    TareRecipe *recipe;
    TareModel *result;
    TareReport *report = NULL;
    TareStatus status = tare_recipe_create(&recipe);
    if (status != TARE_OK) return status;
    status = tare_recipe_set(recipe, "threads", "1");
    if (status == TARE_OK) status = tare_recipe_set(recipe, name, value);
    if (status == TARE_OK) status = tare_quantize(model, samples, recipe, NULL, &result, &report);
    tare_recipe_free(recipe);
    if (status != TARE_OK) return status;
    size_t size;
    const void *bytes = tare_model_bytes(result, &size);
    absorb(bytes, size);
    tare_model_free(result);
    return absorb_report(status, report);
}

static TareStatus quantize(void) {
    return quantize_with("effort", "default");
}

static TareStatus quantize_fast(void) {
    return quantize_with("effort", "fast");
}

static TareStatus quantize_weights(void) {
    return quantize_with("scheme", "dynamic");
}

static void starve(const char *name, TareStatus (*operation)(void), size_t most) {
    digest = 0;
    ration_begin(0);
    if (operation() != TARE_OK) unmet("success with enough memory");
    uint64_t expected = digest;
    size_t requests = ration_requests(), refusals = 0;
    for (size_t failing = 1; failing <= requests; failing += divide_up(requests, most)) {
        digest = 0;
        ration_begin(failing);
        TareStatus status = operation();
        refusals += status == TARE_NO_MEMORY;
        if (status == TARE_OK ? digest == expected
                              : status == TARE_NO_MEMORY && access(output_path, F_OK) != 0)
            continue;
        (void)fprintf(stderr, "%s gave status %d at request %zu\n", name, status, failing);
        unmet("the same result, or no memory and no file");
    }
    printf("%s: %zu requests, %zu refusals\n", name, requests, refusals);
    if (!refusals) unmet("that failures reach the library");
}

int main(int count, char **arguments) {
    if (count != 5) unmet("four arguments");
    model_path = arguments[1], samples_path = arguments[2], output_path = arguments[3];
    size_t most = strtoul(arguments[4], NULL, 10);
    if (tare_model_load(model_path, &model) ||
        tare_samples_from_path(samples_path, NULL, &samples) ||
        tare_quantize(model, samples, NULL, NULL, &quantized, NULL))
        unmet("a model that can be quantized");
#define STARVE(operation) starve(#operation, operation, most)
    STARVE(load), STARVE(infer), STARVE(run), STARVE(check), STARVE(compare);
    STARVE(quantize), STARVE(quantize_fast), STARVE(quantize_weights);
    tare_samples_free(samples);
    tare_model_free(quantized);
    tare_model_free(model);
    return 0;
}
