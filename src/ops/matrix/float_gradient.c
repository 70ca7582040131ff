/* The backward step of convolutions and dense layers. */
#include <string.h>

#include "kernels/clamp_gradient.h"
#include "ops/matrix/float_layer.h"
#include "ops/matrix/float_steps.h"

typedef struct {
    Layer layer;
    size_t output_slot;  /* among the step's inputs; its gradient follows it */
    const float *data;   /* the layer's input, if that is a constant */
    FloatLayer to_input; /* unless it is */
    RealBounds bounds;
    const ClampGradientKernels *clamp; /* NULL without an activation */
} Gradient;

static void sum_bias_gradient(const Layer *layer, const float *sums, float *bias) {
    size_t channels = (size_t)layer->output_channels, count = tensor_elements(layer->output);
    memset(bias, 0, channels * sizeof *bias);
    for (size_t pixel = 0; pixel < count; pixel += channels)
        for (size_t channel = 0; channel < channels; channel++)
            bias[channel] += sums[pixel + channel];
}

/* What one pixel of the input and one of the output add to the tap that joins them. */
static void add_to_tap(const Layer *layer, const FilterWeights *steps, const float *input,
                       const float *sums, float *tap) {
    ptrdiff_t inputs = layer->input_channels / layer->groups;
    ptrdiff_t outputs = layer->output_channels / layer->groups;
    for (ptrdiff_t output = 0; output < layer->output_channels; output++) {
        const float *group = input + output / outputs * inputs;
        float *weights = tap + output * steps->output_step, sum = sums[output];
        for (ptrdiff_t i = 0; i < inputs; i++)
            weights[i] += sum * group[i];
    }
}

/* Weights that are computed at run time are rare and small, so plain loops serve. */
static void sum_weights_gradient(const Layer *layer, const float *input, const float *sums,
                                 float *weights) {
    const WindowAxis *rows = &layer->window.rows, *columns = &layer->window.columns;
    FilterWeights steps = layer_weight_steps(layer);
    bool transposed = layer->kind == LAYER_TRANSPOSED;
    memset(weights, 0, tensor_elements(layer->weights) * sizeof *weights);
    ptrdiff_t per_image = (ptrdiff_t)rows->output * columns->output;
    for (ptrdiff_t place = 0; place < layer->window.batches * per_image; place++) {
        int32_t y = (int32_t)(place % per_image / columns->output);
        int32_t x = (int32_t)(place % columns->output);
        Span down = window_taps_inside(rows, y), across = window_taps_inside(columns, x);
        for (int32_t row = down.first; row < down.end; row++) {
            ptrdiff_t line = place / per_image * rows->input + window_source(rows, y, row);
            for (int32_t column = across.first; column < across.end; column++) {
                ptrdiff_t seen = line * columns->input + window_source(columns, x, column);
                add_to_tap(layer, &steps,
                           input + (transposed ? place : seen) * layer->input_channels,
                           sums + (transposed ? seen : place) * layer->output_channels,
                           weights + row * steps.row_step + column * steps.column_step);
            }
        }
    }
}

static bool run_backward(const void *parameters, const Call *call) {
    const Gradient *gradient = parameters;
    const Layer *layer = &gradient->layer;
    FilterRule slots = layer->slots;
    const float *sums = call->inputs[gradient->output_slot + 1];
    if (gradient->clamp) {
        float *masked = (float *)call->scratch + gradient->to_input.scratch_size / sizeof(float);
        gradient->clamp->pass(sums, call->inputs[gradient->output_slot],
                              tensor_elements(layer->output), gradient->bounds.low,
                              gradient->bounds.high, masked);
        sums = masked;
    }
    if (!layer->input->data)
        float_layer_run(&gradient->to_input, call->inputs,
                        (FilterCall){.input = sums,
                                     .output = call->outputs[slots.data_slot],
                                     .scratch = call->scratch,
                                     .parts = {0, gradient->to_input.method.parts}});
    if (!layer->weights->data)
        sum_weights_gradient(layer, gradient->data ? gradient->data : call->inputs[slots.data_slot],
                             sums, call->outputs[slots.weights_slot]);
    if (layer->bias && !layer->bias->data)
        sum_bias_gradient(layer, sums, call->outputs[slots.bias_slot]);
    return true;
}

bool prepare_layer_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    Gradient *gradient;
    TRY(ALLOCATE(preparation->arena, gradient, 1));
    const Layer *layer = &gradient->layer;
    TRY(layer_of(op, &gradient->layer));
    TRY(activation_real_bounds(layer->activation, &gradient->bounds));
    TRY(real_operand(preparation->arena, layer->input, &gradient->data));
    if (!layer->input->data)
        TRY(float_layer_prepare(layer, BACKWARD, preparation, &gradient->to_input));
    gradient->output_slot = op->inputs.count;
    if (layer->activation != ACTIVATION_NONE)
        gradient->clamp = WIDE_KERNELS(clamp_gradient_kernels, preparation->backend);
    step->run = run_backward;
    step->parameters = gradient;
    step->scratch_size =
        gradient->to_input.scratch_size + (gradient->clamp ? tensor_bytes(layer->output) : 0);
    step->packs_constants = true;
    return true;
}
