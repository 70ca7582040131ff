/* CONV_3D_TRANSPOSE, which the runtimes have in float only. Each tap adds a row of the input, times
 * its matrix, to every stride-th pixel of a row of the output. */
#include "base/numbers.h"
#include "kernels/product.h"
#include "ops/activation.h"
#include "ops/descriptor.h"
#include "ops/layout/dimensions.h"
#include "ops/matrix/float_layer.h"
#include "ops/operands.h"

enum { SIZES, WEIGHTS, DATA, BIAS };

/* The axes are those of the convolution from this operator's output to its input. */
typedef struct {
    WindowAxis depth, rows, columns;
    Shape shape; /* of the output */
    size_t inputs, outputs;
    const float *weights, *bias; /* [depth, height, width, out, in], and [out] or NULL */
    RealBounds bounds;
    const Backend *backend;
} Spread;

static bool describe(const Operator *op, Spread *spread) {
    const Tensor *input = op->inputs.items[DATA], *weights = op->inputs.items[WEIGHTS];
    const Tensor *bias = operator_input(op, BIAS);
    const Options *options = &op->options;
    Shape shape;
    TRY(require_rank(input, 5) && require_rank(weights, 5));
    TRY(read_shape(op->inputs.items[SIZES], &shape) && shape_validate(&shape));
    const int32_t *size = shape.dims, *taps = weights->shape.dims;
    REQUIRE(shape.rank == 5, "needs an output shape of 5 values");
    *spread =
        (Spread){.depth = {size[1], 0, taps[0], options->stride_depth, options->dilation_depth},
                 .rows = {size[2], 0, taps[1], options->stride_height, options->dilation_height},
                 .columns = {size[3], 0, taps[2], options->stride_width, options->dilation_width},
                 .shape = shape,
                 .inputs = (size_t)taps[4],
                 .outputs = (size_t)taps[3]};
    TRY(window_axis_resolve(&spread->depth, options->padding) &&
        window_axis_resolve(&spread->rows, options->padding) &&
        window_axis_resolve(&spread->columns, options->padding));
    Shape expected = {
        5, {size[0], spread->depth.output, spread->rows.output, spread->columns.output, taps[4]}};
    REQUIRE(tensor_elements(weights) && shape_equal(&expected, &input->shape) &&
                size[4] == taps[3] && (!bias || tensor_elements(bias) == spread->outputs),
            "cannot make an output %s from an input %s and weights %s", shape_text(&shape).text,
            shape_text(&input->shape).text, shape_text(&weights->shape).text);
    return true;
}

static bool infer_shapes(Operator *op) {
    Spread spread;
    TRY(describe(op, &spread));
    op->outputs.items[0]->shape = spread.shape;
    return true;
}

static uint64_t count_macs(const Operator *op) {
    const Shape *weights = &op->inputs.items[WEIGHTS]->shape;
    return (uint64_t)tensor_elements(op->inputs.items[DATA]) *
           shape_product(weights, 0, weights->rank - 1);
}

static void spread_row(const Spread *spread, const float *row, const float *weights, float *output,
                       void *scratch) {
    const WindowAxis *columns = &spread->columns;
    for (int32_t tap = 0; tap < columns->taps; tap++) {
        int32_t first = 0, end = columns->output;
        while (first < end && window_source(columns, first, tap) < 0)
            first++;
        while (first < end && window_source(columns, end - 1, tap) >= columns->input)
            end--;
        if (first == end) continue;
        MatrixProduct product = {.rows = (size_t)(end - first),
                                 .columns = spread->outputs,
                                 .depth = spread->inputs,
                                 .left = {row + (size_t)first * spread->inputs, spread->inputs},
                                 .right = {weights + (size_t)tap * spread->outputs * spread->inputs,
                                           spread->inputs, true},
                                 .scale = 1,
                                 .output = output + (size_t)window_source(columns, first, tap) *
                                                        spread->outputs,
                                 .output_stride = (size_t)columns->stride * spread->outputs,
                                 .accumulates = true};
        matrix_product(spread->backend, &product, scratch);
    }
}

static void spread_slice(const Spread *spread, const float *slice, int32_t depth_tap, float *output,
                         void *scratch) {
    const WindowAxis *rows = &spread->rows, *columns = &spread->columns;
    size_t weights_step = (size_t)columns->taps * spread->outputs * spread->inputs;
    for (int32_t row = 0; row < rows->output; row++) {
        Span taps = window_taps_inside(rows, row);
        for (int32_t tap = taps.first; tap < taps.end; tap++)
            spread_row(spread, slice + (size_t)row * (size_t)columns->output * spread->inputs,
                       spread->weights + (size_t)(depth_tap * rows->taps + tap) * weights_step,
                       output + (size_t)window_source(rows, row, tap) * (size_t)columns->input *
                                    spread->outputs,
                       scratch);
    }
}

/* A part is a slice of the output. */
static bool run(const void *parameters, const Call *call) {
    const Spread *spread = parameters;
    const WindowAxis *depth = &spread->depth;
    size_t count = shape_product(&spread->shape, 2, 5);
    size_t step = (size_t)spread->rows.output * (size_t)spread->columns.output * spread->inputs;
    for (size_t part = call->first_part; part < call->end_part; part++) {
        float *output = (float *)call->outputs[0] + part * count;
        size_t first_slice = part / (size_t)depth->input * (size_t)depth->output;
        for (size_t i = 0; i < count; i++)
            output[i] = spread->bias ? spread->bias[i % spread->outputs] : 0;
        for (int32_t tap = 0; tap < depth->taps; tap++) {
            int32_t reach = (int32_t)(part % (size_t)depth->input) - window_source(depth, 0, tap);
            if (reach < 0 || reach % depth->stride || reach / depth->stride >= depth->output)
                continue;
            size_t slice = first_slice + (size_t)(reach / depth->stride);
            spread_slice(spread, (const float *)call->inputs[DATA] + slice * step, tap, output,
                         call->scratch);
        }
        for (size_t i = 0; i < count; i++)
            output[i] = CLAMP(output[i], spread->bounds.low, spread->bounds.high);
    }
    return true;
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *weights = op->inputs.items[WEIGHTS], *bias = operator_input(op, BIAS);
    TRY(require_type(op->inputs.items[DATA], TARE_FLOAT32) &&
        require_type(op->outputs.items[0], TARE_FLOAT32));
    REQUIRE_SUPPORT(weights->data && (!bias || bias->data),
                    "has weights or a bias that are not constants");
    Spread *spread;
    TRY(ALLOCATE(preparation->arena, spread, 1) && describe(op, spread));
    TRY(real_operand(preparation->arena, weights, &spread->weights) &&
        real_operand(preparation->arena, bias, &spread->bias));
    TRY(activation_real_bounds(op->options.activation, &spread->bounds));
    spread->backend = preparation->backend;
    *step =
        (Step){.run = run,
               .parameters = spread,
               .parts = shape_elements(&spread->shape) ? shape_product(&spread->shape, 0, 2) : 0,
               .scratch_size = PRODUCT_SCRATCH_SIZE};
    return true;
}

static const OpDescriptor descriptors[] = {{
    .code = OP_CONV_3D_TRANSPOSE,
    .inputs = {3, 4},
    .outputs = {1, 1},
    .infer_shapes = infer_shapes,
    .prepare = prepare,
    .count_macs = count_macs,
}};
OP_FAMILY(volume_transposed, descriptors);
