/* Any model is refused or run, and gives the same bytes on any number of threads. */
#include <string.h>

#include "mutate.h"
#include "trial.h"

MUTATES_MODELS

static bool run(TareEngine *engine, const Trial *trial) {
    for (size_t i = 0; i < trial->count; i++) {
        const TareTensor *input = tare_engine_input(engine, i);
        memcpy(input->data, trial->arrays[i].data, input->size);
    }
    return tare_engine_run(engine) == TARE_OK;
}

static void run_on_threads(const TareEngine *source, const Trial *trial) {
    TareEngine *engine;
    if (!expect(tare_engine_clone(source, 3, &engine) == TARE_OK, "a clone")) return;
    bool ran = expect(run(engine, trial), "a run on threads");
    for (size_t i = 0; ran && i < tare_engine_output_count(engine); i++) {
        const TareTensor *output = tare_engine_output(engine, i);
        if (memcmp(output->data, tare_engine_output(source, i)->data, output->size) != 0)
            unmet("the same bytes on threads");
    }
    tare_engine_free(engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED_ARENA(arena);
    Dice dice = begin_input((Bytes){data, size});
    TareModel *model;
    TareEngine *engine;
    Trial trial;
    if (tare_model_from_bytes(data, size, &model) != TARE_OK) return 0;
    TareEngineOptions options = {.threads = 1, .single_rounding = !roll(&dice, 4)};
    if (try_model(&arena, &dice, model, 1, &trial) &&
        tare_engine_create(model, &options, &engine) == TARE_OK) {
        if (run(engine, &trial) && !roll(&dice, 32)) run_on_threads(engine, &trial);
        (void)tare_engine_notice(engine);
        tare_engine_free(engine);
    }
    tare_model_free(model);
    return 0;
}
