#include "call.h"

#include "tare/check.h"

static const Option options[] = {
    {"target", TARE_TARGET_NAMES, "Where the model is to run (default: litert)", .is_choice = true},
    {0},
};

static ExitStatus run(Call *call) {
    TareTarget target = (TareTarget)option_choice(call, "target");
    if (call->failed) return EXIT_BAD_CALL;
    TareModel *model = NULL;
    TareReport *report = NULL;
    TareStatus status = tare_model_load(call->operands[0], &model);
    if (status == TARE_OK) status = tare_check(model, target, &report);
    tare_model_free(model);
    return call_finish(call, status, report);
}

COMMAND(.name = "check", .rank = 30, .operands = {"MODEL"}, .run = run,
        .options = {options, json_option},
        .summary = "Say whether a model will load, and compute rightly, on a target",
        .details = "It needs no samples, and takes a model from any quantizer. An error is "
                   "something that will not load, will compute wrongly, or will leave the "
                   "accelerator, and makes the exit status 1. Warnings leave it 0.",
        .examples = "tare check model_int8.tflite\n"
                    "tare check model_int8.tflite --target micro --json");
