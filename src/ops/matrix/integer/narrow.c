/* A layer with few outputs would leave most lanes idle. So several pixels of a row become the
 * channels of one, whose window spans all of theirs. */
#include <string.h>

#include "base/numbers.h"
#include "ops/matrix/integer/convolution.h"

enum { MOST_JOINED_WEIGHTS = 32 << 10 };

static size_t joined_taps(const WindowAxis *columns, size_t pixels) {
    return (size_t)columns->taps + (pixels - 1) * (size_t)columns->stride;
}

size_t convolution_pixels_to_join(const Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    const WindowAxis *columns = &task->window.columns;
    if (!task->is_constant || task->groups > 1 || plan->winograd || columns->dilation > 1 ||
        columns->stride > columns->taps ||
        task->output.pixel_stride != task->output_channels * code_bytes(task->codes.type))
        return 1;
    size_t pixels = plan->multiplying->lanes / task->output_channels;
    double column = (double)task->window.rows.taps * (double)task->input_channels *
                    (double)task->output_channels;
    while (pixels > 1 &&
           ((size_t)columns->output % pixels ||
            column * (double)(pixels * joined_taps(columns, pixels)) > MOST_JOINED_WEIGHTS))
        pixels--;
    return MAX(pixels, (size_t)1);
}

/* One output channel's weights, into a window whose rows are `row_stride` long. */
static void copy_window(const ConvolutionTask *task, size_t output, uint8_t *to,
                        ptrdiff_t row_stride) {
    const FilterLayout *filter = &task->filter;
    const uint8_t *from =
        (const uint8_t *)task->weights + filter->origin + (ptrdiff_t)output * filter->output_stride;
    const ptrdiff_t channels = (ptrdiff_t)task->input_channels;
    for (ptrdiff_t row = 0; row < task->window.rows.taps; row++)
        for (ptrdiff_t tap = 0; tap < task->window.columns.taps; tap++)
            for (ptrdiff_t channel = 0; channel < channels; channel++)
                to[row * row_stride + tap * channels + channel] =
                    from[row * filter->row_stride + tap * filter->column_stride +
                         channel * filter->channel_stride];
}

static void *repeat(Arena *arena, const void *values, size_t size, size_t times) {
    uint8_t *copies = arena_allocate(arena, times, size);
    for (size_t i = 0; copies && i < times; i++)
        memcpy(copies + i * size, values, size);
    return copies;
}

bool convolution_join_pixels(Arena *arena, const ConvolutionTask *task, size_t pixels,
                             ConvolutionTask *joined) {
    const size_t outputs = task->output_channels, channels = task->input_channels;
    *joined = *task;
    joined->output_channels *= pixels;
    joined->output.pixel_stride *= pixels;
    WindowAxis *columns = &joined->window.columns;
    columns->taps = (int32_t)joined_taps(columns, pixels);
    columns->stride *= (int32_t)pixels;
    columns->output /= (int32_t)pixels;

    FilterLayout *filter = &joined->filter;
    filter->origin = 0;
    filter->channel_stride = 1;
    filter->column_stride = (ptrdiff_t)channels;
    filter->row_stride = columns->taps * filter->column_stride;
    filter->output_stride = task->window.rows.taps * filter->row_stride;
    const size_t window = (size_t)filter->output_stride;
    uint8_t *weights;
    TRY(ALLOCATE(arena, weights, pixels * outputs * window));
    joined->weights = memset(weights, filter->zero_point, pixels * outputs * window);
    for (size_t i = 0; i < pixels * outputs; i++) {
        size_t shift = i / outputs * (size_t)task->window.columns.stride * channels;
        copy_window(task, i % outputs, weights + i * window + shift, filter->row_stride);
    }
    if (task->bias)
        TRY(joined->bias = repeat(arena, task->bias, type_bytes(task->bias_type, outputs), pixels));
    joined->multipliers =
        repeat(arena, task->multipliers, outputs * sizeof *task->multipliers, pixels);
    return joined->multipliers;
}
