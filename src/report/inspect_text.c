
#include "base/numbers.h"
#include "report/inspect.h"
#include "report/table.h"

enum { LABEL_WIDTH = 13, NAME_WIDTH = TEXT_COLUMNS - LABEL_WIDTH - 1, LISTED_OPERANDS = 4 };

static void list_name(Text *list, const char *name) {
    if (list->size) text_add(list, ", ");
    text_add_name(list, name, NAME_WIDTH);
}

/* Writes the list if it has anything, and empties it. */
static void write_list(Text *out, const char *label, Text *list) {
    out->failed |= list->failed;
    if (list->size) {
        text_add(out, "%-*s", LABEL_WIDTH, label);
        text_add_paragraph(out, LABEL_WIDTH, "%s", text_string(list));
    }
    text_free(list);
}

static void write_extras(Text *out, const Inspection *inspection) {
    const Model *model = inspection->model;
    Text list = {0};
    for (size_t i = 0; i < model->signature_count; i++) {
        list_name(&list, model->signatures[i].key);
        if (model->graph_count > 1)
            text_add(&list, " (subgraph %zu)", model->signatures[i].graph->index);
    }
    write_list(out, "signatures", &list);
    for (size_t i = 0; i < model->metadata_count; i++)
        list_name(&list, model->metadata[i].name);
    write_list(out, "metadata", &list);
    for (size_t i = 0; i < inspection->appended.count; i++)
        list_name(&list, inspection->appended.entries[i].name);
    write_list(out, "appended", &list);
    const Normalization *normalization = &inspection->normalization;
    for (size_t i = 0; i < normalization->count; i++)
        text_add(&list, "%s(pixel - %g) / %g", i ? ", " : "", normalization->means[i],
                 normalization->deviations[i]);
    write_list(out, "images", &list);
}

static void write_summary(Text *out, const Inspection *inspection) {
    const Model *model = inspection->model;
    Text description = {0};
    list_name(&description, model->description);
    write_list(out, "description", &description);
    text_add(out, "size         %s, with %s constant values\n",
             size_text((double)inspection->file_size).text,
             count_text((double)inspection->constant_count).text);
    text_add(out, "work         %s multiply-accumulates",
             count_text((double)inspection->macs).text);
    if (model->graph_count > 1) text_add(out, ", each subgraph once");
    size_t uncounted = inspection->uncounted_operators;
    if (uncounted)
        text_add(out, "; %zu operator%s not counted", uncounted, uncounted > 1 ? "s" : "");
    text_add(out, "\n");
    if (inspection->needed_release)
        text_add(out, "runtime      %s or later\n", release_text(inspection->needed_release).text);
    if (inspection->compiled_for)
        text_add(out, "compiled for %s\n", inspection->compiled_for->title);
    write_extras(out, inspection);
}

/* A dynamic size has a ? after it. */
static void add_shape(Text *text, const Tensor *tensor) {
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        text_add(text, "%s%d%s", axis ? "x" : "", tensor->shape.dims[axis],
                 tensor->dynamic_axes >> axis & 1 ? "?" : "");
    if (!tensor->shape.rank) text_add(text, "scalar");
}

static void flush_cell(Table *table, Text *cell) {
    table->cells.failed |= cell->failed;
    table_cell(table, "%s", text_string(cell));
    text_free(cell);
}

static void add_tensor_cells(Table *table, const TensorRow *row) {
    const Tensor *tensor = row->tensor;
    const Quantization *quantization = &tensor->quantization;
    Text cell = {0};
    table_cell(table, "%zu%s", tensor->index, tensor->data ? "c" : tensor->is_variable ? "v" : " ");
    table_cell(table, "%s", row->port_name ? row->port_name : tensor->name);
    table_cell(table, "%s", tare_type_name(tensor->type));
    add_shape(&cell, tensor);
    flush_cell(table, &cell);
    if (quantization->count == 1) text_add(&cell, "%.4g", quantization->scales[0]);
    if (quantization->count > 1) text_add(&cell, "axis %d", quantization->axis);
    flush_cell(table, &cell);
    bool uniform = true;
    for (size_t i = 1; i < quantization->count; i++)
        uniform &= quantization->zero_points[i] == quantization->zero_points[0];
    if (quantization->count)
        text_add(&cell, uniform ? "%d" : "%d...", quantization->zero_points[0]);
    flush_cell(table, &cell);
    if (row->has_range) text_add(&cell, "%.3g to %.3g", row->range[0], row->range[1]);
    flush_cell(table, &cell);
}

static void write_tensors(Text *out, const char *title, const TensorRow *rows, size_t count) {
    bool quantized = false, ranged = false;
    for (size_t i = 0; i < count; i++) {
        quantized |= rows[i].tensor->quantization.count > 0;
        ranged |= rows[i].has_range;
    }
    const Column columns[] = {{"# ", COLUMN_RIGHT},
                              {title, COLUMN_NAME},
                              {"type", COLUMN_LEFT},
                              {"shape", COLUMN_NAME},
                              {quantized ? "scale" : "", COLUMN_RIGHT},
                              {quantized ? "zero" : "", COLUMN_RIGHT},
                              {ranged ? "range" : "", COLUMN_LEFT}};
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++)
        add_tensor_cells(&table, &rows[i]);
    table_end(&table);
}

