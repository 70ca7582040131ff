#include "ops/matrix/strips.h"

#include <string.h>

#include "base/numbers.h"

static size_t span_of(size_t outputs, size_t stride, size_t taps, size_t dilation) {
    return (outputs - 1) * stride + (taps - 1) * dilation + 1;
}

static StripAxis as_given(const WindowAxis *axis) {
    return (StripAxis){false, (size_t)axis->stride, (size_t)axis->dilation};
}

static size_t length_of(const WindowAxis *axis, StripAxis form, size_t outputs) {
    return span_of(outputs, form.stride, (size_t)axis->taps, form.dilation);
}

static StripAxis shortest_form(const WindowAxis *axis, size_t outputs) {
    StripAxis gathered = {true, (size_t)axis->taps, 1};
    bool halves = length_of(axis, gathered, outputs) < length_of(axis, as_given(axis), outputs) / 2;
    return halves ? gathered : as_given(axis);
}

static bool meets_padding(const WindowAxis *axis) {
    return axis->before != 0 ||
           length_of(axis, as_given(axis), (size_t)axis->output) > (size_t)axis->input;
}

static bool plan_staging(Strips *strips) {
    const Window *window = &strips->window;
    size_t width = (size_t)window->columns.output, size;
    strips->rows = shortest_form(&window->rows, strips->height);
    strips->columns = shortest_form(&window->columns, width);
    strips->row_step = length_of(&window->columns, strips->columns, width) * strips->channels;
    size_t rows = length_of(&window->rows, strips->rows, strips->height);
    REQUIRE_SUPPORT(!__builtin_mul_overflow(rows, strips->row_step, &size) && size <= MAX_ELEMENTS,
                    "has a padded input that is too large");
    strips->scratch_size = round_up(size * sizeof(float) + KERNEL_OVERREAD, ARENA_ALIGNMENT);
    return true;
}

bool strips_plan(Arena *arena, const Window *window, size_t channels, size_t pixels,
                 Strips *strips) {
    size_t rows = (size_t)window->rows.output, width = (size_t)window->columns.output;
    size_t height = divide_up(rows, divide_up(rows, MAX(pixels / width, 1)));
    *strips = (Strips){
        .window = *window,
        .channels = channels,
        .height = height,
        .per_image = divide_up(rows, height),
        .count = divide_up(rows, height) * (size_t)window->batches,
        .rows = as_given(&window->rows),
        .columns = as_given(&window->columns),
        .row_step = (size_t)window->columns.input * channels,
    };
    if (meets_padding(&window->rows) || meets_padding(&window->columns)) TRY(plan_staging(strips));

    size_t *origins;
    TRY(ALLOCATE(arena, origins, height * width));
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            origins[y * width + x] =
                y * strips->rows.stride * strips->row_step + x * strips->columns.stride * channels;
    strips->origins = origins;
    return true;
}

/* The input position that a staged one holds; outside the input for padding. */
static int64_t source_of(const WindowAxis *axis, StripAxis form, size_t first_output, size_t at) {
    size_t output = first_output, offset = at;
    if (form.gathered) {
        output += at / form.stride;
        offset = at % form.stride * (size_t)axis->dilation;
    }
    return (int64_t)(output * (size_t)axis->stride + offset) - axis->before;
}

/* Copies `count` pixels from `first` on, with zeros for those that the row lacks. */
static void copy_padded(const Strips *strips, const float *row, int64_t first, int64_t count,
                        float *to) {
    int64_t before = CLAMP(-first, 0, count);
    int64_t end = CLAMP(strips->window.columns.input - first, before, count);
    size_t channels = strips->channels, pixel_size = channels * sizeof *to;
    if (before) memset(to, 0, (size_t)before * pixel_size);
    if (end > before)
        memcpy(to + (size_t)before * channels, row + (size_t)(first + before) * channels,
               (size_t)(end - before) * pixel_size);
    if (count > end) memset(to + (size_t)end * channels, 0, (size_t)(count - end) * pixel_size);
}

static void stage_row(const Strips *strips, const float *row, float *to) {
    const WindowAxis *axis = &strips->window.columns;
    size_t length = length_of(axis, strips->columns, (size_t)axis->output);
    size_t piece = strips->columns.gathered ? 1 : length;
    for (size_t at = 0; at < length; at += piece)
        copy_padded(strips, row, source_of(axis, strips->columns, 0, at), (int64_t)piece,
                    to + at * strips->channels);
}

Strip strips_stage(const Strips *strips, size_t index, const float *input, float *scratch) {
    const WindowAxis *axis = &strips->window.rows;
    Strip strip = {scratch, index / strips->per_image, index % strips->per_image * strips->height};
    strip.rows = MIN(strips->height, (size_t)axis->output - strip.first_row);
    size_t row_length = (size_t)strips->window.columns.input * strips->channels;
    const float *image = input + strip.image * (size_t)axis->input * row_length;
    if (!strips->scratch_size) {
        strip.input = image + strip.first_row * (size_t)axis->stride * row_length;
        return strip;
    }
    for (size_t at = 0; at < length_of(axis, strips->rows, strip.rows); at++) {
        int64_t row = source_of(axis, strips->rows, strip.first_row, at);
        float *to = scratch + at * strips->row_step;
        if (row >= 0 && row < axis->input)
            stage_row(strips, image + (size_t)row * row_length, to);
        else
            memset(to, 0, strips->row_step * sizeof *to);
    }
    return strip;
}
