#include "base/numbers.h"
#include "tflite/tflite.h"
#include "tflite/writer.h"

enum { LARGEST_SHORT_CODE = OP_PLACEHOLDER_FOR_GREATER_OP_CODES, PLACEHOLDER_OFFSET = 1 };

static bool write_list(Arena *arena, TensorList list, Value *value) {
    int32_t *indices;
    TRY(ALLOCATE(arena, indices, list.count));
    for (size_t i = 0; i < list.count; i++)
        indices[i] = list.items[i] ? (int32_t)list.items[i]->index : -1;
    *value = (Value){.count = list.count, .items = indices};
    return true;
}

static bool write_operator(ModelWriter *writer, const Operator *op, Value *values) {
    Arena *arena = writer->arena;
    Value name = text_value(op->code == OP_CUSTOM ? op->custom_name : NULL);
    int64_t code_and_version = (int64_t)op->code << 32 | (uint32_t)op->version;
    TRY(add_use(arena, &writer->codes,
                (Use){code_and_version, {name.items, name.count}, &values[OPERATOR_CODE]}));
    TRY(write_list(arena, op->inputs, &values[OPERATOR_INPUTS]));
    TRY(write_list(arena, op->outputs, &values[OPERATOR_OUTPUTS]));
    if (op->intermediates.count)
        TRY(write_list(arena, op->intermediates, &values[OPERATOR_INTERMEDIATES]));
    values[OPERATOR_CUSTOM] =
        (Value){.count = op->options.custom.size, .items = op->options.custom.data};
    const OperatorDetails *details = op->file_details;
    if (details) {
        const Value *original = details->record->values;
        values[OPERATOR_CUSTOM_FORMAT] = original[OPERATOR_CUSTOM_FORMAT];
        values[OPERATOR_DEBUG_INDEX] = original[OPERATOR_DEBUG_INDEX];
        if (original[OPERATOR_MUTATING].count == op->inputs.count)
            values[OPERATOR_MUTATING] = original[OPERATOR_MUTATING];
    }
    return write_options(arena, op, values);
}

static bool write_graph(ModelWriter *writer, const Graph *graph, Value *values) {
    Record *operators;
    TRY(write_tensors(writer, graph, &values[GRAPH_TENSORS]));
    TRY(write_list(writer->arena, graph->inputs, &values[GRAPH_INPUTS]));
    TRY(write_list(writer->arena, graph->outputs, &values[GRAPH_OUTPUTS]));
    TRY(records_new(writer->arena, &operator_schema, graph->operator_count, &operators));
    for (size_t i = 0; i < graph->operator_count; i++)
        TRY(write_operator(writer, graph->operators[i], operators[i].values) ||
            fail_in_operator(graph->operators[i]));
    values[GRAPH_OPERATORS] = records_value(operators, graph->operator_count);
    values[GRAPH_NAME] = text_value(graph->name);
    const ModelDetails *details = graph->model->file_details;
    const Value *originals = details ? &details->record->values[MODEL_GRAPHS] : NULL;
    if (originals && originals->count == graph->model->graph_count)
        values[GRAPH_DEBUG_INDEX] = originals->records[graph->index].values[GRAPH_DEBUG_INDEX];
    return true;
}

static bool write_graphs(ModelWriter *writer, const Model *model, Value *value) {
    Record *graphs;
    TRY(records_new(writer->arena, &graph_schema, model->graph_count, &graphs));
    for (size_t i = 0; i < model->graph_count; i++)
        TRY(write_graph(writer, model->graphs[i], graphs[i].values));
    *value = records_value(graphs, model->graph_count);
    return true;
}

static bool write_codes(ModelWriter *writer, Value *value) {
    Record *codes;
    TRY(number_uses(&writer->codes, 0));
    TRY(records_new(writer->arena, &code_schema, writer->codes.count, &codes));
    for (size_t i = 0; i < writer->codes.count; i++) {
        const Use *use = &writer->codes.items[i];
        Value *values = codes[i].values;
        values[CODE_BUILTIN].scalar = use->kind >> 32;
        values[CODE_SHORT].scalar = MIN(use->kind >> 32, LARGEST_SHORT_CODE);
        values[CODE_VERSION].scalar = (int32_t)use->kind;
        values[CODE_CUSTOM_NAME] = (Value){.count = use->bytes.size, .items = use->bytes.data};
    }
    *value = records_value(codes, writer->codes.count);
    return true;
}

static bool write_ports(Arena *arena, const Port *ports, size_t count, Value *value) {
    Record *entries;
    TRY(records_new(arena, &entry_schema, count, &entries));
    for (size_t i = 0; i < count; i++) {
        entries[i].values[ENTRY_NAME] = text_value(ports[i].name);
        entries[i].values[ENTRY_INDEX].count = ports[i].tensor->index;
    }
    *value = records_value(entries, count);
    return true;
}

