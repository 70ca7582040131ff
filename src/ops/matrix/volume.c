/* CONV_3D. Each output slice is a 2-D convolution of the input slices that its window covers, laid
 * side by side as channels. The runtimes have it in float only. */
#include <string.h>

#include "kernels/denormals.h"
#include "ops/matrix/float_layer.h"
#include "ops/operands.h"

enum { DATA, WEIGHTS, BIAS };

typedef struct {
    WindowAxis depth;
    Filter filter; /* of one slice */
    size_t batches, channels;
    Method method;
    const float *packed;
    size_t stack_offset; /* in scratch memory, after the method's */
} Volume;

/* The input is [batch, depth, height, width, in], and the weights [depth, height, width, in, out].
 */
static bool describe(const Operator *op, Volume *volume) {
    const Tensor *input = op->inputs.items[DATA], *weights = op->inputs.items[WEIGHTS];
    const Tensor *bias = operator_input(op, BIAS);
    TRY(require_rank(input, 5) && require_rank(weights, 5));
    const int32_t *size = input->shape.dims, *taps = weights->shape.dims;
    REQUIRE(tensor_elements(weights) && taps[3] == size[4],
            "has weights %s that do not fit its input %s", shape_text(&weights->shape).text,
            shape_text(&input->shape).text);
    REQUIRE(!bias || tensor_elements(bias) == (size_t)taps[4],
            "has a bias %s for %d output channels", shape_text(&bias->shape).text, taps[4]);
    *volume = (Volume){
        .depth = {.input = size[1],
                  .taps = taps[0],
                  .stride = op->options.stride_depth,
                  .dilation = op->options.dilation_depth},
        .filter = {.groups = 1,
                   .input_channels = (size_t)taps[0] * (size_t)taps[3],
                   .output_channels = (size_t)taps[4]},
        .batches = (size_t)size[0],
        .channels = (size_t)size[4],
    };
    Shape slice = {4, {1, size[2], size[3], size[4]}};
    return window_axis_resolve(&volume->depth, op->options.padding) &&
           window_of_filter(&op->options, &slice, taps[1], taps[2], &volume->filter.window);
}

static bool infer_shapes(Operator *op) {
    Volume volume;
    TRY(describe(op, &volume));
    const Window *window = &volume.filter.window;
    op->outputs.items[0]->shape =
        (Shape){5,
                {(int32_t)volume.batches, volume.depth.output, window->rows.output,
                 window->columns.output, (int32_t)volume.filter.output_channels}};
    return true;
}

static uint64_t count_macs(const Operator *op) {
    const Shape *weights = &op->inputs.items[WEIGHTS]->shape;
    return (uint64_t)tensor_elements(op->outputs.items[0]) *
           shape_product(weights, 0, weights->rank - 1);
}

static size_t slice_pixels(const Volume *volume) {
    return (size_t)volume->filter.window.rows.input * (size_t)volume->filter.window.columns.input;
}

static void stack_slices(const Volume *volume, const float *input, int32_t output, float *stack) {
    size_t pixels = slice_pixels(volume), channels = volume->channels;
    size_t stacked = volume->filter.input_channels;
    Span taps = window_taps_inside(&volume->depth, output);
    if (taps.end - taps.first < volume->depth.taps)
        memset(stack, 0, pixels * stacked * sizeof *stack);
    for (int32_t tap = taps.first; tap < taps.end; tap++) {
        const float *slice =
            input + (size_t)window_source(&volume->depth, output, tap) * pixels * channels;
        for (size_t pixel = 0; pixel < pixels; pixel++)
            memcpy(stack + pixel * stacked + (size_t)tap * channels, slice + pixel * channels,
                   channels * sizeof *stack);
    }
}

/* A part is a slice of the output. */
static bool run(const void *parameters, const Call *call) {
    const Volume *volume = parameters;
    size_t slices = (size_t)volume->depth.output;
    size_t batch_step = (size_t)volume->depth.input * slice_pixels(volume) * volume->channels;
    float *stack = (float *)call->scratch + volume->stack_offset / sizeof(float);
    SCOPED_FLUSH_TO_ZERO();
    for (size_t part = call->first_part; volume->packed && part < call->end_part; part++) {
        stack_slices(volume, (const float *)call->inputs[DATA] + part / slices * batch_step,
                     (int32_t)(part % slices), stack);
        FilterCall slice = {.packed = volume->packed,
                            .input = stack,
                            .output = (float *)call->outputs[0] + part * volume->filter.image_step,
                            .scratch = call->scratch,
                            .parts = {0, volume->method.parts}};
        volume->method.run(volume->method.state, &slice);
    }
    return true;
}

/* Moves the weights' depth axis next to their input channels. */
static bool pack(const Operator *op, Arena *arena, Volume *volume) {
    SCOPED_ARENA(temporary);
    const Tensor *tensor = op->inputs.items[WEIGHTS], *bias = operator_input(op, BIAS);
    REQUIRE_SUPPORT(tensor->data && (!bias || bias->data),
                    "has weights or a bias that are not constants");
    size_t depth = (size_t)volume->depth.taps, taps = shape_product(&tensor->shape, 1, 3);
    size_t block = shape_product(&tensor->shape, 3, 5);
    FilterWeights weights = {.output_step = 1,
                             .input_step = (ptrdiff_t)volume->filter.output_channels,
                             .column_step = (ptrdiff_t)(depth * block),
                             .row_step =
                                 (ptrdiff_t)(depth * block) * volume->filter.window.columns.taps};
    const float *values;
    float *moved, *packed;
    TRY(real_operand(&temporary, tensor, &values) && real_operand(&temporary, bias, &weights.bias));
    TRY(ALLOCATE(&temporary, moved, tensor_elements(tensor)) &&
        ALLOCATE(arena, packed, volume->method.packed_count));
    for (size_t i = 0; i < depth * taps; i++)
        memcpy(moved + (i % taps * depth + i / taps) * block, values + i * block,
               block * sizeof *moved);
    weights.values = moved;
    volume->method.pack(volume->method.state, &weights, packed);
    volume->packed = packed;
    return true;
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[DATA], *output = op->outputs.items[0];
    TRY(require_type(input, TARE_FLOAT32) && require_type(output, TARE_FLOAT32));
    Volume *volume;
    TRY(ALLOCATE(preparation->arena, volume, 1) && describe(op, volume));
    step->run = run;
    step->parameters = volume;
    step->packs_constants = !input->data;
    if (!tensor_elements(output)) return true;

    Filter *filter = &volume->filter;
    filter->pixel_step = filter->output_channels;
    filter->row_step = shape_product(&output->shape, 3, 5);
    filter->image_step = shape_product(&output->shape, 2, 5);
    size_t stacked = slice_pixels(volume) * filter->input_channels;
    REQUIRE_SUPPORT(stacked <= MAX_ELEMENTS, "has a window that is too deep for its input");
    TRY(activation_real_bounds(op->options.activation, &filter->bounds));
    TRY(method_choose(preparation, filter, &volume->method) &&
        pack(op, preparation->arena, volume));
    volume->stack_offset = round_up(volume->method.scratch_size, ARENA_ALIGNMENT);
    step->parts = volume->batches * (size_t)volume->depth.output;
    step->scratch_size = volume->stack_offset + stacked * sizeof(float);
    return true;
}

static const OpDescriptor descriptors[] = {{
    .code = OP_CONV_3D,
    .inputs = {2, 3},
    .outputs = {1, 1},
    .infer_shapes = infer_shapes,
    .prepare = prepare,
    .count_macs = count_macs,
}};
OP_FAMILY(volume, descriptors);
