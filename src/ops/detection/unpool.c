/* MediaPipe's max pooling that remembers each maximum's place, and the unpooling that puts values
 * back there. A place is the number of a tap, row by row, held in a float. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "ops/activation.h"
#include "ops/descriptor.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"
#include "ops/window.h"

typedef struct {
    Window window; /* over the larger image */
    size_t channels;
    RealBounds bounds;
} Pooling;

/* The options are a C struct in the custom bytes. */
static bool read_options(const Operator *op, Options *options) {
    enum { CUSTOM_SAME = 1, CUSTOM_VALID = 2 };
    struct {
        int32_t padding, stride_width, stride_height, filter_width, filter_height, activation;
    } stored;
    REQUIRE(op->options.custom.size >= sizeof stored, "lacks its window and strides");
    memcpy(&stored, op->options.custom.data, sizeof stored);
    REQUIRE(stored.padding == CUSTOM_SAME || stored.padding == CUSTOM_VALID,
            "has the unknown padding %d", stored.padding);
    *options = (Options){.padding = stored.padding == CUSTOM_SAME ? PADDING_SAME : PADDING_VALID,
                         .stride_height = stored.stride_height,
                         .stride_width = stored.stride_width,
                         .filter_height = stored.filter_height,
                         .filter_width = stored.filter_width,
                         .activation = (Activation)stored.activation};
    return true;
}

static bool unpools(const Operator *op) {
    return op->inputs.count == 2;
}

static bool describe(const Operator *op, Pooling *pooling) {
    Options options;
    Shape image = op->inputs.items[0]->shape;
    TRY(read_options(op, &options) && require_rank(op->inputs.items[0], 4));
    if (unpools(op)) {
        TRY(require_shape(op->inputs.items[1], &image));
        REQUIRE_SUPPORT(options.stride_height == options.filter_height &&
                            options.stride_width == options.filter_width,
                        "its strides must equal its window");
        TRY(shape_set(&image, 1, (int64_t)image.dims[1] * options.filter_height));
        TRY(shape_set(&image, 2, (int64_t)image.dims[2] * options.filter_width));
    }
    pooling->channels = shape_channels(&image);
    return window_of_pool(&options, &image, &pooling->window) &&
           activation_real_bounds(options.activation, &pooling->bounds);
}

static bool infer_pooling(Operator *op) {
    Pooling pooling;
    TRY(describe(op, &pooling));
    Shape shape = window_output_shape(&pooling.window, (int32_t)pooling.channels);
    if (unpools(op)) {
        shape.dims[1] = pooling.window.rows.input;
        shape.dims[2] = pooling.window.columns.input;
    }
    for (size_t i = 0; i < op->outputs.count; i++)
        op->outputs.items[i]->shape = shape;
    return true;
}

/* One pixel of the smaller image. */
typedef struct {
    size_t offset; /* of its first channel */
    int32_t batch, row, column;
} Pixel;

static size_t pixel_count(const Window *window) {
    return (size_t)window->batches * (size_t)window->rows.output * (size_t)window->columns.output;
}

static Pixel pixel_at(const Pooling *pooling, size_t index) {
    int32_t width = pooling->window.columns.output, height = pooling->window.rows.output;
    int32_t line = (int32_t)index / width;
    return (Pixel){index * pooling->channels, line / height, line % height, (int32_t)index % width};
}

/* Where a tap's first channel lies in the larger image. */
static size_t tap_offset(const Pooling *pooling, Pixel pixel, int32_t row, int32_t column) {
    const Window *window = &pooling->window;
    int64_t line =
        (int64_t)pixel.batch * window->rows.input + window_source(&window->rows, pixel.row, row);
    return (size_t)(line * window->columns.input +
                    window_source(&window->columns, pixel.column, column)) *
           pooling->channels;
}

static void pool_pixel(const Pooling *pooling, Pixel pixel, const float *image, float *values,
                       float *places) {
    Span rows = window_taps_inside(&pooling->window.rows, pixel.row);
    Span columns = window_taps_inside(&pooling->window.columns, pixel.column);
    for (size_t i = 0; i < pooling->channels; i++) {
        values[i] = -INFINITY;
        places[i] = 0;
    }
    for (int32_t row = rows.first; row < rows.end; row++) {
        for (int32_t column = columns.first; column < columns.end; column++) {
            const float *tap = image + tap_offset(pooling, pixel, row, column);
            /* MediaPipe adds a tenth, so that truncating is safe. */
            float place = (float)((int64_t)row * pooling->window.columns.taps + column) + 0.1F;
            for (size_t i = 0; i < pooling->channels; i++) {
                places[i] = tap[i] > values[i] ? place : places[i];
                values[i] = MAX(tap[i], values[i]);
            }
        }
    }
    for (size_t i = 0; i < pooling->channels; i++)
        values[i] = CLAMP(values[i], pooling->bounds.low, pooling->bounds.high);
}

static bool run_pooling(const void *parameters, const Call *call) {
    const Pooling *pooling = parameters;
    for (size_t i = 0; i < pixel_count(&pooling->window); i++) {
        Pixel pixel = pixel_at(pooling, i);
        pool_pixel(pooling, pixel, call->inputs[0], (float *)call->outputs[0] + pixel.offset,
                   (float *)call->outputs[1] + pixel.offset);
    }
    return true;
}

static bool run_unpooling(const void *parameters, const Call *call) {
    const Pooling *pooling = parameters;
    const float *values = call->inputs[0], *places = call->inputs[1];
    int32_t width = pooling->window.columns.taps;
    size_t taps = (size_t)pooling->window.rows.taps * (size_t)width;
    size_t pixels = pixel_count(&pooling->window);
    float *image = memset(call->outputs[0], 0, pixels * taps * pooling->channels * sizeof *image);
    for (size_t index = 0; index < pixels; index++) {
        Pixel pixel = pixel_at(pooling, index);
        for (size_t i = 0; i < pooling->channels; i++) {
            double place = places[pixel.offset + i];
            REQUIRE(place >= 0 && place < (double)taps, "%g is no place in its window", place);
            int32_t tap = (int32_t)place;
            image[tap_offset(pooling, pixel, tap / width, tap % width) + i] =
                values[pixel.offset + i];
        }
    }
    return true;
}

static bool prepare_pooling(const Operator *op, const Preparation *preparation, Step *step) {
    Pooling *pooling;
    TRY(require_all_of_type(op, TARE_FLOAT32));
    TRY(ALLOCATE(preparation->arena, pooling, 1) && describe(op, pooling));
    *step =
        (Step){.run = unpools(op) ? run_unpooling : run_pooling, .parameters = pooling, .parts = 1};
    return true;
}

static const OpDescriptor descriptors[] = {
    {OP_CUSTOM, "MaxPoolingWithArgmax2D", .inputs = {1, 1}, .outputs = {2, 2},
     .infer_shapes = infer_pooling, .prepare = prepare_pooling},
    {OP_CUSTOM, "MaxUnpooling2D", .inputs = {2, 2}, .outputs = {1, 1},
     .infer_shapes = infer_pooling, .prepare = prepare_pooling},
};
OP_FAMILY(unpool, descriptors);
