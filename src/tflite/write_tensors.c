#include "graph/sparsity.h"
#include "tflite/writer.h"

typedef struct {
    ModelWriter *writer;
    const Graph *graph;
    Record *records; /* the graph's tensors, then block scales that the graph has lost */
    size_t count;
} TensorWriter;

static bool write_tensor(TensorWriter *tensors, const Tensor *tensor, Value *values);

static bool write_shape(Arena *arena, const Tensor *tensor, Value *values) {
    const TensorDetails *details = tensor->file_details;
    const Shape *shape = &tensor->shape;
    values[TENSOR_SHAPE] = (Value){.count = (size_t)shape->rank, .items = shape->dims};
    values[TENSOR_HAS_RANK].scalar = !details || details->record->values[TENSOR_HAS_RANK].scalar ||
                                     details->as_read.shape.rank != shape->rank;
    if (!tensor->dynamic_axes) return true;
    int32_t *signature;
    TRY(ALLOCATE(arena, signature, (size_t)shape->rank));
    for (int axis = 0; axis < shape->rank; axis++)
        signature[axis] = tensor->dynamic_axes >> axis & 1 ? -1 : shape->dims[axis];
    values[TENSOR_SHAPE_SIGNATURE] = (Value){.count = (size_t)shape->rank, .items = signature};
    return true;
}

/* The file's own table, if it still describes the tensor. */
static const Record *kept_quantization(const Tensor *tensor) {
    const TensorDetails *details = tensor->file_details;
    bool unchanged = details && details->as_read.type == tensor->type &&
                     details->as_read.quantization.scales == tensor->quantization.scales;
    return unchanged ? details->record->values[TENSOR_QUANTIZATION].records : NULL;
}

/* No operator reads the tensors that hold block scales, so editing may have dropped them. */
static bool place_block_tensor(TensorWriter *tensors, const TensorDetails *block, Value *index) {
    const Graph *graph = tensors->graph;
    index->count = block->as_read.index;
    if (index->count < graph->tensor_count && graph->tensors[index->count]->file_details == block)
        return true;
    index->count = tensors->count++;
    return write_tensor(tensors, &block->as_read, tensors->records[index->count].values);
}

static bool write_details(TensorWriter *tensors, const Tensor *tensor, const Record *kept,
                          Value *values) {
    const Record *original = kept->values[QUANTIZATION_DETAILS].records;
    REQUIRE_SUPPORT(!original->has_unknown_fields,
                    "tensor \"%.120s\" is quantized in a way that is newer than tare",
                    tensor->name);
    Record *copy;
    TRY(records_new(tensors->writer->arena, original->schema, 1, &copy));
    memcpy(copy->values, original->values, original->schema->field_count * sizeof(Value));
    memcpy(values, kept->values, quantization_schema.field_count * sizeof(Value));
    values[QUANTIZATION_DETAILS] = records_value(copy, 1);
    const TensorDetails *details = tensor->file_details;
    for (size_t slot = 0; slot < BLOCK_TENSOR_COUNT; slot++)
        if (details->block_tensors[slot])
            TRY(place_block_tensor(tensors, details->block_tensors[slot], &copy->values[slot]));
    return true;
}

static bool write_quantization(TensorWriter *tensors, const Tensor *tensor, Value *value) {
    const Quantization *quantization = &tensor->quantization;
    const Record *kept = kept_quantization(tensor);
    if (!kept && !quantization->count) return true;
    Record *record;
    TRY(records_new(tensors->writer->arena, &quantization_schema, 1, &record));
    *value = records_value(record, 1);
    Value *values = record->values;
    if (kept && kept->values[QUANTIZATION_DETAILS].records)
        return write_details(tensors, tensor, kept, values);
    if (kept) {
        values[QUANTIZATION_MIN] = kept->values[QUANTIZATION_MIN];
        values[QUANTIZATION_MAX] = kept->values[QUANTIZATION_MAX];
    }
    if (!quantization->count) return true;
    int64_t *zero_points;
    TRY(ALLOCATE(tensors->writer->arena, zero_points, quantization->count));
    for (size_t i = 0; i < quantization->count; i++)
        zero_points[i] = quantization->zero_points[i];
    values[QUANTIZATION_SCALES] =
        (Value){.count = quantization->count, .items = quantization->scales};
    values[QUANTIZATION_ZERO_POINTS] = (Value){.count = quantization->count, .items = zero_points};
    values[QUANTIZATION_AXIS].scalar = quantization->axis;
    return true;
}

static bool write_tensor(TensorWriter *tensors, const Tensor *tensor, Value *values) {
    ModelWriter *writer = tensors->writer;
    const TensorDetails *details = tensor->file_details;
    values[TENSOR_NAME] = text_value(tensor->name);
    values[TENSOR_TYPE].scalar = tensor->type;
    values[TENSOR_IS_VARIABLE].scalar = tensor->is_variable;
    if (details) values[TENSOR_VARIANTS] = details->record->values[TENSOR_VARIANTS];
    if (tensor->sparsity)
        values[TENSOR_SPARSITY] = records_value(tensor->sparsity->file_details, 1);
    if (tensor->data && tensor->data_size)
        TRY(add_use(
            writer->arena, &writer->buffers,
            (Use){USE_CONSTANT, {tensor->data, tensor->data_size}, &values[TENSOR_BUFFER]}));
    return write_shape(writer->arena, tensor, values) &&
           write_quantization(tensors, tensor, &values[TENSOR_QUANTIZATION]);
}

bool write_tensors(ModelWriter *writer, const Graph *graph, Value *value) {
    TensorWriter tensors = {writer, graph, .count = graph->tensor_count};
    size_t capacity = graph->tensor_count;
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const TensorDetails *details = graph->tensors[i]->file_details;
        for (size_t slot = 0; details && slot < BLOCK_TENSOR_COUNT; slot++)
            capacity += details->block_tensors[slot] != NULL;
    }
    TRY(records_new(writer->arena, &tensor_schema, capacity, &tensors.records));
    for (size_t i = 0; i < graph->tensor_count; i++)
        TRY(write_tensor(&tensors, graph->tensors[i], tensors.records[i].values));
    *value = records_value(tensors.records, tensors.count);
    return true;
}
