#include "quantize/equalize/channels.h"

#include "graph/values.h"
#include "quantize/equalize/gates.h"
#include "quantize/linear.h"
#include "quantize/subject.h"

static size_t channels_of(const Tensor *tensor) {
    return shape_channels(&tensor->shape);
}

static void pin(const ChannelClasses *classes, const Tensor *tensor) {
    for (size_t c = 0; is_real_activation(tensor) && c < channels_of(tensor); c++)
        partition_join(classes->partition, PINNED_CLASS, classes->firsts[tensor->index] + c);
}

static void pin_all(const ChannelClasses *classes, TensorList tensors) {
    for (size_t i = 0; i < tensors.count; i++)
        pin(classes, tensors.items[i]);
}

/* Channel c of `part` is channel offset + c of `whole`. */
static void tie_at(const ChannelClasses *classes, const Tensor *part, const Tensor *whole,
                   size_t offset) {
    for (size_t c = 0; is_real_activation(part) && c < channels_of(part); c++)
        partition_join(classes->partition, classes->firsts[part->index] + c,
                       classes->firsts[whole->index] + offset + c);
}

/* The channels of the narrower tensor repeat along those of the wider. */
static bool tie_repeating(const ChannelClasses *classes, const Tensor *a, const Tensor *b) {
    const Tensor *narrow = channels_of(a) < channels_of(b) ? a : b, *wide = narrow == a ? b : a;
    if (!channels_of(narrow) || channels_of(wide) % channels_of(narrow)) return false;
    for (size_t offset = 0; offset < channels_of(wide); offset += channels_of(narrow))
        tie_at(classes, narrow, wide, offset);
    return true;
}

static bool is_last_axis(int64_t axis, const Tensor *tensor) {
    return axis == -1 || axis == tensor->shape.rank - 1;
}

static int64_t last_integer(const Tensor *list) {
    size_t count = list->data ? tensor_elements(list) : 0;
    return count ? integer_at(list->type, list->data, count - 1) : INT64_MIN;
}

static bool reduces_channels(const Operator *op) {
    const Tensor *axes = op->inputs.items[1];
    for (size_t i = 0; axes->data && i < tensor_elements(axes); i++)
        if (is_last_axis(integer_at(axes->type, axes->data, i), op->inputs.items[0])) return true;
    return !axes->data;
}

bool keeps_channels(const Operator *op) {
    const Tensor *input = operator_input(op, 0);
    if (!is_real_activation(input) || op->outputs.count != 1) return false;
    if (channels_of(input) != channels_of(op->outputs.items[0])) return false;
    switch (op->code) {
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D: return op->options.activation == ACTIVATION_NONE;
    case OP_RESHAPE:
    case OP_SQUEEZE:
    case OP_EXPAND_DIMS:
    case OP_SLICE:
    case OP_TILE:
    case OP_MIRROR_PAD:
    case OP_RESIZE_BILINEAR:
    case OP_RESIZE_NEAREST_NEIGHBOR: return true;
    case OP_MEAN:
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN: return !reduces_channels(op);
    case OP_TRANSPOSE: return is_last_axis(last_integer(op->inputs.items[1]), input);
    case OP_STRIDED_SLICE:
        return last_integer(op->inputs.items[3]) == 1 && input->shape.rank > 0 &&
               !(op->options.shrink_axis_mask >> (input->shape.rank - 1)) &&
               !op->options.new_axis_mask && !op->options.ellipsis_mask;
    default: return false;
    }
}

bool cuts_channels(const Operator *op) {
    if (op->code == OP_CONCATENATION) return is_last_axis(op->options.axis, op->outputs.items[0]);
    size_t axis_slot = op->code == OP_SPLIT ? 0 : 2;
    return (op->code == OP_SPLIT || op->code == OP_SPLIT_V) &&
           is_last_axis(last_integer(op->inputs.items[axis_slot]), op->outputs.items[0]);
}

static bool is_zeros(const Tensor *constant) {
    for (size_t i = 0; constant->data && i < tensor_elements(constant); i++)
        if (((const float *)constant->data)[i] != 0) return false;
    return constant->data;
}

/* The parts lie side by side along the channels, or each has all the channels of the whole. */
static bool tie_parts(const ChannelClasses *classes, TensorList parts, const Tensor *whole,
                      bool side_by_side) {
    if (!is_real_activation(whole)) return false;
    for (size_t i = 0; i < parts.count; i++) {
        if (!is_real_activation(parts.items[i]) && !is_zeros(parts.items[i])) return false;
        if (!side_by_side && channels_of(parts.items[i]) != channels_of(whole)) return false;
    }
    for (size_t i = 0, offset = 0; i < parts.count; i++) {
        tie_at(classes, parts.items[i], whole, offset);
        if (side_by_side) offset += channels_of(parts.items[i]);
    }
    return true;
}

/* Of a product, the gain goes with the operand that is not a gate or a constant. */
static bool tie_product(const ChannelClasses *classes, const Operator *op) {
    Tensor *left = op->inputs.items[0], *right = op->inputs.items[1];
    bool left_is_gate = left->data || tensor_elements(left) < tensor_elements(right) ||
                        (left->producer && left->producer->code == OP_LOGISTIC);
    Tensor *data = left_is_gate ? right : left;
    pin(classes, left_is_gate ? left : right);
    return is_real_activation(data) &&
           tie_parts(classes, (TensorList){&data, 1}, op->outputs.items[0], false);
}

