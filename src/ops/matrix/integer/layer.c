/* The step of an integer layer: one convolution, or for a transposed one, one for each phase. */
#include "base/numbers.h"
#include "graph/values.h"
#include "ops/matrix/integer/arithmetic.h"
#include "ops/matrix/integer/steps.h"

enum { MOST_PHASES = 1 << 12 };

typedef struct {
    Convolution convolution;
    uint8_t *packed; /* NULL if the weights or the bias change */
} Phase;

typedef struct {
    FilterRule slots;
    bool has_bias;
    const void *weights, *bias; /* those that are constants, until all is packed */
    Phase *phases;
    size_t phase_count;
    PackedWeights shared; /* of the only phase */
} LayerStep;

static const uint8_t *pack_in_scratch(const LayerStep *layer, const Convolution *convolution,
                                      const Call *call) {
    const void *weights = layer->weights ? layer->weights : call->inputs[layer->slots.weights_slot];
    const void *bias =
        layer->bias || !layer->has_bias ? layer->bias : call->inputs[layer->slots.bias_slot];
    uint8_t *packed = (uint8_t *)call->scratch + convolution->workspace.size;
    convolution_pack(convolution, weights, bias, packed,
                     packed + convolution_packed_size(convolution));
    return packed;
}

static bool run_layer(const void *parameters, const Call *call) {
    const LayerStep *layer = parameters;
    for (const Phase *phase = layer->phases; phase < layer->phases + layer->phase_count; phase++) {
        const Convolution *convolution = &phase->convolution;
        size_t end = MIN(call->end_part, convolution->parts);
        if (call->first_part >= end) continue;
        const uint8_t *packed =
            phase->packed ? phase->packed : pack_in_scratch(layer, convolution, call);
        convolution_run(convolution,
                        &(ConvolutionCall){call->inputs[layer->slots.data_slot], packed,
                                           call->outputs[0], call->scratch, call->first_part, end,
                                           layer->shared.twin, call->followers ? call : NULL});
    }
    return true;
}

static bool add_phase(const Preparation *preparation, const ConvolutionTask *task, LayerStep *layer,
                      Step *step) {
    Phase *phase = &layer->phases[layer->phase_count++];
    const Convolution *convolution = &phase->convolution;
    SCOPED_ARENA(scratch);
    TRY(convolution_plan(preparation, task, &phase->convolution));
    size_t pixels = convolution_pixels_to_join(convolution);
    ConvolutionTask joined;
    if (pixels > 1)
        TRY(convolution_join_pixels(&scratch, &convolution->task, pixels, &joined) &&
            convolution_plan(preparation, &joined, &phase->convolution));
    size_t packed_size = convolution_packed_size(convolution);
    size_t packing_size = convolution_packing_size(convolution);
    size_t scratch_size = convolution->workspace.size;
    if (task->is_constant) {
        uint8_t *packing;
        TRY(ALLOCATE(preparation->arena, phase->packed, packed_size));
        TRY(ALLOCATE(&scratch, packing, packing_size));
        convolution_pack(convolution, convolution->task.weights, convolution->task.bias,
                         phase->packed, packing);
    } else {
        scratch_size += packed_size + packing_size;
    }
    step->scratch_size = MAX(step->scratch_size, scratch_size);
    step->parts = MAX(step->parts, convolution->parts);
    step->most_threads += convolution->most_threads;
    return true;
}

/* Every stride-th output from `phase` on meets every stride-th tap, backwards: a plain convolution.
 * An output that meets none is given one tap over an empty image. */
static WindowAxis phase_axis(const WindowAxis *axis, int32_t phase, ptrdiff_t *origin,
                             ptrdiff_t *tap_stride) {
    int32_t first = (phase + axis->before) % axis->stride;
    int32_t outputs = (axis->input - phase - 1) / axis->stride + 1;
    if (first >= axis->taps) return (WindowAxis){axis->output, outputs, 1, 1, 1, outputs, 0};
    int32_t taps = (axis->taps - first - 1) / axis->stride + 1;
    *origin += (first + (taps - 1) * axis->stride) * *tap_stride;
    *tap_stride *= -axis->stride;
    int32_t before = taps - 1 - (phase + axis->before) / axis->stride;
    return (WindowAxis){axis->output, outputs, taps, 1, 1, before, 0};
}

