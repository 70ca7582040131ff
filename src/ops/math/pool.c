/* The three pools. */
#include "kernels/wide/pool.h"

#include <string.h>

#include "base/numbers.h"
#include "ops/activation.h"
#include "ops/descriptor.h"
#include "ops/math/reduction.h"
#include "ops/operands.h"
#include "ops/window.h"

typedef struct {
    Window window;
    Span inside; /* the output columns that read no padding */
    PoolRun run; /* what all runs share */
    size_t element_size, parts;
    PoolKernel *kernel;
    PoolGradient *gradient;
} Pool2d;

static bool window_of(const Operator *op, Window *window) {
    const Tensor *input = op->inputs.items[0];
    return require_rank(input, 4) && window_of_pool(&op->options, &input->shape, window);
}

static bool infer_shapes(Operator *op) {
    Window window;
    TRY(window_of(op, &window));
    op->outputs.items[0]->shape = window_output_shape(&window, op->inputs.items[0]->shape.dims[3]);
    return true;
}

/* One output row, as a run for each pixel that reads padding and one for all between. */
static void pool_row(const Pool2d *pool, size_t index, const Call *call) {
    const WindowAxis *rows = &pool->window.rows, *columns = &pool->window.columns;
    size_t batch = index / (size_t)rows->output, width = (size_t)columns->output;
    int32_t y = (int32_t)(index % (size_t)rows->output);
    Span down = window_taps_inside(rows, y);
    PoolRun run = pool->run;
    run.rows = (size_t)(down.end - down.first);
    size_t top = batch * (size_t)rows->input + (size_t)window_source(rows, y, down.first);
    for (int32_t x = 0; x < columns->output; x += (int32_t)run.pixels) {
        Span along = window_taps_inside(columns, x);
        run.columns = (size_t)(along.end - along.first);
        run.pixels = x == pool->inside.first ? (size_t)MAX(pool->inside.end - x, 1) : 1;
        run.spare = (width - (size_t)x - run.pixels) * run.channels;
        size_t from =
            top * run.row_stride + (size_t)window_source(columns, x, along.first) * run.channels;
        size_t to = (index * width + (size_t)x) * run.channels;
        if (pool->gradient)
            pool->gradient(&run, (float *)call->inputs[0] + from, (float *)call->inputs[1] + to,
                           (float *)call->inputs[2] + to, (float *)call->outputs[0] + from);
        else
            pool->kernel(&run, (char *)call->inputs[0] + from * pool->element_size,
                         (char *)call->outputs[0] + to * pool->element_size);
    }
}

static bool run(const void *parameters, const Call *call) {
    const Pool2d *pool = parameters;
    const Window *window = &pool->window;
    size_t batches = (size_t)window->batches, rows = batches * (size_t)window->rows.output;
    if (pool->gradient)
        memset(call->outputs[0], 0,
               batches * (size_t)window->rows.input * pool->run.row_stride * sizeof(float));
    size_t end = rows * call->end_part / pool->parts;
    for (size_t row = rows * call->first_part / pool->parts; row < end; row++)
        pool_row(pool, row, call);
    return true;
}

static Pooling pooling_of(const Operator *op) {
    if (op->code == OP_L2_POOL_2D) return POOLING_L2;
    return op->code == OP_MAX_POOL_2D ? POOLING_MAX : POOLING_AVERAGE;
}

/* Like the runtimes, integer pools work on codes as they are, whatever the two scales. */
static bool describe(const Operator *op, Arena *arena, Pool2d **described) {
    const Tensor *input = op->inputs.items[0];
    TRY(require_type_in(input,
                        TYPE_BIT(TARE_FLOAT32) | (op->code == OP_L2_POOL_2D ? 0 : CODE_TYPES)));
    TRY(require_all_of_type(op, input->type));
    RealBounds bounds;
    TRY(activation_real_bounds(op->options.activation, &bounds));
    if (input->type != TARE_FLOAT32) {
        CodeBounds codes = bounds_as_codes(bounds, op->outputs.items[0]);
        bounds = (RealBounds){(float)codes.low, (float)codes.high};
    }
    Pool2d *pool;
    TRY(ALLOCATE(arena, pool, 1) && window_of(op, &pool->window));
    const WindowAxis *columns = &pool->window.columns;
    size_t channels = shape_channels(&input->shape);
    pool->inside = window_outputs_inside(columns);
    pool->run = (PoolRun){.type = input->type,
                          .channels = channels,
                          .pixel_stride = (size_t)columns->stride * channels,
                          .row_stride = (size_t)columns->input * channels,
                          .low = bounds.low,
                          .high = bounds.high};
    pool->element_size = type_bytes(input->type, 1);
    pool->parts = 1;
    *described = pool;
    return true;
}

static bool covers_axis(const WindowAxis *axis) {
    if (axis->output != 1) return false;
    Span taps = window_taps_inside(axis, 0);
    return taps.end - taps.first == axis->input;
}

/* A window over the whole image is a reduction, whose kernels suit long sums. */
static bool prepare_global_average(const Tensor *input, const PoolRun *run,
                                   const Preparation *preparation, Step *step) {
    const FoldKernels *kernels = WIDE_KERNELS(fold_kernels, preparation->backend);
    Reduction sum =
        reduction_of(&input->shape, 1 << 1 | 1 << 2, FOLD_SUM, input->type, preparation);
    size_t terms = reduction_terms(&sum);
    if (input->type == TARE_FLOAT32) {
        RealSettings mean = {run->low, run->high, (float)terms};
        TRY(MAP_WITH(&sum.finish, kernels->divide, mean, preparation->arena));
    } else {
        CodeAverage mean = {input->type, (int32_t)terms, (int32_t)run->low, (int32_t)run->high};
        TRY(MAP_WITH(&sum.finish, kernels->average, mean, preparation->arena));
    }
    sum.finish.element_size = sum.input_size;
    return reduction_prepare(&sum, preparation->arena, step);
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    Pool2d *pool;
    TRY(describe(op, preparation->arena, &pool));
    if (!tensor_elements(output)) return prepare_nothing(step);
    const Window *window = &pool->window;
    Pooling pooling = pooling_of(op);
    if (pooling == POOLING_AVERAGE && covers_axis(&window->rows) && covers_axis(&window->columns))
        return prepare_global_average(input, &pool->run, preparation, step);

    const PoolKernels *kernels = WIDE_KERNELS(pool_kernels, preparation->backend);
    pool->kernel = (input->type == TARE_FLOAT32 ? kernels->floats : kernels->codes)[pooling];
    pool->parts = shape_product(&output->shape, 0, 2);
    *step =
        (Step){run, pool, pool->parts, .most_threads = 1 + tensor_elements(input) / PART_ELEMENTS};
    return true;
}

static bool prepare_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    Pool2d *pool;
    TRY(require_all_of_type(op, TARE_FLOAT32) && describe(op, preparation->arena, &pool));
    pool->gradient = WIDE_KERNELS(pool_kernels, preparation->backend)->gradients[pooling_of(op)];
    *step = (Step){run, pool, 1};
    return true;
}

#define POOL(name)                                                                                 \
    .code = OP_##name, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_shapes,          \
    .prepare = prepare, .prepare_gradient = prepare_gradient

static const OpDescriptor descriptors[] = {
    {POOL(MAX_POOL_2D), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 3}},
    {POOL(AVERAGE_POOL_2D), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 3}},
    {POOL(L2_POOL_2D)},
};

OP_FAMILY(pool, descriptors);
