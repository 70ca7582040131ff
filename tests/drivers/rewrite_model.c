/* rewrite_model IN OUT [STEP...] reads a model, edits it and writes it. The steps:
 *   prune      drops what no output needs
 *   fold       turns float16 and sparse constants behind DEQUANTIZE and DENSIFY into float32
 *   forget     makes every operator and tensor new, as if a pass had built it
 *   one-output keeps only the first output
 *   refresh    brings the metadata up to date
 *   outside    puts the constants after the flatbuffer */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "graph/edit.h"
#include "graph/values.h"
#include "tflite/tflite.h"

static bool fold(Graph *graph) {
    for (size_t i = 0; i < graph->operator_count;) {
        Operator *op = graph->operators[i];
        if ((op->code != OP_DEQUANTIZE && op->code != OP_DENSIFY) || !op->inputs.items[0]->data) {
            i++;
            continue;
        }
        const float *reals;
        TRY(constant_reals(graph->model->arena, op->inputs.items[0], &reals));
        Tensor *output = op->outputs.items[0];
        graph_remove_operator(graph, op);
        output->type = TARE_FLOAT32;
        output->quantization = (Quantization){0};
        tensor_set_data(output, reals);
    }
    return true;
}

static void forget(Graph *graph) {
    for (size_t i = 0; i < graph->tensor_count; i++)
        graph->tensors[i]->file_details = NULL;
    for (size_t i = 0; i < graph->operator_count; i++)
        graph->operators[i]->file_details = NULL;
}

static bool apply(Model *model, const char *step) {
    for (size_t i = 0; i < model->graph_count; i++) {
        if (!strcmp(step, "prune")) TRY(graph_prune(model->graphs[i]));
        if (!strcmp(step, "fold")) TRY(fold(model->graphs[i]));
        if (!strcmp(step, "forget")) forget(model->graphs[i]);
    }
    if (!strcmp(step, "one-output")) model->graphs[0]->outputs.count = 1;
    return strcmp(step, "refresh") != 0 || tflite_refresh_metadata(model);
}

static bool rewrite(int count, char **arguments) {
    SCOPED_ARENA(arena);
    Bytes file;
    Model *read, *model;
    REQUIRE(count >= 3, "usage: rewrite_model IN OUT [STEP...]");
    TRY(file_read(&arena, arguments[1], &file) && tflite_read(&arena, file, &read));
    TRY(model_clone(&arena, read, &model));
    bool outside = false;
    for (int i = 3; i < count; i++) {
        outside |= !strcmp(arguments[i], "outside");
        TRY(apply(model, arguments[i]));
    }
    TRY(outside ? tflite_write_within(&arena, model, 0, &file)
                : tflite_write(&arena, model, &file));
    return file_write(arguments[2], file);
}

int main(int count, char **arguments) {
    if (rewrite(count, arguments)) return 0;
    (void)fprintf(stderr, "%s\n", tare_error_message());
    return 2;
}
