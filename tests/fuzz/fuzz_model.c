/* Any file is refused or loaded. What is loaded can be inspected, checked and written again. */
#include <string.h>

#include "api/model.h"
#include "graph/edit.h"
#include "graph/values.h"
#include "mutate.h"
#include "tflite/tflite.h"

enum { MOST_GROWTH = 32, MOST_OVERHEAD = 4096, INPUTS_TO_DESCRIBE = 3 };

MUTATES_MODELS

static void expand_constants(const Graph *graph) {
    for (size_t i = 0; i < graph->tensor_count; i++) {
        SCOPED_ARENA(scratch);
        const float *reals;
        if (graph->tensors[i]->data && !constant_reals(&scratch, graph->tensors[i], &reals))
            expect(last_error()->status == TARE_UNSUPPORTED, "a constant's values");
    }
}

/* An edit may put block scales in a new place, and so reorder the buffers once more. */
static void write_twice(const Model *model, size_t source_size, bool is_edited) {
    SCOPED_ARENA(arena);
    Bytes first, second;
    Model *again;
    if (!tflite_write(&arena, model, &first)) return;
    if (first.size > MOST_GROWTH * source_size + MOST_OVERHEAD) unmet("no blow-up");
    if (expect(tflite_read(&arena, first, &again), "a readable file") &&
        expect(tflite_write(&arena, again, &second), "a writable model") && !is_edited &&
        (first.size != second.size || memcmp(first.data, second.data, first.size) != 0))
        unmet("the same bytes");
}

static void rewrite(const Model *model, size_t source_size) {
    SCOPED_ARENA(arena);
    Model *clone;
    write_twice(model, source_size, false);
    if (!expect(model_clone(&arena, model, &clone), "a clone")) return;
    for (size_t i = 0; i < clone->graph_count; i++) {
        expand_constants(clone->graphs[i]);
        expect(graph_prune(clone->graphs[i]), "a pruned graph");
    }
    if (expect(tflite_refresh_metadata(clone), "fresh metadata"))
        write_twice(clone, source_size, true);
}

static void read_metadata(const Model *model) {
    for (size_t i = 0; i < INPUTS_TO_DESCRIBE; i++) {
        Normalization stated;
        (void)tflite_planned_offset(model, i);
        if (tflite_input_normalization(model, i, &stated) && stated.count &&
            stated.deviations[stated.count - 1] == 0)
            unmet("a deviation to divide by");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Dice dice = begin_input((Bytes){data, size});
    TareModel *model;
    TareReport *report;
    if (tare_model_from_bytes(data, size, &model) != TARE_OK) return 0;
    read_metadata(model->model);
    rewrite(model->model, size);
    TareInspectOptions chosen = {(const char *[]){"*"}, roll(&dice, 2)};
    if (tare_inspect(model, &chosen, &report) == TARE_OK) render_and_free(report);
    TareTarget target = (TareTarget)roll(&dice, TARE_TARGET_COUNT);
    if (expect(tare_check(model, target, &report) == TARE_OK, "a verdict")) render_and_free(report);
    if (!roll(&dice, 4) && tare_export(model, "/dev/null", NULL, &report) == TARE_OK)
        render_and_free(report);
    tare_model_free(model);
    return 0;
}
