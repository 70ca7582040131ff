#include "engine_options.h"
#include "sample_options.h"

#include "tare/run.h"

static const Option options[] = {
    {"output", "OUT.npz", "Where to write the arrays", 'o', .required = true},
    {"raw", NULL, "Write quantized tensors as codes, not as float32"},
    {"tensor", "GLOB", "Also write the tensors with matching names", .repeats = true},
    {0},
};

static ExitStatus run(Call *call) {
    TareRunOptions asked = {.engine = read_engine_options(call),
                            .raw = option_given(call, "raw"),
                            .monitor = call->monitor};
    asked.engine.tensors = option_texts(call, "tensor", &asked.engine.tensor_count);
    if (!option_given(call, "data")) call_fail(call, "run needs --data PATH");
    TareSamples *samples = NULL;
    TareStatus status = call_samples(call, &samples);
    if (call->failed) return EXIT_BAD_CALL;

    TareModel *model = NULL;
    TareReport *report = NULL;
    if (status == TARE_OK) status = tare_model_load(call->operands[0], &model);
    if (status == TARE_OK)
        status = tare_run_to_file(model, samples, &asked, option_text(call, "output"), &report);
    tare_model_free(model);
    tare_samples_free(samples);
    return call_finish(call, status, report);
}

COMMAND(.name = "run", .rank = 50, .operands = {"MODEL"}, .run = run,
        .options = {options, sample_options, engine_options, threads_option, json_option},
        .summary = "Run a model on samples; integer results equal TFLite Micro's, byte for byte",
        .details = "It writes an array for each output, with a row for each sample.",
        .examples = "tare run model_int8.tflite --data held_out/ -o outputs.npz\n"
                    "tare run model_int8.tflite --data held_out/ -o codes.npz --raw --tensor '*'");
