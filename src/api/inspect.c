#include "tare/inspect.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "api/model.h"
#include "base/numbers.h"
#include "check/shapes.h"
#include "graph/values.h"
#include "ops/descriptor.h"
#include "report/inspect.h"

/* Sparse and shared constants can stand for far more values than the file holds. */
enum { VALUES_SCANNED_PER_BYTE = 32, LANES = 8 };

typedef struct {
    Arena *arena;
    const TareInspectOptions *options;
    bool *matched; /* for each pattern */
    size_t values_left;
    Inspection *inspection;
} Inspector;

/* NaN is passed over. The lanes let a compiler use vectors. */
static void find_range(const float *values, size_t count, float range[2]) {
    float lows[LANES], highs[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        lows[lane] = -(highs[lane] = -INFINITY);
    size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            lows[lane] = MIN(values[i + lane], lows[lane]);
            highs[lane] = MAX(values[i + lane], highs[lane]);
        }
    }
    range[0] = INFINITY;
    range[1] = -INFINITY;
    for (size_t i = 0; i < LANES + count % LANES; i++) {
        range[0] = fminf(range[0], i < LANES ? lows[i] : values[whole + i - LANES]);
        range[1] = fmaxf(range[1], i < LANES ? highs[i] : values[whole + i - LANES]);
    }
}

static bool describe_tensor(Inspector *inspector, const Tensor *tensor, TensorRow *row) {
    row->tensor = tensor;
    size_t count = tensor_elements(tensor);
    if (!tensor->data) {
        row->has_range = type_is_code(tensor->type) && tensor->quantization.count == 1;
        if (!row->has_range) return true;
        TareAffine affine = tensor_affine(tensor);
        row->range[0] = tare_affine_dequantize(affine, affine.lowest);
        row->range[1] = tare_affine_dequantize(affine, affine.highest);
    } else if (count <= inspector->values_left) {
        SCOPED_ARENA(scratch);
        const float *values;
        inspector->values_left -= count;
        if (!constant_reals(&scratch, tensor, &values))
            return last_error()->status == TARE_UNSUPPORTED;
        find_range(values, count, row->range);
        row->has_range = row->range[0] <= row->range[1];
    }
    return true;
}

static bool describe_ports(Inspector *inspector, const Graph *graph, TensorList list,
                           const char *(*name_of)(const Graph *, size_t), TensorRow **rows,
                           const char **port_names) {
    TRY(ALLOCATE(inspector->arena, *rows, list.count));
    for (size_t i = 0; i < list.count; i++) {
        (*rows)[i].port_name = port_names[list.items[i]->index] = name_of(graph, i);
        TRY(describe_tensor(inspector, list.items[i], &(*rows)[i]));
    }
    return true;
}

static bool name_matches(const char *pattern, const char *name) {
    return name && (!strcmp(pattern, name) || !fnmatch(pattern, name, 0));
}

static bool is_asked_for(const Inspector *inspector, const Tensor *tensor, const char *port_name) {
    bool asked = !inspector->options->tensor_count;
    for (size_t i = 0; i < inspector->options->tensor_count; i++) {
        const char *pattern = inspector->options->tensors[i];
        if (name_matches(pattern, tensor->name) || name_matches(pattern, port_name))
            asked = inspector->matched[i] = true;
    }
    return asked;
}

static OperatorRow describe_operator(Inspection *inspection, const Operator *op) {
    const OpDescriptor *descriptor = op_descriptor(op);
    OperatorRow row = {op, descriptor && !descriptor->count_macs};
    bool confirmed;
    if (descriptor && descriptor->count_macs && confirm_shapes(op, &confirmed) && confirmed)
        row = (OperatorRow){op, true, op_macs(op)};
    inspection->macs += row.macs;
    inspection->uncounted_operators += !row.is_counted;
    if (compiled_for(op)) inspection->compiled_for = compiled_for(op);
    return row;
}

static bool describe_graph(Inspector *inspector, const Graph *graph, GraphRows *rows) {
    SCOPED_ARENA(scratch);
    const char **port_names;
    rows->graph = graph;
    TRY(ALLOCATE(&scratch, port_names, graph->tensor_count));
    TRY(describe_ports(inspector, graph, graph->outputs, graph_output_name, &rows->outputs,
                       port_names));
    TRY(describe_ports(inspector, graph, graph->inputs, graph_input_name, &rows->inputs,
                       port_names));
    TRY(ALLOCATE(inspector->arena, rows->operators, graph->operator_count));
    for (size_t i = 0; i < graph->operator_count; i++)
        rows->operators[i] = describe_operator(inspector->inspection, graph->operators[i]);
    TRY(ALLOCATE(inspector->arena, rows->tensors, graph->tensor_count));
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const Tensor *tensor = graph->tensors[i];
        if (tensor->data) inspector->inspection->constant_count += tensor_elements(tensor);
        if (is_asked_for(inspector, tensor, port_names[i]))
            TRY(describe_tensor(inspector, tensor, &rows->tensors[rows->tensor_count++]));
    }
    return true;
}

static bool inspect(const TareModel *source, const TareInspectOptions *options,
                    TareReport *report) {
    Arena *arena = &report->arena;
    const Model *model = source->model;
    Inspection *inspection;
    TRY(model_retain(arena, source) && ALLOCATE(arena, inspection, 1));
    report->result = inspection;
    *inspection =
        (Inspection){model, source->file.size, .needed_release = tflite_needed_release(model),
                     .is_selection = options->tensor_count > 0};
    /* A damaged description or archive should not hide the rest. */
    if (!tflite_input_normalization(model, 0, &inspection->normalization))
        inspection->normalization.count = 0;
    if (!tflite_appended_files(arena, model, &inspection->appended)) inspection->appended.count = 0;
    Inspector inspector = {arena, options, NULL, source->file.size * VALUES_SCANNED_PER_BYTE,
                           inspection};
    TRY(ALLOCATE(arena, inspector.matched, options->tensor_count));
    TRY(ALLOCATE(arena, inspection->graphs, model->graph_count));
    for (size_t i = 0; i < model->graph_count; i++)
        TRY(describe_graph(&inspector, model->graphs[i], &inspection->graphs[i]));
    for (size_t i = 0; i < options->tensor_count; i++)
        REQUIRE(inspector.matched[i],
                "no tensor matches \"%s\"; inspect the whole model for their names",
                options->tensors[i]);
    return true;
}

TareStatus tare_inspect(const TareModel *model, const TareInspectOptions *options,
                        TareReport **report) {
    static const Renderers renderers = {.text = write_inspection, .json = inspection_json};
    static const TareInspectOptions defaults;
    TareReport *made = report_new(&renderers);
    return report_finish(made, made && inspect(model, options ? options : &defaults, made), report);
}
