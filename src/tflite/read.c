#include <string.h>

#include "base/numbers.h"
#include "graph/edit.h"
#include "tflite/reader.h"
#include "tflite/tflite.h"

enum { MAX_NESTING = 32, BEING_MEASURED = UINT8_MAX };

static bool read_list(Arena *arena, const Graph *graph, const Value *indices, bool may_omit,
                      TensorList *list) {
    for (size_t i = 0; i < indices->count; i++) {
        int32_t index = ((const int32_t *)indices->items)[i];
        Tensor *tensor = NULL;
        if (!may_omit || index != -1) TRY(find_tensor(graph, index, &tensor));
        TRY(APPEND(arena, list->items, list->count, tensor));
    }
    return true;
}

static void take_code(const Value *values, Operator *op) {
    op->code = (OpCode)MAX(values[CODE_SHORT].scalar, values[CODE_BUILTIN].scalar);
    op->version = (int)values[CODE_VERSION].scalar;
    if (op->code == OP_CUSTOM) op->custom_name = text_or_empty(&values[CODE_CUSTOM_NAME]);
}

static bool read_code(const ModelReader *reader, int64_t index, Operator *op) {
    const Value *codes = &reader->root->values[MODEL_CODES];
    REQUIRE((size_t)index < codes->count, "it refers to operator code %lld of only %zu",
            (long long)index, codes->count);
    take_code(codes->records[index].values, op);
    REQUIRE((int)op->code >= 0, "its operator code is negative");
    return true;
}

bool tflite_listed_operators(Arena *arena, const Model *model, Operator **operators,
                             size_t *count) {
    const ModelDetails *details = model->file_details;
    *count = details ? details->record->values[MODEL_CODES].count : 0;
    TRY(ALLOCATE(arena, *operators, *count));
    for (size_t i = 0; i < *count; i++)
        take_code(details->record->values[MODEL_CODES].records[i].values, &(*operators)[i]);
    return true;
}

static bool check_outputs(Operator *op) {
    for (size_t i = 0; i < op->outputs.count; i++) {
        Tensor *output = op->outputs.items[i];
        REQUIRE(!output->data, "it writes to the constant \"%.120s\"", output->name);
        REQUIRE(!output->producer, "tensor \"%.120s\" is written twice", output->name);
        REQUIRE(!output->consumer_count, "tensor \"%.120s\" is read before it is written",
                output->name);
        output->producer = op; /* until the graph has its own copy of the operator */
    }
    for (size_t i = 0; i < op->inputs.count; i++)
        REQUIRE(!op->inputs.items[i] || op->inputs.items[i]->producer != op,
                "it reads its own output");
    return true;
}

static bool read_operator(ModelReader *reader, Graph *graph, OperatorDetails *details) {
    SCOPED_ARENA(scratch);
    const Value *values = details->record->values;
    Operator op = {.file_details = details};
    TRY(read_code(reader, values[OPERATOR_CODE].scalar, &op));
    details->code = op.code;
    TRY(read_list(&scratch, graph, &values[OPERATOR_INPUTS], true, &op.inputs));
    TRY(read_list(&scratch, graph, &values[OPERATOR_OUTPUTS], false, &op.outputs));
    TRY(read_list(&scratch, graph, &values[OPERATOR_INTERMEDIATES], true, &op.intermediates));
    read_options(details->record, op.code, &op.options);
    TRY(locate_payload(reader, &values[OPERATOR_CUSTOM], &values[OPERATOR_CUSTOM_OFFSET],
                       &values[OPERATOR_CUSTOM_SIZE], &op.options.custom));
    TRY(count_payload(reader, op.options.custom.size));
    size_t graph_count = reader->root->values[MODEL_GRAPHS].count;
    for (size_t i = 0; i < operator_subgraph_count(&op); i++)
        REQUIRE((size_t)op.options.subgraphs[i] < graph_count, "it calls subgraph %d of only %zu",
                op.options.subgraphs[i], graph_count);
    return check_outputs(&op) && graph_insert_operator(graph, graph->operator_count, &op, NULL);
}

/* The file cannot tell a constant with no elements from an activation. */
static bool mark_empty_constants(Graph *graph) {
    static _Alignas(PAYLOAD_ALIGNMENT) const uint8_t nothing[1];
    for (size_t i = 0; i < graph->tensor_count; i++) {
        Tensor *tensor = graph->tensors[i];
        if (!tensor->data && !tensor->producer && tensor->consumer_count && !tensor->is_variable &&
            !tensor_elements(tensor))
            tensor->data = nothing;
    }
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Tensor *input = graph->inputs.items[i];
        if (input->data == nothing) input->data = NULL;
        REQUIRE(!input->data && !input->producer,
                "input \"%.120s\" is also a constant or an operator's output", input->name);
    }
    return true;
}

static bool read_graph(ModelReader *reader, const Value *values) {
    Arena *arena = reader->model->arena;
    Graph *graph;
    TRY(model_add_graph(reader->model, text_or_empty(&values[GRAPH_NAME]), &graph));
    TRY(read_tensors(reader, &values[GRAPH_TENSORS], graph));
    TRY(read_list(arena, graph, &values[GRAPH_INPUTS], false, &graph->inputs) || FAIL_IN("inputs"));
    TRY(read_list(arena, graph, &values[GRAPH_OUTPUTS], false, &graph->outputs) ||
        FAIL_IN("outputs"));
    OperatorDetails *details;
    TRY(ALLOCATE(arena, details, values[GRAPH_OPERATORS].count));
    for (size_t i = 0; i < values[GRAPH_OPERATORS].count; i++) {
        details[i].record = &values[GRAPH_OPERATORS].records[i];
        TRY(read_operator(reader, graph, &details[i]) || FAIL_IN("operator %zu", i));
    }
    return mark_empty_constants(graph);
}

