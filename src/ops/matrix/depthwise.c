/* Float convolution with one input channel in each group. */
#include "kernels/depthwise_float.h"
#include "ops/matrix/filter.h"

typedef struct {
    Filter filter;
    DepthwiseShape shape;
    DepthwiseFunction *filter_row;
    size_t lanes, padded_channels, multiplier;
    bool turned; /* the image is one column, and is taken as one row */
} Depthwise;

static void pack(const void *state, const FilterWeights *weights, float *packed) {
    const Depthwise *depthwise = state;
    const Window *window = &depthwise->filter.window;
    size_t channels = depthwise->shape.channels, lanes = depthwise->lanes;
    pack_bias(weights->bias, channels, depthwise->padded_channels, packed);
    packed += depthwise->padded_channels;
    ptrdiff_t column_step = depthwise->turned ? weights->row_step : weights->column_step;
    for (size_t channel = 0; channel < depthwise->padded_channels; channel++) {
        size_t real = MIN(channel, channels - 1); /* spare lanes may hold any ordinary number */
        MatrixView first = filter_tap(weights, real / depthwise->multiplier, 0, 0);
        const float *from = view_from(first, 0, real % depthwise->multiplier).values;
        float *to = packed + channel / lanes * depthwise->shape.weights_step + channel % lanes;
        for (ptrdiff_t row = 0; row < window->rows.taps; row++)
            for (ptrdiff_t column = 0; column < window->columns.taps; column++, to += lanes)
                *to = from[row * weights->row_step + column * column_step];
    }
}

/* With a multiplier, the rows that these outputs read get a channel for each output channel. */
static void repeat_channels(const Depthwise *depthwise, const float *image, Span outputs,
                            float *repeated) {
    const WindowAxis *rows = &depthwise->filter.window.rows;
    int32_t first = MAX(window_source(rows, outputs.first, 0), 0);
    int32_t end = CLAMP(window_source(rows, outputs.end - 1, rows->taps - 1) + 1, 0, rows->input);
    size_t length = depthwise->shape.input_width * depthwise->filter.input_channels;
    for (size_t at = (size_t)first * length; at < (size_t)end * length; at++)
        for (size_t copy = 0; copy < depthwise->multiplier; copy++)
            repeated[at * depthwise->multiplier + copy] = image[at];
}

static void filter_rows(const Depthwise *depthwise, const FilterCall *call, size_t image,
                        Span outputs) {
    const Filter *filter = &depthwise->filter;
    const DepthwiseShape *shape = &depthwise->shape;
    const WindowAxis *rows = &filter->window.rows;
    const float *input =
        call->input + image * (size_t)rows->input * shape->input_width * filter->input_channels;
    if (depthwise->multiplier > 1) {
        repeat_channels(depthwise, input, outputs, call->scratch);
        input = call->scratch;
    }
    for (int32_t y = outputs.first; y < outputs.end; y++) {
        Span taps = window_taps_inside(rows, y);
        size_t source = taps.first < taps.end ? (size_t)window_source(rows, y, taps.first) : 0;
        DepthwiseRow row = {
            .input = input + source * shape->input_width * shape->channels,
            .weights = call->packed + depthwise->padded_channels +
                       (size_t)taps.first * shape->taps * depthwise->lanes,
            .lines = (size_t)(taps.end - taps.first),
            .bias = call->packed,
            .output = call->output + image * filter->image_step + (size_t)y * filter->row_step,
        };
        depthwise->filter_row(shape, &row);
        filter_finished(filter, call,
                        (image * (size_t)rows->output + (size_t)y) * shape->output_width,
                        shape->output_width, 0, shape->channels);
    }
}

/* A part is a row of the output. */
static void run(const void *state, const FilterCall *call) {
    const Depthwise *depthwise = state;
    size_t height = (size_t)depthwise->filter.window.rows.output;
    for (size_t image = call->parts.first / height; image * height < call->parts.end; image++) {
        PartRange rows = parts_within(call->parts, image, height);
        filter_rows(depthwise, call, image, (Span){(int32_t)rows.first, (int32_t)rows.end});
    }
}

static bool plan_rows(const Preparation *preparation, const Filter *filter, bool turned,
                      Method *method) {
    const FloatDepthwiseKernels *kernels =
        WIDE_KERNELS(float_depthwise_kernels, preparation->backend);
    const WindowAxis *rows = &filter->window.rows, *columns = &filter->window.columns;
    size_t channels = filter->output_channels, taps = (size_t)rows->taps * (size_t)columns->taps;
    size_t repeated = (size_t)rows->input * (size_t)columns->input * channels;
    REQUIRE_SUPPORT(repeated <= MAX_ELEMENTS, "has too large a multiplier for its input");
    Depthwise *depthwise;
    TRY(ALLOCATE(preparation->arena, depthwise, 1));
    *depthwise = (Depthwise){
        .filter = *filter,
        .shape = {.channels = channels,
                  .input_width = (size_t)columns->input,
                  .output_width = (size_t)columns->output,
                  .taps = (size_t)columns->taps,
                  .stride = (size_t)columns->stride,
                  .dilation = (size_t)columns->dilation,
                  .before = columns->before,
                  .line_step = (size_t)rows->dilation * (size_t)columns->input * channels,
                  .weights_step = taps * kernels->lanes,
                  .pixel_step = filter->pixel_step,
                  .low = filter->bounds.low,
                  .high = filter->bounds.high},
        .lanes = kernels->lanes,
        .padded_channels = round_up(channels, kernels->lanes),
        .multiplier = channels / filter->groups,
        .turned = turned,
    };
    depthwise->filter_row = kernels->choose(&depthwise->shape);
    *method = (Method){
        .state = depthwise,
        .packed_count = (1 + taps) * depthwise->padded_channels,
        .parts = (size_t)filter->window.batches * (size_t)rows->output,
        .scratch_size = depthwise->multiplier > 1 ? repeated * sizeof(float) : 0,
        .pack = pack,
        .run = run,
    };
    return true;
}

/* Sequences are often stored as images one pixel wide, and tiles lie along rows. */
bool method_depthwise(const Preparation *preparation, const Filter *filter, Method *method) {
    const Window *window = &filter->window;
    if (window->columns.input != 1 || !axis_is_pointwise(&window->columns))
        return plan_rows(preparation, filter, false, method);
    Filter row = *filter;
    row.window = (Window){window->batches, window->columns, window->rows};
    row.pixel_step = filter->row_step;
    return plan_rows(preparation, &row, true, method);
}
