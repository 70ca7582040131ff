#include <string.h>

#include "base/numbers.h"
#include "graph/edit.h"
#include "graph/sparsity.h"
#include "tflite/reader.h"

bool find_tensor(const Graph *graph, int64_t index, Tensor **tensor) {
    REQUIRE((size_t)index < graph->tensor_count, "it refers to tensor %lld of only %zu",
            (long long)index, graph->tensor_count);
    *tensor = graph->tensors[index];
    return true;
}

static bool read_shape(const Value *values, Tensor *tensor) {
    const Value *dims = &values[TENSOR_SHAPE], *signature = &values[TENSOR_SHAPE_SIGNATURE];
    REQUIRE_SUPPORT(dims->count <= MAX_RANK, "it has %zu dimensions, and tare takes at most %d",
                    dims->count, MAX_RANK);
    tensor->shape.rank = (int)dims->count;
    for (size_t axis = 0; axis < dims->count; axis++) {
        tensor->shape.dims[axis] = ((const int32_t *)dims->items)[axis];
        if (signature->count == dims->count && ((const int32_t *)signature->items)[axis] < 0)
            tensor->dynamic_axes |= (uint8_t)(1U << axis);
    }
    return shape_validate(&tensor->shape);
}

static bool read_axis(const Value *values, Tensor *tensor) {
    Quantization *quantization = &tensor->quantization;
    if (quantization->count == 1) return true;
    /* Old converters gave a depthwise bias its weights' axis. */
    int64_t axis = tensor->shape.rank == 1 ? 0 : values[QUANTIZATION_AXIS].scalar;
    REQUIRE(axis >= 0 && axis < tensor->shape.rank &&
                (size_t)tensor->shape.dims[axis] == quantization->count,
            "its %zu scales do not match axis %lld of its shape %s", quantization->count,
            (long long)axis, shape_text(&tensor->shape).text);
    quantization->axis = (int)axis;
    return true;
}

static bool read_quantization(Arena *arena, const Record *record, Tensor *tensor) {
    if (!record || record->values[QUANTIZATION_DETAILS].records) return true;
    const Value *scales = &record->values[QUANTIZATION_SCALES];
    const Value *stated = &record->values[QUANTIZATION_ZERO_POINTS];
    if (!scales->count) return true;
    REQUIRE(stated->count == scales->count || stated->count <= 1,
            "it has %zu scales but %zu zero points", scales->count, stated->count);
    int32_t *zero_points;
    TRY(ALLOCATE(arena, zero_points, scales->count));
    for (size_t i = 0; stated->count && i < scales->count; i++) {
        int64_t zero_point = ((const int64_t *)stated->items)[stated->count > 1 ? i : 0];
        REQUIRE(zero_point >= INT32_MIN && zero_point <= INT32_MAX,
                "its zero point %lld does not fit 32 bits", (long long)zero_point);
        zero_points[i] = (int32_t)zero_point;
    }
    tensor->quantization = (Quantization){scales->count, 0, scales->items, zero_points};
    return read_axis(record->values, tensor);
}

static IndexList index_list(const Value *member) {
    const Record *record = member->records;
    if (!record || !record->schema->field_count) return (IndexList){0};
    size_t width = record->schema->fields[0].width;
    TareType narrow = width == 2 ? TARE_UINT16 : TARE_UINT8;
    return (IndexList){width == 4 ? TARE_INT32 : narrow, record->values[0].items,
                       record->values[0].count};
}

/* Fills in the extent and stride of each dimension, then of each dimension inside a block. */
static bool measure_dimensions(const Value *values, const Shape *shape, SparseLevel *dimensions) {
    const int32_t *order = values[SPARSITY_ORDER].items,
                  *blocked = values[SPARSITY_BLOCK_MAP].items;
    size_t rank = (size_t)shape->rank;
    for (int axis = 0; axis < shape->rank; axis++)
        dimensions[axis] =
            (SparseLevel){(size_t)shape->dims[axis], shape_product(shape, axis + 1, shape->rank)};
    unsigned seen = 0;
    for (size_t level = 0; level < values[SPARSITY_ORDER].count; level++) {
        size_t dimension = (size_t)order[level];
        REQUIRE(dimension < values[SPARSITY_ORDER].count && !(seen >> dimension & 1),
                "its sparse order is no permutation");
        seen |= 1U << dimension;
        if (dimension < rank) continue;
        size_t axis = (size_t)blocked[dimension - rank];
        int64_t size = values[SPARSITY_LEVELS].records[level].values[LEVEL_DENSE_SIZE].scalar;
        REQUIRE(axis < rank && size > 0 && dimensions[axis].extent % (size_t)size == 0,
                "its sparse blocks do not divide its shape");
        dimensions[dimension] = (SparseLevel){(size_t)size, dimensions[axis].stride};
        dimensions[axis].extent /= (size_t)size;
        dimensions[axis].stride *= (size_t)size;
    }
    return true;
}

