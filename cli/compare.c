#include "tare/compare.h"

#include <limits.h>
#include <string.h>

#include "engine_options.h"
#include "sample_options.h"

static const Option options[] = {
    {"html", "FILE", "Write the whole report, with charts, as one offline page"},
    {"csv", "FILE", "Write every layer's figures"},
    {"min-sqnr", "DB", "Exit with 1 if an output, or a part of one, has a lower SQNR"},
    {"layer-samples", "N", "Follow at most this many samples through the layers (default: 1000)"},
    {0},
};

/* The options that describe the samples, as they were given, for the findings' commands. */
static const char *const *echo_sample_options(Call *call, size_t *count) {
    const char **words = (const char **)call_allocate(call, 2 * (size_t)MAX_OPTIONS, sizeof *words);
    for (const Option *option = sample_options; option->name; option++) {
        if (!option_given(call, option->name) || !strcmp(option->name, "labels")) continue;
        char *flag = call_allocate(call, strlen(option->name) + sizeof "--", 1);
        stpcpy(stpcpy(flag, "--"), option->name);
        words[(*count)++] = flag;
        if (option->value) words[(*count)++] = option_text(call, option->name);
    }
    return words;
}

static ExitStatus run(Call *call) {
    TareEngineOptions engine = read_engine_options(call);
    TareCompareOptions asked = {
        .signature = engine.signature,
        .threads = engine.threads,
        .single_rounding = engine.single_rounding,
        .has_min_sqnr = option_given(call, "min-sqnr"),
        .min_sqnr = option_real(call, "min-sqnr"),
        .layer_samples = (size_t)option_integer(call, "layer-samples", 1, INT_MAX),
        .html_path = option_text(call, "html"),
        .csv_path = option_text(call, "csv"),
        .monitor = call->monitor,
    };
    asked.data_words = echo_sample_options(call, &asked.data_word_count);
    if (!option_given(call, "data")) call_fail(call, "compare needs --data PATH");
    TareSamples *samples = NULL;
    TareStatus status = call_samples(call, &samples);
    if (call->failed) return EXIT_BAD_CALL;

    TareModel *original = NULL, *quantized = NULL;
    TareReport *report = NULL;
    if (status == TARE_OK) status = tare_model_load(call->operands[0], &original);
    if (status == TARE_OK) status = tare_model_load(call->operands[1], &quantized);

    if (status == TARE_OK) status = tare_compare(original, quantized, samples, &asked, &report);
    tare_samples_free(samples);
    tare_model_free(quantized);
    tare_model_free(original);
    return call_finish(call, status, report);
}

COMMAND(.name = "compare", .rank = 20, .operands = {"FLOAT", "QUANTIZED"}, .run = run,
        .options = {sample_options, options, engine_options, json_option, threads_option},
        .summary = "Show where a quantized model lost accuracy, why, and what to do",
        .details = "The quantized model may come from any quantizer. Use samples that it was not "
                   "calibrated on. Layers are ranked by their share of the error at the output.",
        .examples =
            "tare compare model.tflite model_int8.tflite --data held_out/ --html report.html\n"
            "tare compare model.tflite model_int8.tflite --data held_out/ --min-sqnr 20");
