#include "quantize/rewrite/rewrite.h"

#include "graph/edit.h"
#include "graph/values.h"
#include "ops/window.h"
#include "quantize/precision.h"
#include "quantize/subject.h"

bool may_rewrite(const TareRecipe *recipe, const Graph *graph, const Operator *op) {
    for (size_t i = 0; i < recipe->range_count; i++) {
        const Tensor *named = find_named_tensor(graph, recipe->ranges[i].name);
        if (named && tensor_list_has(op->outputs, named)) return false;
    }
    return op->outputs.count == 1 && is_real_activation(op->outputs.items[0]) &&
           kept_precision(recipe, op) == UNSTATED_TYPE;
}

Operator *private_producer(const TareRecipe *recipe, const Graph *graph, const Tensor *tensor) {
    Operator *producer = graph_sole_consumer(graph, tensor) ? tensor->producer : NULL;
    return producer && may_rewrite(recipe, graph, producer) ? producer : NULL;
}

void absorb_operator(Graph *graph, Operator *producer, Operator *op) {
    graph_remove_operator(graph, op);
    operator_set_output(producer, 0, op->outputs.items[0]);
}

static bool fuse_activation(const TareRecipe *recipe, Graph *graph, Operator *op) {
    Operator *producer = private_producer(recipe, graph, op->inputs.items[0]);
    if (!producer || producer->options.activation != ACTIVATION_NONE) return true;
    switch (producer->code) {
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        producer->options.activation = op->code == OP_RELU ? ACTIVATION_RELU : ACTIVATION_RELU6;
        absorb_operator(graph, producer, op);
        return true;
    default: return true;
    }
}

static bool has_fixed_size(const Graph *graph, const Tensor *image) {
    return !may_resize(graph, image, 1 << 1 | 1 << 2);
}

/* Explicit zeros around an image are often just what SAME would have added. */
static bool absorb_padding(const TareRecipe *recipe, Graph *graph, Operator *op) {
    Operator *pad = private_producer(recipe, graph, op->inputs.items[0]);
    if (!pad || pad->code != OP_PAD || op->options.padding != PADDING_VALID) return true;
    Tensor *image = pad->inputs.items[0];
    const Tensor *amounts = pad->inputs.items[1];
    const Shape *padded = &op->inputs.items[0]->shape, *filter = &op->inputs.items[1]->shape;
    const Shape *result = &op->outputs.items[0]->shape;
    if (!amounts->data || !has_fixed_size(graph, image) ||
        padded->dims[0] != image->shape.dims[0] || padded->dims[3] != image->shape.dims[3])
        return true;
    Options same = op->options;
    Window window;
    same.padding = PADDING_SAME;
    TRY(window_of_filter(&same, &image->shape, filter->dims[1], filter->dims[2], &window));
    if (window.rows.before != integer_at(amounts->type, amounts->data, 2) ||
        window.columns.before != integer_at(amounts->type, amounts->data, 4) ||
        window.rows.output != result->dims[1] || window.columns.output != result->dims[2])
        return true;
    op->options = same;
    return graph_set_operator_input(graph, op, 0, image);
}

static bool changes_nothing(const Graph *graph, const Operator *op) {
    const Tensor *input = op->inputs.items[0];
    const Options *options = &op->options;
    bool is_resize = op->code == OP_RESIZE_BILINEAR || op->code == OP_RESIZE_NEAREST_NEIGHBOR;
    return shape_equal(&input->shape, &op->outputs.items[0]->shape) &&
           has_fixed_size(graph, input) &&
           (is_resize ? op->inputs.items[1]->data != NULL
                      : options->filter_height == 1 && options->filter_width == 1 &&
                            options->activation == ACTIVATION_NONE);
}

static bool drop_identity(const TareRecipe *recipe, Graph *graph, Operator *op) {
    Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    Operator *producer = private_producer(recipe, graph, input);
    if (producer) absorb_operator(graph, producer, op);
    if (producer || tensor_list_has(graph->outputs, output)) return true;
    graph_remove_operator(graph, op);
    return graph_redirect_consumers(graph, output, input);
}

