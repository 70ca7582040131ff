/* Arithmetic with a constant, folded into the weights and bias of a neighbouring layer. */
#include "graph/edit.h"
#include "quantize/linear.h"
#include "quantize/rewrite/rewrite.h"
#include "quantize/subject.h"

/* factors[c] * x + terms[c] */
typedef struct {
    Tensor *x;
    float *factors, *terms; /* NULL for ones and for zeros */
    size_t channels;
} Affinity;

/* Leaves `x` NULL if the operator is anything else. */
static bool read_affinity(Arena *arena, const Operator *op, Affinity *affinity) {
    size_t side = op->inputs.items[0]->data ? 0 : 1;
    const Tensor *constant = op->inputs.items[side], *output = op->outputs.items[0];
    Tensor *x = op->inputs.items[1 - side];
    size_t channels = shape_channels(&output->shape), count = tensor_elements(constant);
    *affinity = (Affinity){.channels = channels};
    if (!constant->data || !is_real_activation(x) || !shape_equal(&x->shape, &output->shape))
        return true;
    if (count != shape_channels(&constant->shape) || (count != 1 && count != channels)) return true;
    float *values;
    TRY(ALLOCATE(arena, values, channels));
    for (size_t c = 0; c < channels; c++) {
        float value = ((const float *)constant->data)[c % count];
        if (!isfinite(value)) return true;
        values[c] = op->code == OP_SUB && side == 1 ? -value : value;
    }
    *(op->code == OP_MUL ? &affinity->factors : &affinity->terms) = values;
    if (op->code == OP_SUB && side == 0) {
        TRY(ALLOCATE(arena, affinity->factors, channels));
        for (size_t c = 0; c < channels; c++)
            affinity->factors[c] = -1;
    }
    affinity->x = x;
    return true;
}

/* Shared weights would have to be stored twice. */
static bool can_take(const Operator *op, const Affinity *affinity, Linear *layer) {
    return float_linear_of(op, layer) &&
           (!affinity->factors || layer->weights->consumer_count == 1);
}

/* The layer whose output reaches `x` unchanged, or as a term of a sum. */
static Operator *layer_before(const TareRecipe *recipe, const Graph *graph,
                              const Affinity *affinity, const Tensor *x, bool may_be_sum) {
    Operator *producer = private_producer(recipe, graph, x);
    Linear layer;
    if (!producer || producer->options.activation != ACTIVATION_NONE) return NULL;
    if (can_take(producer, affinity, &layer))
        return layer.outputs == affinity->channels ? producer : NULL;
    if (!may_be_sum || producer->code != OP_ADD || affinity->factors) return NULL;
    Operator *left = layer_before(recipe, graph, affinity, producer->inputs.items[0], false);
    return left ? left : layer_before(recipe, graph, affinity, producer->inputs.items[1], false);
}

static bool fold_backward(Graph *graph, Operator *op, Operator *layer, Affinity affinity) {
    for (size_t c = 0; affinity.terms && c < affinity.channels; c++)
        affinity.terms[c] /= affinity.factors ? -affinity.factors[c] : -1;
    TRY(linear_remap(graph, layer, (ChannelMap){0}, (ChannelMap){affinity.factors, affinity.terms},
                     NULL));
    affinity.x->producer->options.activation = op->options.activation;
    absorb_operator(graph, affinity.x->producer, op);
    return true;
}

static bool only_layers_follow(const TareRecipe *recipe, const Graph *graph, const Operator *op,
                               const Affinity *affinity) {
    const Tensor *output = op->outputs.items[0];
    if (op->options.activation != ACTIVATION_NONE || tensor_list_has(graph->outputs, output))
        return false;
    for (size_t i = 0; i < output->consumer_count; i++) {
        const Operator *reader = output->consumers[i];
        Linear layer;
        if (!may_rewrite(recipe, graph, reader) || !can_take(reader, affinity, &layer))
            return false;
        if (affinity->terms && linear_pads(reader, &layer)) return false;
    }
    return true;
}

static bool fold_forward(Graph *graph, Operator *op, Affinity affinity) {
    Tensor *output = op->outputs.items[0];
    for (size_t c = 0; affinity.factors && c < affinity.channels; c++)
        affinity.factors[c] = 1 / affinity.factors[c];
    for (size_t i = 0; i < output->consumer_count; i++)
        TRY(linear_remap(graph, output->consumers[i],
                         (ChannelMap){affinity.factors, affinity.terms}, (ChannelMap){0}, NULL));
    graph_remove_operator(graph, op);
    return graph_redirect_consumers(graph, output, affinity.x);
}

bool fold_constant(const TareRecipe *recipe, Graph *graph, Operator *op) {
    SCOPED_ARENA(scratch);
    Affinity affinity;
    TRY(read_affinity(&scratch, op, &affinity));
    if (!affinity.x) return true;
    Operator *layer = layer_before(recipe, graph, &affinity, affinity.x, true);
    if (layer && (layer->code != OP_TRANSPOSE_CONV || op->options.activation == ACTIVATION_NONE))
        return fold_backward(graph, op, layer, affinity);
    return !only_layers_follow(recipe, graph, op, &affinity) || fold_forward(graph, op, affinity);
}