static bool tie_padding(const ChannelClasses *classes, const Operator *op) {
    const Tensor *amounts = op->inputs.items[1];
    size_t count = amounts->data ? tensor_elements(amounts) : 0;
    if (count < 2) return false;
    tie_at(classes, op->inputs.items[0], op->outputs.items[0],
           (size_t)integer_at(amounts->type, amounts->data, count - 2));
    return true;
}

/* Layers that share weights must see the same gains on both sides. */
static bool tie_sharers(const ChannelClasses *classes, const Operator *op, const Linear *layer) {
    const Operator *first = layer->weights->consumers[0];
    Linear other;
    if (first == op) return true;
    if (float_linear_of(first, &other) && first->code == op->code &&
        other.weights == layer->weights && tie_repeating(classes, layer->data, other.data))
        return tie_repeating(classes, layer->output, other.output);
    pin_all(classes, first->inputs);
    pin_all(classes, first->outputs);
    return false;
}

/* False if no gain can pass. */
static bool tie_operands(const ChannelClasses *classes, const Draft *draft, const Operator *op) {
    Tensor *input = operator_input(op, 0),
           *output = op->outputs.count ? op->outputs.items[0] : NULL;
    if (!output || !is_real_activation(output))
        return op_descriptor(op)->traits & TRAIT_READS_SHAPES;
    Linear layer;
    if (float_linear_of(op, &layer)) return tie_sharers(classes, op, &layer);
    if (draft->choices[output->index].is_adapter) {
        pin(classes, input);
        /* An integer constant is exact only if it is one number. */
        for (size_t c = 1; type_is_code(draft_precision(draft, op)) && c < channels_of(output); c++)
            partition_join(classes->partition, classes->firsts[output->index],
                           classes->firsts[output->index] + c);
        return true;
    }
    if (keeps_channels(op)) return tie_repeating(classes, input, output);
    switch (op->code) {
    case OP_RESHAPE:
    case OP_DEPTH_TO_SPACE:
    case OP_SPACE_TO_DEPTH:
    case OP_SPACE_TO_BATCH_ND:
    case OP_BATCH_TO_SPACE_ND:
    case OP_RELU:
    case OP_LEAKY_RELU: return is_real_activation(input) && tie_repeating(classes, input, output);
    case OP_PRELU:
        return op->inputs.items[1]->data &&
               tie_parts(classes, (TensorList){&input, 1}, output, false);
    case OP_PAD: return tie_padding(classes, op);
    case OP_MUL: return tie_product(classes, op);
    case OP_ADD:
    case OP_SUB:
    case OP_MAXIMUM:
    case OP_MINIMUM:
    case OP_CONCATENATION: return tie_parts(classes, op->inputs, output, cuts_channels(op));
    case OP_SPLIT: return tie_parts(classes, op->outputs, op->inputs.items[1], cuts_channels(op));
    case OP_SPLIT_V: return tie_parts(classes, op->outputs, input, cuts_channels(op));
    case OP_PACK:
        return !is_last_axis(op->options.axis, output) &&
               tie_parts(classes, op->inputs, output, false);
    case OP_UNPACK:
        return !is_last_axis(op->options.axis, input) &&
               tie_parts(classes, op->outputs, input, false);
    default: return false;
    }
}

/* An integer RELU6 is a range that saturates, which the ranges are chosen to allow for. */
static bool clamp_takes_gains(const Draft *draft, const Operator *op) {
    Activation activation = op->options.activation;
    return activation == ACTIVATION_NONE || activation == ACTIVATION_RELU ||
           (activation == ACTIVATION_RELU6 && type_is_code(draft_precision(draft, op)));
}

static bool number_channels(Arena *arena, const Graph *graph, ChannelClasses *classes) {
    TRY(ALLOCATE(arena, classes->firsts, graph->tensor_count));
    classes->count = PINNED_CLASS + 1;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        classes->firsts[t] = classes->count;
        if (is_real_activation(graph->tensors[t])) classes->count += channels_of(graph->tensors[t]);
    }
    return partition_create(arena, classes->count, &classes->partition);
}

bool pin_every_channel(Arena *arena, const Draft *draft, ChannelClasses *classes) {
    TRY(number_channels(arena, draft->graph, classes));
    pin_all(classes, (TensorList){draft->graph->tensors, draft->graph->tensor_count});
    return true;
}

static bool is_in_split_gate(const Draft *draft, const Operator *op, const bool *split_gates,
                             Gate *gate) {
    for (size_t slot = 0; split_gates && slot < op->inputs.count; slot++) {
        Tensor *input = op->inputs.items[slot];
        if (input && split_gates[input->index]) return gate_behind(draft, input, gate);
    }
    return false;
}

bool find_channel_classes(Arena *arena, const Draft *draft, const bool *split_gates,
                          ChannelClasses *classes) {
    const Graph *graph = draft->graph;
    TRY(number_channels(arena, graph, classes));
    pin_all(classes, graph->inputs);
    pin_all(classes, graph->outputs);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        bool has_dynamic_channels =
            tensor->shape.rank && may_resize(graph, tensor, 1U << (tensor->shape.rank - 1));
        if (draft->choices[t].is_pinned || draft->choices[t].is_judged || has_dynamic_channels)
            pin(classes, tensor);
    }
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        Gate gate;
        if (is_in_split_gate(draft, op, split_gates, &gate)) {
            tie_at(classes, gate.input, gate.output, 0);
            continue;
        }
        bool passes = tie_operands(classes, draft, op);
        if (!passes) pin_all(classes, op->inputs);
        if (!passes || !clamp_takes_gains(draft, op)) pin_all(classes, op->outputs);
    }
    return true;
}