static void add_operands_cell(Table *table, TensorList list) {
    Text cell = {0};
    for (size_t i = 0; i < MIN(list.count, (size_t)LISTED_OPERANDS); i++) {
        text_add(&cell, "%s", i ? "," : "");
        if (list.items[i])
            text_add(&cell, "%zu", list.items[i]->index);
        else
            text_add(&cell, "-");
    }
    if (list.count > LISTED_OPERANDS) text_add(&cell, ",...");
    flush_cell(table, &cell);
}

static void write_operators(Text *out, const GraphRows *rows) {
    static const Column columns[] = {{"# ", COLUMN_RIGHT},   {"operator", COLUMN_NAME},
                                     {"reads", COLUMN_LEFT}, {"writes", COLUMN_LEFT},
                                     {"MACs", COLUMN_RIGHT}, {"output", COLUMN_NAME}};
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < rows->graph->operator_count; i++) {
        const OperatorRow *row = &rows->operators[i];
        table_cell(&table, "%zu ", i);
        table_cell(&table, "%s", operator_name(row->op));
        add_operands_cell(&table, row->op->inputs);
        add_operands_cell(&table, row->op->outputs);
        table_cell(&table, "%s",
                   !row->is_counted ? "?"
                   : row->macs      ? count_text((double)row->macs).text
                                    : "");
        table_cell(&table, "%s", row->op->outputs.count ? row->op->outputs.items[0]->name : "");
    }
    table_end(&table);
}

static void write_graph(Text *out, const GraphRows *rows) {
    const Graph *graph = rows->graph;
    if (graph->model->graph_count > 1) {
        text_add(out, "\nsubgraph %zu%s", graph->index, *graph->name ? ": " : "");
        text_add_name(out, graph->name, NAME_WIDTH - LABEL_WIDTH);
        text_add(out, "\n");
    }
    write_tensors(out, "input", rows->inputs, graph->inputs.count);
    write_tensors(out, "output", rows->outputs, graph->outputs.count);
    write_operators(out, rows);
    write_tensors(out, "tensor (c: constant)", rows->tensors, rows->tensor_count);
}

static void write_channels(Text *out, const Quantization *quantization) {
    static const Column columns[] = {
        {"channel", COLUMN_RIGHT}, {"scale", COLUMN_LEFT}, {"zero point", COLUMN_RIGHT}};
    text_add(out, "scales       %zu along axis %d\n", quantization->count, quantization->axis);
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < quantization->count; i++) {
        table_cell(&table, "%zu", i);
        table_cell(&table, "%.9g", quantization->scales[i]);
        table_cell(&table, "%d", quantization->zero_points[i]);
    }
    table_end(&table);
}

static void list_operator(Text *list, const Operator *op) {
    list_name(list, operator_name(op));
    text_add(list, " #%zu", op->position);
}

static void write_tensor_in_full(Text *out, const Graph *graph, const TensorRow *row) {
    const Tensor *tensor = row->tensor;
    const Quantization *quantization = &tensor->quantization;
    text_add(out, "%stensor       ", out->size ? "\n" : "");
    text_add_name(out, tensor->name, SIZE_MAX);
    text_add(out, "\nplace        #%zu of subgraph %zu\n", tensor->index, graph->index);
    text_add(out, "type         %s, ", tare_type_name(tensor->type));
    add_shape(out, tensor);
    text_add(out, "%s%s%s\n", tensor->data ? ", constant" : "", tensor->sparsity ? ", sparse" : "",
             tensor->is_variable ? ", variable" : "");
    Text list = {0};
    if (tensor->producer) list_operator(&list, tensor->producer);
    write_list(out, "written by", &list);
    for (size_t i = 0; i < tensor->consumer_count; i++)
        list_operator(&list, tensor->consumers[i]);
    write_list(out, "read by", &list);
    if (row->has_range) text_add(out, "range        %g to %g\n", row->range[0], row->range[1]);
    if (quantization->count == 1)
        text_add(out, "scale        %.9g\nzero point   %d\n", quantization->scales[0],
                 quantization->zero_points[0]);
    if (quantization->count > 1) write_channels(out, quantization);
}

void write_inspection(Text *out, const void *result) {
    const Inspection *inspection = result;
    if (!inspection->is_selection) write_summary(out, inspection);
    for (size_t g = 0; g < inspection->model->graph_count; g++) {
        const GraphRows *rows = &inspection->graphs[g];
        if (!inspection->is_selection) write_graph(out, rows);
        for (size_t i = 0; inspection->is_selection && i < rows->tensor_count; i++)
            write_tensor_in_full(out, rows->graph, &rows->tensors[i]);
    }
}
