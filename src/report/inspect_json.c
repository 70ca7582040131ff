#include "report/inspect.h"

static json_t *index_json(const void *item) {
    const Tensor *tensor = *(const Tensor *const *)item;
    return tensor ? json_of_count(tensor->index) : json_null();
}

static json_t *dynamic_axes_json(const Tensor *tensor) {
    int32_t axes[MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->dynamic_axes >> axis & 1) axes[count++] = axis;
    return json_of_integers(axes, count);
}

static json_t *tensor_json(const void *item) {
    const TensorRow *row = item;
    const Tensor *tensor = row->tensor;
    const Quantization *quantization = &tensor->quantization;
    // clang-format off
    return json_pack("{so so ss so so sb sb sb so so so so}",
        "index", json_of_count(tensor->index),
        "name", json_of_name(row->port_name ? row->port_name : tensor->name),
        "type", tare_type_name(tensor->type),
        "shape", json_of_shape(&tensor->shape),
        "dynamic_axes", dynamic_axes_json(tensor),
        "constant", tensor->data != NULL,
        "variable", tensor->is_variable,
        "sparse", tensor->sparsity != NULL,
        "scales", json_of_floats(quantization->scales, quantization->count),
        "zero_points", json_of_integers(quantization->zero_points, quantization->count),
        "axis", quantization->count > 1 ? json_integer(quantization->axis) : json_null(),
        "range", row->has_range ? json_of_floats(row->range, 2) : json_null());
    // clang-format on
}

static json_t *operator_json(const void *item) {
    const OperatorRow *row = item;
    const Operator *op = row->op;
    // clang-format off
    return json_pack("{so so si so so so}",
        "index", json_of_count(op->position),
        "operator", json_of_name(operator_name(op)),
        "version", op->version,
        "inputs", JSON_OF_LIST(op->inputs.items, op->inputs.count, index_json),
        "outputs", JSON_OF_LIST(op->outputs.items, op->outputs.count, index_json),
        "macs", row->is_counted ? json_of_count(row->macs) : json_null());
    // clang-format on
}

static json_t *graph_json(const void *item) {
    const GraphRows *rows = item;
    const Graph *graph = rows->graph;
    // clang-format off
    return json_pack("{so so so so so}",
        "name", json_of_name(graph->name),
        "inputs", JSON_OF_LIST(rows->inputs, graph->inputs.count, tensor_json),
        "outputs", JSON_OF_LIST(rows->outputs, graph->outputs.count, tensor_json),
        "operators", JSON_OF_LIST(rows->operators, graph->operator_count, operator_json),
        "tensors", JSON_OF_LIST(rows->tensors, rows->tensor_count, tensor_json));
    // clang-format on
}

static json_t *port_json(const void *item) {
    const Port *port = item;
    return json_pack("{so so}", "name", json_of_name(port->name), "tensor",
                     json_of_count(port->tensor->index));
}

static json_t *signature_json(const void *item) {
    const Signature *signature = item;
    // clang-format off
    return json_pack("{so so so so}",
        "key", json_of_name(signature->key),
        "subgraph", json_of_count(signature->graph->index),
        "inputs", JSON_OF_LIST(signature->inputs, signature->input_count, port_json),
        "outputs", JSON_OF_LIST(signature->outputs, signature->output_count, port_json));
    // clang-format on
}

static json_t *metadata_json(const void *item) {
    return json_of_name(((const Metadata *)item)->name);
}

static json_t *appended_json(const void *item) {
    return json_of_name(((const ZipEntry *)item)->name);
}

static json_t *normalization_json(const Normalization *normalization) {
    if (!normalization->count) return json_null();
    return json_pack("{so so}", "means", json_of_floats(normalization->means, normalization->count),
                     "deviations", json_of_floats(normalization->deviations, normalization->count));
}

json_t *inspection_json(const void *result) {
    const Inspection *inspection = result;
    const Model *model = inspection->model;
    int release = inspection->needed_release;
    // clang-format off
    return json_pack("{so so so so so so so so so so so so}",
        "description", json_of_name(model->description),
        "size", json_of_count(inspection->file_size),
        "constant_values", json_of_count(inspection->constant_count),
        "macs", json_of_count(inspection->macs),
        "uncounted_operators", json_of_count(inspection->uncounted_operators),
        "runtime", json_of_name(release ? release_text(release).text : NULL),
        "compiled_for", json_of_name(inspection->compiled_for ? inspection->compiled_for->name : NULL),
        "signatures", JSON_OF_LIST(model->signatures, model->signature_count, signature_json),
        "metadata", JSON_OF_LIST(model->metadata, model->metadata_count, metadata_json),
        "appended", JSON_OF_LIST(inspection->appended.entries, inspection->appended.count, appended_json),
        "normalization", normalization_json(&inspection->normalization),
        "subgraphs", JSON_OF_LIST(inspection->graphs, model->graph_count, graph_json));
    // clang-format on
}
