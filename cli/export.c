#include "sample_options.h"

#include "tare/export.h"

static const Option options[] = {
    {"output", "FILE", "Where to write the source: a .h, .c or .cc file", 'o', .required = true},
    {"name", "NAME", "What every identifier starts with (default: the file's name)"},
    {"tests", "N", "How many samples of --data the self-test holds (default: 3)"},
    {0},
};

static ExitStatus run(Call *call) {
    TareExportOptions asked = {.name = option_text(call, "name"),
                               .test_count = (size_t)option_integer(call, "tests", 1, 10000),
                               .monitor = call->monitor};
    if (asked.test_count && !option_given(call, "data")) call_fail(call, "--tests needs --data");
    TareSamples *samples = NULL;
    TareStatus status = call_samples(call, &samples);
    if (call->failed) return EXIT_BAD_CALL;
    asked.samples = samples;

    TareModel *model = NULL;
    TareReport *report = NULL;
    if (status == TARE_OK) status = tare_model_load(call->operands[0], &model);
    if (status == TARE_OK)
        status = tare_export(model, option_text(call, "output"), &asked, &report);
    tare_model_free(model);
    tare_samples_free(samples);
    return call_finish(call, status, report);
}

COMMAND(.name = "export", .rank = 80, .operands = {"MODEL"}, .run = run,
        .options = {options, sample_options, json_option},
        .summary = "Write a model as C source for TFLite Micro firmware",
        .details = "The file has the model as an aligned array, its inputs' and outputs' scales, "
                   "the operators to register and the arena's size. With --data it also has a "
                   "self-test: a few inputs, and the outputs that the device must give.",
        .examples = "tare export model_int8.tflite -o model.h\n"
                    "tare export model_int8.tflite -o classifier.cc --data held_out/");