/* A mean over the whole image is far narrower than its input, and MEAN may take its own scale. */
static bool pool_as_mean(const TareRecipe *recipe, Graph *graph, Operator *op) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    const Options *options = &op->options;
    Operator mean = *op;
    mean.code = OP_MEAN;
    if (options->filter_height != input->shape.dims[1] ||
        options->filter_width != input->shape.dims[2] || shape_product(&output->shape, 1, 3) != 1 ||
        options->activation != ACTIVATION_NONE || !has_fixed_size(graph, input) ||
        !target_has(recipe->target, &mean, recipe_activation_type(recipe)))
        return true;
    Tensor *axes;
    TRY(graph_add_constant(graph, output, "axes", TARE_INT32, (Shape){1, {2}}, (int32_t[]){1, 2},
                           &axes));
    op->code = OP_MEAN;
    op->options = (Options){.keep_dims = true};
    op->file_details = NULL;
    return graph_set_operator_input(graph, op, 1, axes);
}

/* With the pool first, the layer before need not spend steps on values that the pool drops. */
static bool pool_before_leak(const TareRecipe *recipe, Graph *graph, Operator *pool) {
    Tensor *leaked = pool->inputs.items[0], *output = pool->outputs.items[0], *pooled;
    Operator *leak = private_producer(recipe, graph, leaked);
    if (!leak || leak->code != OP_LEAKY_RELU || !(leak->options.alpha >= 0) ||
        pool->options.activation != ACTIVATION_NONE)
        return true;
    TRY(graph_derive_tensor(graph, output, "before_activation", &pooled));
    TRY(graph_set_operator_input(graph, pool, 0, leak->inputs.items[0]));
    operator_set_output(pool, 0, pooled);
    Operator moved = *leak;
    moved.inputs = TENSORS(pooled);
    moved.outputs = TENSORS(output);
    graph_remove_operator(graph, leak);
    return graph_insert_operator(graph, pool->position + 1, &moved, NULL);
}

static bool rewrite_operator(const TareRecipe *recipe, Graph *graph, Operator *op) {
    /* These two only save operators, so fast effort makes them too. */
    if (op->code == OP_RELU || op->code == OP_RELU6) return fuse_activation(recipe, graph, op);
    if (op->code == OP_CONV_2D || op->code == OP_DEPTHWISE_CONV_2D)
        return absorb_padding(recipe, graph, op);
    if (recipe->is_fast) return true;
    switch (op->code) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return fold_constant(recipe, graph, op);
    case OP_RESIZE_BILINEAR:
    case OP_RESIZE_NEAREST_NEIGHBOR:
        return !changes_nothing(graph, op) || drop_identity(recipe, graph, op);
    case OP_AVERAGE_POOL_2D:
        return changes_nothing(graph, op) ? drop_identity(recipe, graph, op)
                                          : pool_as_mean(recipe, graph, op);
    case OP_MAX_POOL_2D:
        return changes_nothing(graph, op) ? drop_identity(recipe, graph, op)
                                          : pool_before_leak(recipe, graph, op);
    default: return true;
    }
}

/* Backward, so that a chain of constants before a layer folds from its end; then forward, for the
 * chains after one. */
bool rewrite_graph(const TareRecipe *recipe, Graph *graph) {
    for (int is_forward = 0; is_forward < 2; is_forward++) {
        SCOPED_ARENA(scratch);
        Operator **operators;
        size_t count = graph->operator_count;
        TRY(DUPLICATE(&scratch, operators, graph->operators, count));
        for (size_t i = 0; i < count; i++) {
            Operator *op = operators[is_forward ? i : count - 1 - i];
            if (graph_holds(graph, op) && may_rewrite(recipe, graph, op))
                TRY(rewrite_operator(recipe, graph, op));
        }
    }
    return graph_prune(graph);
}
