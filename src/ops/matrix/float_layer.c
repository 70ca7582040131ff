#include "ops/matrix/float_layer.h"

#include "graph/values.h"
#include "kernels/denormals.h"
#include "ops/matrix/float_steps.h"
#include "ops/operands.h"

enum { MACS_FOR_A_THREAD = 64 << 10 };

bool real_operand(Arena *arena, const Tensor *operand, const float **values) {
    *values = NULL;
    if (!operand) return true;
    return operand->data ? constant_reals(arena, operand, values)
                         : require_type(operand, TARE_FLOAT32);
}

FilterWeights layer_weight_steps(const Layer *layer) {
    ptrdiff_t inputs = layer->input_channels / layer->groups;
    ptrdiff_t outputs = layer->output_channels / layer->groups;
    bool depthwise = layer->kind == LAYER_DEPTHWISE;
    FilterWeights steps = {.input_step = depthwise ? layer->output_channels : 1};
    steps.column_step = depthwise ? layer->output_channels : inputs;
    steps.row_step = steps.column_step * layer->window.columns.taps;
    steps.output_step = depthwise ? 1 : steps.row_step * layer->window.rows.taps;
    steps.group_step = steps.output_step * outputs;
    return steps;
}

static bool choose_method(const Layer *layer, Direction direction, const Preparation *preparation,
                          Method *method) {
    const Window *window = &layer->window;
    bool forward = direction == FORWARD, transposes = forward == (layer->kind == LAYER_TRANSPOSED);
    Filter filter = {
        .window = *window,
        .groups = (size_t)layer->groups,
        .input_channels = (size_t)(forward ? layer->input_channels : layer->output_channels),
        .output_channels = (size_t)(forward ? layer->output_channels : layer->input_channels),
    };
    TRY(activation_real_bounds(forward ? layer->activation : ACTIVATION_NONE, &filter.bounds));
    size_t height = (size_t)(transposes ? window->rows.input : window->rows.output);
    size_t width = (size_t)(transposes ? window->columns.input : window->columns.output);
    filter.pixel_step = filter.output_channels;
    filter.row_step = width * filter.pixel_step;
    filter.image_step = height * filter.row_step;
    *method = (Method){0};
    if (!window->batches || !height || !width) return true;
    return transposes ? method_transposed(preparation, &filter, method)
                      : method_choose(preparation, &filter, method);
}

bool float_layer_prepare(const Layer *layer, Direction direction, const Preparation *preparation,
                         FloatLayer *prepared) {
    TRY(require_type(layer->input, TARE_FLOAT32) && require_type(layer->output, TARE_FLOAT32));
    const Tensor *bias = direction == FORWARD ? layer->bias : NULL;
    FilterWeights weights = layer_weight_steps(layer);
    if (direction == BACKWARD) {
        ptrdiff_t input_step = weights.input_step;
        weights.input_step = weights.output_step;
        weights.output_step = input_step;
    }
    SCOPED_ARENA(temporary);
    bool constant = layer->weights->data && (!bias || bias->data);
    Arena *arena = constant ? &temporary : preparation->arena;
    TRY(real_operand(arena, layer->weights, &weights.values));
    TRY(real_operand(arena, bias, &weights.bias));

    *prepared = (FloatLayer){.slots = layer->slots, .reads_bias = bias && !bias->data};
    Method *method = &prepared->method;
    TRY(choose_method(layer, direction, preparation, method));
    prepared->scratch_size = round_up(method->scratch_size, ARENA_ALIGNMENT);
    if (!constant) {
        prepared->weights = weights;
        prepared->packing_offset = prepared->scratch_size;
        prepared->scratch_size += round_up(method->packed_count * sizeof(float), ARENA_ALIGNMENT);
    } else if (method->parts) {
        float *packed;
        TRY(ALLOCATE(preparation->arena, packed, method->packed_count));
        method->pack(method->state, &weights, packed);
        prepared->packed = packed;
    }
    return true;
}

void float_layer_run(const FloatLayer *layer, void *const *operands, FilterCall call) {
    const Method *method = &layer->method;
    if (!method->parts || call.parts.first == call.parts.end) return;
    call.packed = layer->packed;
    if (!call.packed) {
        FilterWeights weights = layer->weights;
        if (!weights.values) weights.values = operands[layer->slots.weights_slot];
        if (layer->reads_bias) weights.bias = operands[layer->slots.bias_slot];
        float *packed = (float *)call.scratch + layer->packing_offset / sizeof(float);
        method->pack(method->state, &weights, packed);
        call.packed = packed;
    }
    SCOPED_FLUSH_TO_ZERO();
    method->run(method->state, &call);
}

static bool run_forward(const void *parameters, const Call *call) {
    const FloatLayer *layer = parameters;
    float_layer_run(layer, call->inputs,
                    (FilterCall){.input = call->inputs[layer->slots.data_slot],
                                 .output = call->outputs[0],
                                 .scratch = call->scratch,
                                 .parts = {call->first_part, call->end_part},
                                 .followed = call->followers ? call : NULL});
    return true;
}

bool prepare_float_layer(const Layer *layer, const Preparation *preparation, Step *step) {
    FloatLayer *prepared;
    TRY(ALLOCATE(preparation->arena, prepared, 1));
    Layer padded = *layer;
    step->takes_border = take_border(preparation, &padded.window);
    step->takes_followers = layer->kind != LAYER_TRANSPOSED;
    step->most_threads = 1 + (size_t)(layer_macs(layer) / MACS_FOR_A_THREAD);
    TRY(float_layer_prepare(&padded, FORWARD, preparation, prepared));
    step->run = run_forward;
    step->parameters = prepared;
    step->parts = MAX(prepared->method.parts, 1);
    step->scratch_size = prepared->scratch_size;
    step->packs_constants = !layer->input->data;
    return true;
}
