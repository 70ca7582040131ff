#include "engine_options.h"

#include "tare/bench.h"

#include <string.h>

static const Option options[] = {
    {"seconds", "S", "How long to measure (default: 1)"},
    {"profile", NULL, "Then time each step, for as long again"},
    {"shape", "[NAME=]A,B,...", "Resize the dynamic dimensions of an input", .repeats = true},
    {0},
};

static TareInputShape parse_shape(Call *call, const char *text) {
    const char *equals = strrchr(text, '=');
    TareInputShape input = {.name = equals ? call_copy(call, text, (size_t)(equals - text)) : NULL};
    size_t rank = 0;
    const float *sizes = parse_reals(call, "shape", equals ? equals + 1 : text, &rank);
    for (size_t axis = 0; axis < rank; axis++) {
        float size = sizes[axis];
        if (axis < TARE_MAX_RANK && size >= 1 && size < 0x1p24F && size == (float)(int32_t)size)
            input.shape[input.rank++] = (int32_t)size;
        else
            call_fail(call, "--shape takes up to %d whole sizes, such as 1,96,96,3, not '%s'",
                      TARE_MAX_RANK, text);
    }
    return input;
}

static ExitStatus run(Call *call) {
    TareBenchOptions asked = {.engine = read_engine_options(call),
                              .seconds = option_real(call, "seconds"),
                              .profile = option_given(call, "profile"),
                              .monitor = call->monitor};
    if (option_given(call, "seconds") && asked.seconds <= 0)
        call_fail(call, "--seconds must be above 0");
    const char *const *texts = option_texts(call, "shape", &asked.engine.shape_count);
    TareInputShape *shapes = call_allocate(call, asked.engine.shape_count, sizeof *shapes);
    for (size_t i = 0; i < asked.engine.shape_count; i++)
        shapes[i] = parse_shape(call, texts[i]);
    asked.engine.shapes = shapes;
    if (call->failed) return EXIT_BAD_CALL;

    TareModel *model = NULL;
    TareReport *report = NULL;
    TareStatus status = tare_model_load(call->operands[0], &model);
    if (status == TARE_OK) status = tare_bench(model, &asked, &report);
    tare_model_free(model);
    return call_finish(call, status, report);
}

COMMAND(.name = "bench", .rank = 60, .operands = {"MODEL"}, .run = run,
        .options = {options, engine_options, threads_option, json_option},
        .summary = "Time one whole inference, or each step of it",
        .details = "The input is random, and changes from one inference to the next. The "
                   "environment variable TARE_BACKEND chooses the instruction set.",
        .examples = "tare bench model_int8.tflite --threads 1\n"
                    "tare bench model.tflite --profile --seconds 0.2");
