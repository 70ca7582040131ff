#include "call.h"

#include "tare/inspect.h"

static const Option options[] = {
    {"tensor", "GLOB", "Show only these tensors, with their users and all their scales",
     .repeats = true},
    {0},
};

static ExitStatus run(Call *call) {
    TareInspectOptions asked = {0};
    asked.tensors = option_texts(call, "tensor", &asked.tensor_count);
    TareModel *model = NULL;
    TareReport *report = NULL;
    TareStatus status = tare_model_load(call->operands[0], &model);
    if (status == TARE_OK) status = tare_inspect(model, &asked, &report);
    tare_model_free(model);
    return call_finish(call, status, report);
}

COMMAND(.name = "inspect", .rank = 40, .operands = {"MODEL"}, .run = run,
        .options = {options, json_option},
        .summary = "List a model's operators and tensors, with scales, ranges, size and work",
        .details = "A constant's range is that of its values, and an activation's is what its "
                   "codes can stand for. A * in a name stands for a part left out.",
        .examples = "tare inspect model.tflite\n"
                    "tare inspect model_int8.tflite --tensor '*conv*' --json");