static bool write_signatures(Arena *arena, const Model *model, Value *value) {
    Record *signatures;
    TRY(records_new(arena, &signature_schema, model->signature_count, &signatures));
    for (size_t i = 0; i < model->signature_count; i++) {
        const Signature *signature = &model->signatures[i];
        Value *values = signatures[i].values;
        TRY(write_ports(arena, signature->inputs, signature->input_count,
                        &values[SIGNATURE_INPUTS]));
        TRY(write_ports(arena, signature->outputs, signature->output_count,
                        &values[SIGNATURE_OUTPUTS]));
        values[SIGNATURE_KEY] = text_value(signature->key);
        values[SIGNATURE_GRAPH].count = signature->graph->index;
    }
    *value = records_value(signatures, model->signature_count);
    return true;
}

static bool write_metadata(ModelWriter *writer, const Model *model, bool outside, Value *value) {
    static const char where[] = "outside flatbuffers";
    const Metadata location = {BUFFER_LOCATION, {(const uint8_t *)where, sizeof where - 1}};
    Record *entries;
    size_t count = 0;
    TRY(records_new(writer->arena, &entry_schema, model->metadata_count + 1, &entries));
    for (size_t i = 0; i < model->metadata_count + outside; i++) {
        const Metadata *metadata = i < model->metadata_count ? &model->metadata[i] : &location;
        if (metadata != &location && !strcmp(metadata->name, BUFFER_LOCATION)) continue;
        Value *values = entries[count++].values;
        values[ENTRY_NAME] = text_value(metadata->name);
        TRY(add_use(writer->arena, &writer->buffers,
                    (Use){USE_METADATA, metadata->content, &values[ENTRY_INDEX]}));
    }
    *value = records_value(entries, count);
    return true;
}

static bool write_buffers(ModelWriter *writer, bool outside, Value *value) {
    Record *buffers;
    TRY(number_uses(&writer->buffers, 1));
    TRY(records_new(writer->arena, &buffer_schema, writer->buffers.count + 1, &buffers));
    for (size_t i = 0; i < writer->buffers.count; i++) {
        const Use *use = &writer->buffers.items[i];
        Value *values = buffers[i + 1].values;
        if (outside && use->kind == USE_CONSTANT) {
            values[BUFFER_OFFSET].count = PLACEHOLDER_OFFSET;
            values[BUFFER_SIZE].count = use->bytes.size;
        } else {
            values[BUFFER_DATA] = (Value){.count = use->bytes.size, .items = use->bytes.data};
        }
    }
    *value = records_value(buffers, writer->buffers.count + 1);
    return true;
}

static bool write_root(ModelWriter *writer, const Model *model, bool outside, Record **root) {
    *writer = (ModelWriter){writer->arena};
    TRY(records_new(writer->arena, &model_schema, 1, root));
    Value *values = (*root)->values;
    values[MODEL_VERSION].scalar = SCHEMA_VERSION;
    values[MODEL_DESCRIPTION] = text_value(model->description);
    return write_graphs(writer, model, &values[MODEL_GRAPHS]) &&
           write_codes(writer, &values[MODEL_CODES]) &&
           write_signatures(writer->arena, model, &values[MODEL_SIGNATURES]) &&
           write_metadata(writer, model, outside, &values[MODEL_METADATA]) &&
           write_buffers(writer, outside, &values[MODEL_BUFFERS]);
}

/* Gives places from `end` on to the buffers that follow the flatbuffer, and fills them unless
 * `file` is NULL. Returns the new end. */
static size_t place_outside(const ModelWriter *writer, const Record *root, size_t end,
                            uint8_t *file) {
    for (size_t i = 0; i < writer->buffers.count; i++) {
        Value *offset = &root->values[MODEL_BUFFERS].records[i + 1].values[BUFFER_OFFSET];
        if (!offset->count) continue;
        Bytes bytes = writer->buffers.items[i].bytes;
        offset->count = round_up(end, PAYLOAD_ALIGNMENT);
        if (file) memcpy(file + offset->count, bytes.data, bytes.size);
        end = offset->count + bytes.size;
    }
    return end;
}

bool tflite_write_within(Arena *arena, const Model *model, size_t limit, Bytes *file) {
    SCOPED_ARENA(scratch);
    ModelWriter writer = {&scratch};
    Record *root;
    TRY(write_root(&writer, model, false, &root));
    size_t flat_size = flatbuffer_write(root, MODEL_IDENTIFIER, NULL);
    if (flat_size > limit) {
        TRY(write_root(&writer, model, true, &root));
        flat_size = flatbuffer_write(root, MODEL_IDENTIFIER, NULL);
        REQUIRE_SUPPORT(flat_size <= MAX_FLATBUFFER_SIZE, "the model's graphs exceed 2 GB");
    }
    Zip zip;
    TRY(tflite_appended_files(&scratch, model, &zip));
    size_t zip_start = place_outside(&writer, root, flat_size, NULL);
    size_t size = zip_start + zip.file.size - zip.start;
    uint8_t *data;
    TRY(ALLOCATE(arena, data, size));
    flatbuffer_write(root, MODEL_IDENTIFIER, data);
    place_outside(&writer, root, flat_size, data);
    *file = (Bytes){data, size};
    return !zip.file.size || zip_move(&zip, zip_start, data + zip_start);
}

bool tflite_write(Arena *arena, const Model *model, Bytes *file) {
    return tflite_write_within(arena, model, MAX_FLATBUFFER_SIZE, file);
}