static bool add_transposed_phases(const Preparation *preparation, const ConvolutionTask *whole,
                                  LayerStep *layer, Step *step) {
    const WindowAxis *rows = &whole->window.rows, *columns = &whole->window.columns;
    int32_t down = MIN(rows->stride, rows->input), across = MIN(columns->stride, columns->input);
    REQUIRE_SUPPORT(down * across <= MOST_PHASES,
                    "has strides %d and %d, whose product may be %d at most", rows->stride,
                    columns->stride, MOST_PHASES);
    TRY(ALLOCATE(preparation->arena, layer->phases, (size_t)(down * across)));
    for (int32_t row = 0; row < down; row++) {
        for (int32_t column = 0; column < across; column++) {
            ConvolutionTask task = *whole;
            FilterLayout *filter = &task.filter;
            task.window.rows = phase_axis(rows, row, &filter->origin, &filter->row_stride);
            task.window.columns =
                phase_axis(columns, column, &filter->origin, &filter->column_stride);
            OutputLayout *output = &task.output;
            output->origin =
                (size_t)row * output->row_stride + (size_t)column * output->pixel_stride;
            output->row_stride *= (size_t)down;
            output->pixel_stride *= (size_t)across;
            TRY(add_phase(preparation, &task, layer, step));
        }
    }
    return true;
}

static void describe_geometry(const Layer *layer, ConvolutionTask *task) {
    const Window *window = &layer->window;
    task->window = *window;
    task->input_channels = (size_t)layer->input_channels;
    task->groups = (size_t)layer->groups;
    FilterLayout *filter = &task->filter;
    bool is_depthwise = layer->kind == LAYER_DEPTHWISE,
         is_transposed = layer->kind == LAYER_TRANSPOSED;
    filter->channel_stride = is_depthwise ? layer->output_channels : 1;
    filter->column_stride = layer->input_channels / layer->groups * filter->channel_stride;
    filter->row_stride = window->columns.taps * filter->column_stride;
    filter->output_stride = is_depthwise ? 1 : window->rows.taps * filter->row_stride;
    OutputLayout *output = &task->output;
    output->pixel_stride = task->output_channels * code_bytes(task->codes.type);
    output->row_stride = output->pixel_stride *
                         (size_t)(is_transposed ? window->columns.input : window->columns.output);
    output->batch_stride =
        output->row_stride * (size_t)(is_transposed ? window->rows.input : window->rows.output);
}

bool prepare_integer_layer(const Operator *op, const Layer *layer, const Preparation *preparation,
                           Step *step) {
    SCOPED_ARENA(scratch);
    ConvolutionTask task = {0};
    TRY(arithmetic_of_layer(&scratch, op, layer, preparation->single_rounding, &task));
    describe_geometry(layer, &task);
    LayerStep *own;
    TRY(ALLOCATE(preparation->arena, own, 1));
    *own = (LayerStep){.slots = layer->slots, .has_bias = layer->bias};
    *step = (Step){.run = run_layer, .parameters = own, .packs_constants = !layer->input->data};
    if (!tensor_elements(layer->output)) return true;

    Arena *keeper = task.is_constant ? &scratch : preparation->arena;
    if (layer->weights->data)
        TRY(constant_weights(keeper, layer->weights, &task.filter, &own->weights));
    if (layer->bias && layer->bias->data) TRY(constant_dense(keeper, layer->bias, &own->bias));
    task.weights = own->weights;
    task.bias = own->bias;
    if (layer->kind == LAYER_TRANSPOSED)
        return add_transposed_phases(preparation, &task, own, step);
    step->takes_followers = true;
    step->takes_border = take_border(preparation, &task.window);
    TRY(ALLOCATE(preparation->arena, own->phases, 1) && add_phase(preparation, &task, own, step));
    if (!task.is_constant) return true;
    const Convolution *convolution = &own->phases->convolution;
    own->shared = (PackedWeights){layer->weights->data, own->phases->packed,
                                  packed_weights_offset(convolution, 0),
                                  packed_weights_offset(convolution, convolution->lanes)};
    step->packed_weights = &own->shared;
    return true;
}