/* heights[g] becomes the length of the longest chain of calls that starts in graph g. */
static bool measure_calls(const Model *model, size_t index, size_t depth, uint8_t *heights) {
    REQUIRE(heights[index] != BEING_MEASURED, "subgraph %zu calls itself", index);
    REQUIRE_SUPPORT(depth + heights[index] <= MAX_NESTING, "subgraphs nest more than %d deep",
                    MAX_NESTING);
    if (heights[index]) return true;
    heights[index] = BEING_MEASURED;
    const Graph *graph = model->graphs[index];
    uint8_t tallest = 0;
    for (size_t i = 0; i < graph->operator_count; i++) {
        for (size_t k = 0; k < operator_subgraph_count(graph->operators[i]); k++) {
            size_t called = (size_t)graph->operators[i]->options.subgraphs[k];
            TRY(measure_calls(model, called, depth + 1, heights));
            tallest = MAX(tallest, heights[called]);
        }
    }
    heights[index] = tallest + 1;
    return true;
}

static bool read_graphs(ModelReader *reader) {
    const Value *graphs = &reader->root->values[MODEL_GRAPHS];
    REQUIRE(graphs->count, "the model has no graph");
    for (size_t i = 0; i < graphs->count; i++)
        TRY(read_graph(reader, graphs->records[i].values) || (i && FAIL_IN("subgraph %zu", i)));
    SCOPED_ARENA(scratch);
    uint8_t *heights;
    TRY(ALLOCATE(&scratch, heights, graphs->count));
    for (size_t i = 0; i < graphs->count; i++)
        TRY(measure_calls(reader->model, i, 0, heights));
    return true;
}

static bool read_ports(const Graph *graph, const Value *entries, Port **ports, size_t *count) {
    for (size_t i = 0; i < entries->count; i++) {
        const Value *values = entries->records[i].values;
        Port port = {text_or_empty(&values[ENTRY_NAME])};
        TRY(find_tensor(graph, values[ENTRY_INDEX].scalar, &port.tensor));
        TRY(APPEND(graph->model->arena, *ports, *count, port));
    }
    return true;
}

static bool read_signature(Model *model, const Value *values) {
    REQUIRE(values[SIGNATURE_GRAPH].count < model->graph_count, "its subgraph does not exist");
    Signature signature = {text_or_empty(&values[SIGNATURE_KEY]),
                           model->graphs[values[SIGNATURE_GRAPH].count]};
    TRY(read_ports(signature.graph, &values[SIGNATURE_INPUTS], &signature.inputs,
                   &signature.input_count));
    TRY(read_ports(signature.graph, &values[SIGNATURE_OUTPUTS], &signature.outputs,
                   &signature.output_count));
    return APPEND(model->arena, model->signatures, model->signature_count, signature);
}

static bool read_metadata(const ModelReader *reader, const Value *values) {
    Model *model = reader->model;
    Buffer *buffer;
    TRY(find_buffer(reader, values[ENTRY_INDEX].scalar, &buffer));
    return APPEND(model->arena, model->metadata, model->metadata_count,
                  (Metadata){text_or_empty(&values[ENTRY_NAME]), buffer->bytes});
}

static bool read_root(Arena *arena, Bytes file, const Record **root) {
    REQUIRE(file.size, "the file is empty");
    REQUIRE(flatbuffer_has_identifier(file, MODEL_IDENTIFIER),
            "this is not a .tflite model: it lacks the mark " MODEL_IDENTIFIER);
    TRY(flatbuffer_read(arena, file, &model_schema, root) ||
        (last_error()->status == TARE_INVALID && FAIL_IN("the file is damaged or cut short")));
    int64_t version = (*root)->values[MODEL_VERSION].scalar;
    REQUIRE_SUPPORT(version == SCHEMA_VERSION, "the file has format version %lld, not %d",
                    (long long)version, SCHEMA_VERSION);
    return true;
}

bool tflite_read(Arena *arena, Bytes file, Model **model) {
    ModelReader reader = {.file = file, .payload_left = file.size};
    ModelDetails *details;
    TRY(read_root(arena, file, &reader.root));
    TRY(ALLOCATE(arena, reader.model, 1) && ALLOCATE(arena, details, 1));
    const Value *values = reader.root->values;
    *details = (ModelDetails){reader.root, file};
    *reader.model =
        (Model){arena, text_or_empty(&values[MODEL_DESCRIPTION]), .file_details = details};
    TRY(read_buffers(&reader) && read_graphs(&reader));
    for (size_t i = 0; i < values[MODEL_SIGNATURES].count; i++)
        TRY(read_signature(reader.model, values[MODEL_SIGNATURES].records[i].values) ||
            FAIL_IN("signature %zu", i));
    for (size_t i = 0; i < values[MODEL_METADATA].count; i++)
        TRY(read_metadata(&reader, values[MODEL_METADATA].records[i].values) ||
            FAIL_IN("metadata %zu", i));
    *model = reader.model;
    return true;
}