static bool read_sparsity(Arena *arena, const Record *record, Tensor *tensor) {
    const Value *values = record->values;
    size_t rank = (size_t)tensor->shape.rank, count = values[SPARSITY_LEVELS].count;
    REQUIRE(count == values[SPARSITY_ORDER].count && count <= 2 * rank &&
                count == rank + values[SPARSITY_BLOCK_MAP].count,
            "its sparse levels do not match its shape");
    SparseLevel dimensions[2 * MAX_RANK];
    Sparsity *sparsity;
    TRY(measure_dimensions(values, &tensor->shape, dimensions) && ALLOCATE(arena, sparsity, 1));
    *sparsity = (Sparsity){.level_count = count, .file_details = record};
    for (size_t i = 0; i < count; i++) {
        const Value *stated = values[SPARSITY_LEVELS].records[i].values;
        SparseLevel *level = &sparsity->levels[i];
        *level = dimensions[((const int32_t *)values[SPARSITY_ORDER].items)[i]];
        if (!stated[LEVEL_FORMAT].scalar) continue;
        level->segments = index_list(&stated[LEVEL_SEGMENTS]);
        level->indices = index_list(&stated[LEVEL_INDICES]);
        REQUIRE(level->segments.values, "a sparse level has no segments");
    }
    tensor->sparsity = sparsity;
    return sparsity_validate(tensor);
}

static bool read_data(ModelReader *reader, const Value *values, Tensor *tensor) {
    Arena *arena = reader->model->arena;
    REQUIRE_SUPPORT(!values[TENSOR_EXTERNAL_BUFFER].scalar,
                    "its data lies in another file; export the model with its weights inside");
    Buffer *buffer;
    TRY(find_buffer(reader, values[TENSOR_BUFFER].scalar, &buffer));
    const Record *sparsity = values[TENSOR_SPARSITY].records;
    if (!buffer->bytes.size && !sparsity) return true;
    tensor->data = buffer->bytes.data;
    tensor->data_size = buffer->bytes.size;
    if (!tensor->data || (uintptr_t)tensor->data % MAX(type_bytes(tensor->type, 1), (size_t)1)) {
        if (!buffer->aligned)
            TRY(DUPLICATE(arena, buffer->aligned, buffer->bytes.data, buffer->bytes.size));
        tensor->data = buffer->aligned;
    }
    if (sparsity) return read_sparsity(arena, sparsity, tensor);
    REQUIRE(tensor->data_size >= tensor_bytes(tensor), "it has %zu bytes, but %s%s needs %zu",
            tensor->data_size, tare_type_name(tensor->type), shape_text(&tensor->shape).text,
            tensor_bytes(tensor));
    return true;
}

static bool read_tensor(ModelReader *reader, const Value *values, Tensor *tensor) {
    uint8_t type = (uint8_t)values[TENSOR_TYPE].scalar;
    REQUIRE_SUPPORT(type < TARE_TYPE_COUNT, "its type, number %d, is newer than tare", type);
    tensor->type = type;
    tensor->is_variable = values[TENSOR_IS_VARIABLE].scalar != 0;
    return read_shape(values, tensor) &&
           read_quantization(reader->model->arena, values[TENSOR_QUANTIZATION].records, tensor) &&
           read_data(reader, values, tensor);
}

static TensorQuirks find_quirks(const ModelReader *reader, const Value *values,
                                const Tensor *tensor) {
    const Record *buffers = reader->root->values[MODEL_BUFFERS].records;
    TensorQuirks quirks = {tensor->data_size &&
                           buffers[values[TENSOR_BUFFER].count].values[BUFFER_OFFSET].count > 1};
    if (!tensor->quantization.count) return quirks;
    const Value *stated = values[TENSOR_QUANTIZATION].records->values;
    int64_t axis = stated[QUANTIZATION_AXIS].scalar;
    quirks.misstates_axis = axis < 0 || (tensor->shape.rank && axis >= tensor->shape.rank);
    quirks.lacks_zero_points = stated[QUANTIZATION_ZERO_POINTS].count < tensor->quantization.count;
    return quirks;
}

TensorQuirks tflite_quirks(const Tensor *tensor) {
    const TensorDetails *details = tensor->file_details;
    return details ? details->quirks : (TensorQuirks){0};
}

static const Record *quantization_details(const TensorDetails *details) {
    const Record *quantization = details->record->values[TENSOR_QUANTIZATION].records;
    return quantization ? quantization->values[QUANTIZATION_DETAILS].records : NULL;
}

static bool link_block_tensors(const Graph *graph, TensorDetails *details) {
    const Record *blocks = quantization_details(details);
    if (!blocks || blocks->schema->field_count < BLOCK_TENSOR_COUNT) return true;
    for (size_t slot = 0; slot < BLOCK_TENSOR_COUNT; slot++) {
        Tensor *tensor;
        if (blocks->values[slot].scalar < 0) continue;
        TRY(find_tensor(graph, blocks->values[slot].scalar, &tensor));
        REQUIRE(!quantization_details(tensor->file_details), "its block scales are in blocks too");
        details->block_tensors[slot] = tensor->file_details;
    }
    return true;
}

static bool fail_in_tensor(const Tensor *tensor) {
    return FAIL_IN("tensor %zu (\"%.120s\")", tensor->index, tensor->name);
}

bool read_tensors(ModelReader *reader, const Value *tensors, Graph *graph) {
    TensorDetails *details;
    TRY(ALLOCATE(reader->model->arena, details, tensors->count));
    for (size_t i = 0; i < tensors->count; i++) {
        const Record *record = details[i].record = &tensors->records[i];
        Tensor *tensor = &details[i].as_read, *added;
        *tensor = (Tensor){i, text_or_empty(&record->values[TENSOR_NAME])};
        tensor->file_details = &details[i];
        TRY(read_tensor(reader, record->values, tensor) || fail_in_tensor(tensor));
        details[i].quirks = find_quirks(reader, record->values, tensor);
        TRY(graph_add_tensor(graph, tensor, &added));
    }
    for (size_t i = 0; i < tensors->count; i++)
        TRY(link_block_tensors(graph, &details[i]) || fail_in_tensor(graph->tensors[i]));
    return true;
}
