#include "quantize/linear.h"

#include "graph/edit.h"

static bool holds_floats(const Tensor *constant) {
    return !constant || (constant->type == TARE_FLOAT32 && !constant->sparsity);
}

bool linear_of(const Operator *op, Linear *layer) {
    const OpDescriptor *descriptor = op_descriptor(op);
    const FilterRule *rule = descriptor ? descriptor->quantization.filter : NULL;
    if (!rule) return false;
    *layer =
        (Linear){rule, operator_input(op, rule->data_slot), operator_input(op, rule->weights_slot),
                 operator_input(op, rule->bias_slot), op->outputs.items[0]};
    const Tensor *weights = layer->weights;
    if (!weights->data || weights->sparsity || !tensor_elements(weights)) return false;
    if (layer->data->data || (layer->bias && !layer->bias->data)) return false;
    if (layer->data->type == TARE_FLOAT32 && !(holds_floats(weights) && holds_floats(layer->bias)))
        return false;
    layer->outputs = (size_t)weights->shape.dims[rule->channel_axis];
    layer->outputs_last = rule->channel_axis != 0;
    layer->depth = layer->outputs_last ? 1 : shape_channels(&weights->shape);
    layer->taps = tensor_elements(weights) / layer->outputs / layer->depth;
    bool is_dense = op->code == OP_FULLY_CONNECTED;
    layer->groups = is_dense ? 1 : shape_channels(&layer->data->shape) / layer->depth;
    return layer->groups && tensor_elements(layer->data);
}

bool float_linear_of(const Operator *op, Linear *layer) {
    return op && linear_of(op, layer) && layer->data->type == TARE_FLOAT32 &&
           linear_inputs(layer) % shape_channels(&layer->data->shape) == 0;
}

bool linear_pads(const Operator *op, const Linear *layer) {
    if (op->code == OP_FULLY_CONNECTED) return false;
    if (op->code != OP_CONV_2D && op->code != OP_DEPTHWISE_CONV_2D) return true;
    /* With a dynamic size, what the samples' size happens not to pad may be padded later. */
    return op->options.padding == PADDING_SAME && layer->taps > 1;
}

static bool remap_weights(Graph *graph, const Linear *layer, const float *input_gains,
                          const float *output_gains, Tensor **remapped) {
    SCOPED_ARENA(scratch);
    float *weights, *inverses;
    TRY(ALLOCATE(graph->model->arena, weights, tensor_elements(layer->weights)));
    TRY(ALLOCATE(&scratch, inverses, linear_inputs(layer)));
    size_t channels = shape_channels(&layer->data->shape);
    for (size_t i = 0; i < linear_inputs(layer); i++)
        inverses[i] = input_gains ? 1 / input_gains[i % channels] : 1;
    for (size_t output = 0; output < layer->outputs; output++) {
        float gain = output_gains ? output_gains[output] : 1;
        const float *inverse = inverses + linear_first_input(layer, output);
        for (size_t tap = 0; tap < layer->taps; tap++) {
            size_t offset = linear_offset(layer, output, tap);
            const float *from = (const float *)layer->weights->data + offset;
            for (size_t i = 0; i < layer->depth; i++)
                weights[offset + i] = from[i] * gain * inverse[i];
        }
    }
    TRY(graph_add_tensor(graph, layer->weights, remapped));
    tensor_set_data(*remapped, weights);
    return true;
}

/* What one output is when every input channel stands at its centre, less the bias. */
static double response_to_centres(const Linear *layer, size_t output, const float *centres) {
    size_t channels = shape_channels(&layer->data->shape);
    double sum = 0;
    for (size_t tap = 0; tap < layer->taps; tap++) {
        const float *weights =
            (const float *)layer->weights->data + linear_offset(layer, output, tap);
        size_t channel = linear_first_input(layer, output) % channels;
        for (size_t i = 0; i < layer->depth;
             i++, channel = channel + 1 < channels ? channel + 1 : 0)
            sum += (double)weights[i] * centres[channel];
    }
    return sum;
}

bool linear_remap(Graph *graph, Operator *op, ChannelMap input, ChannelMap output,
                  Tensor *weights) {
    SCOPED_ARENA(scratch);
    Linear layer;
    float *biases;
    REQUIRE(float_linear_of(op, &layer), "%s has no float weights", operator_name(op));
    TRY(ALLOCATE(&scratch, biases, layer.outputs));
    for (size_t o = 0; o < layer.outputs; o++) {
        double bias = layer.bias ? ((const float *)layer.bias->data)[o] : 0;
        if (input.centres) bias += response_to_centres(&layer, o, input.centres);
        if (output.centres) bias -= output.centres[o];
        biases[o] = (float)(output.gains ? bias * output.gains[o] : bias);
    }
    Tensor *bias;
    TRY(graph_add_constant(graph, layer.output, "bias", TARE_FLOAT32,
                           (Shape){1, {(int32_t)layer.outputs}}, biases, &bias));
    if (layer.bias) bias->name = layer.bias->name;
    TRY(graph_set_operator_input(graph, op, layer.rule->bias_slot, bias));
    if (!input.gains && !output.gains) return true;
    if (!weights) TRY(remap_weights(graph, &layer, input.gains, output.gains, &weights));
    return graph_set_operator_input(graph, op, layer.rule->weights_slot, weights);
}
