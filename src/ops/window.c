#include "ops/window.h"

#include "base/numbers.h"

static int64_t extent_of(const WindowAxis *axis) {
    return (int64_t)(axis->taps - 1) * axis->dilation + 1;
}

/* How many multiples of `step`, from 0 up, lie below `limit`. */
static int64_t steps_below(int64_t limit, int32_t step) {
    return limit > 0 ? (limit + step - 1) / step : 0;
}

bool window_axis_resolve(WindowAxis *axis, Padding padding) {
    REQUIRE(padding == PADDING_SAME || padding == PADDING_VALID, "has the unknown padding %d",
            (int)padding);
    REQUIRE(axis->taps > 0, "has a window of size %d, which must be positive", axis->taps);
    REQUIRE(axis->stride > 0, "has stride %d, which must be positive", axis->stride);
    REQUIRE(axis->dilation > 0, "has dilation %d, which must be positive", axis->dilation);
    int64_t extent = extent_of(axis);
    REQUIRE(axis->input + extent <= INT32_MAX, "has a window of %d with dilation %d: too large",
            axis->taps, axis->dilation);

    int64_t starts = padding == PADDING_SAME ? axis->input : axis->input - extent + 1;
    axis->output = (int32_t)steps_below(starts, axis->stride);
    int64_t reach = axis->output ? (int64_t)(axis->output - 1) * axis->stride + extent : 0;
    int32_t total = (int32_t)MAX(reach - axis->input, 0);
    axis->before = total / 2;
    axis->after = total - axis->before;
    return true;
}

bool window_of_filter(const Options *options, const Shape *image, int32_t filter_height,
                      int32_t filter_width, Window *window) {
    REQUIRE(image->rank == 4, "needs an image of rank 4, not %s", shape_text(image).text);
    *window = (Window){
        .batches = image->dims[0],
        .rows = {.input = image->dims[1],
                 .taps = filter_height,
                 .stride = options->stride_height,
                 .dilation = options->dilation_height},
        .columns = {.input = image->dims[2],
                    .taps = filter_width,
                    .stride = options->stride_width,
                    .dilation = options->dilation_width},
    };
    return window_axis_resolve(&window->rows, options->padding) &&
           window_axis_resolve(&window->columns, options->padding);
}

bool window_of_pool(const Options *options, const Shape *image, Window *window) {
    Options undilated = *options;
    undilated.dilation_height = undilated.dilation_width = 1;
    return window_of_filter(&undilated, image, options->filter_height, options->filter_width,
                            window);
}

Shape window_output_shape(const Window *window, int32_t channels) {
    return (Shape){4, {window->batches, window->rows.output, window->columns.output, channels}};
}

static Span span_within(int64_t first, int64_t end, int32_t count) {
    first = MIN(first, count);
    return (Span){(int32_t)first, (int32_t)CLAMP(end, first, count)};
}

Span window_taps_inside(const WindowAxis *axis, int32_t output) {
    int64_t start = window_source(axis, output, 0);
    return span_within(steps_below(-start, axis->dilation),
                       steps_below(axis->input - start, axis->dilation), axis->taps);
}

Span window_outputs_inside(const WindowAxis *axis) {
    int64_t starts = (int64_t)axis->before + axis->input - extent_of(axis) + 1;
    return span_within(steps_below(axis->before, axis->stride), steps_below(starts, axis->stride),
                       axis->output);
}
