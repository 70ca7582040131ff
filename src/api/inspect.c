#include "tare/inspect.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "api/model.h"
#include "base/numbers.h"
#include "graph/values.h"
#include "kernels/wide/statistics.h"
#include "ops/descriptor.h"
#include "report/inspect.h"

/* Sparse and shared constants can stand for far more values than the file holds. */
enum { VALUES_SCANNED_PER_BYTE = 32, LANES = 16 };

typedef struct {
    Arena *arena;
    const TareInspectOptions *options;
    bool *matched; /* for each pattern */
    size_t values_left;
    Inspection *inspection;
    Model *copy; /* whose shapes may change */
    const Backend *backend;
} Inspector;

typedef int8_t Codes __attribute__((vector_size(LANES)));

static void widen_code_range(const int8_t *codes, size_t count, int8_t *low, int8_t *high) {
    size_t i = 0;
    if (count >= LANES) {
        Codes lows = (Codes){0} + *low, highs = (Codes){0} + *high;
        for (Codes next; i + LANES <= count; i += LANES) {
            memcpy(&next, codes + i, sizeof next);
            lows ^= (lows ^ next) & (next < lows);
            highs ^= (highs ^ next) & (next > highs);
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            *low = (int8_t)MIN(*low, lows[lane]);
            *high = (int8_t)MAX(*high, highs[lane]);
        }
    }
    for (; i < count; i++) {
        *low = (int8_t)MIN(*low, codes[i]);
        *high = (int8_t)MAX(*high, codes[i]);
    }
}

static bool lies_within(const float range[2], float value) {
    return value >= range[0] && value <= range[1];
}

/* Most of a model's bytes are such weights. Only a channel with one of the largest scales can reach
 * past the others, so few are read. */
static void widen_by_codes(const Tensor *tensor, const int8_t *codes, float range[2]) {
    const Quantization *quantization = &tensor->quantization;
    size_t count = tensor_elements(tensor), channels = quantization->count, run = count;
    if (channels > 1)
        run = shape_product(&tensor->shape, quantization->axis + 1, tensor->shape.rank);
    for (size_t channel = 0; channel < channels; channel++) {
        float scale = quantization->scales[channel];
        float zero = (float)quantization->zero_points[channel];
        if (lies_within(range, scale * (INT8_MIN - zero)) &&
            lies_within(range, scale * (INT8_MAX - zero)))
            continue;
        int8_t low = INT8_MAX, high = INT8_MIN;
        for (size_t at = channel * run; at < count; at += channels * run)
            widen_code_range(codes + at, run, &low, &high);
        float first = scale * ((float)low - zero), last = scale * ((float)high - zero);
        range[0] = fminf(range[0], fminf(first, last));
        range[1] = fmaxf(range[1], fmaxf(first, last));
    }
}

static bool widen_by_constant(const Backend *backend, const Tensor *tensor, float range[2]) {
    SCOPED_ARENA(scratch);
    size_t count = tensor_elements(tensor);
    if (tensor->type == TARE_INT8 && count && tensor->quantization.count) {
        const void *codes;
        TRY(constant_dense(&scratch, tensor, &codes));
        widen_by_codes(tensor, codes, range);
        return true;
    }
    const float *values;
    TRY(constant_reals(&scratch, tensor, &values));
    WIDE_KERNELS(statistics_kernels, backend)->widen_range(values, count, &range[0], &range[1]);
    return true;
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
        inspector->values_left -= count;
        row->range[0] = INFINITY;
        row->range[1] = -INFINITY;
        if (!widen_by_constant(inspector->backend, tensor, row->range))
            return last_error()->status == TARE_UNSUPPORTED;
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

/* Files store 1 for a dynamic size, so the copy's shapes are worked out from the inputs'. Where
 * that fails the stored ones stand, and are `unsure` if more than the batch is dynamic. */
static bool reshape_copy(const Operator *op, Operator *copy, bool *unsure) {
    bool is_sure = op_descriptor(copy);
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        is_sure &= !op->inputs.items[slot] || !unsure[op->inputs.items[slot]->index];
    if (is_sure && op_infer_shapes(copy)) return true;
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        const Tensor *stored = op->outputs.items[slot];
        copy->outputs.items[slot]->shape = stored->shape;
        unsure[stored->index] = stored->dynamic_axes > 1;
    }
    return false;
}

static OperatorRow describe_operator(Inspection *inspection, const Operator *op, Operator *copy,
                                     bool *unsure) {
    const OpDescriptor *descriptor = op_descriptor(op);
    OperatorRow row = {op, descriptor && !descriptor->count_macs};
    if (reshape_copy(op, copy, unsure)) row = (OperatorRow){op, true, op_macs(copy)};
    inspection->macs += row.macs;
    inspection->uncounted_operators += !row.is_counted;
    if (compiled_for(op)) inspection->compiled_for = compiled_for(op);
    return row;
}

static bool describe_graph(Inspector *inspector, const Graph *graph, GraphRows *rows) {
    SCOPED_ARENA(scratch);
    const char **port_names;
    bool *unsure;
    rows->graph = graph;
    TRY(ALLOCATE(&scratch, unsure, graph->tensor_count));
    TRY(ALLOCATE(&scratch, port_names, graph->tensor_count));
    TRY(describe_ports(inspector, graph, graph->outputs, graph_output_name, &rows->outputs,
                       port_names));
    TRY(describe_ports(inspector, graph, graph->inputs, graph_input_name, &rows->inputs,
                       port_names));
    TRY(ALLOCATE(inspector->arena, rows->operators, graph->operator_count));
    for (size_t i = 0; i < graph->operator_count; i++)
        rows->operators[i] =
            describe_operator(inspector->inspection, graph->operators[i],
                              inspector->copy->graphs[graph->index]->operators[i], unsure);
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
    SCOPED_ARENA(scratch);
    TRY(model_clone(&scratch, model, &inspector.copy) && backend_choose(&inspector.backend));
    TRY(ALLOCATE(arena, inspector.matched, options->tensor_count));
    TRY(ALLOCATE(arena, inspection->graphs, model->graph_count));
    for (size_t i = 0; i < model->graph_count; i++)
        TRY(describe_graph(&inspector, model->graphs[i], &inspection->graphs[i]));
    for (size_t i = 0; i < options->tensor_count; i++)
        REQUIRE(inspector.matched[i],
                "no tensor matches \"%s\"; give a whole name, or a glob such as '*conv*'. The "
                "whole model's listing has the names",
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
