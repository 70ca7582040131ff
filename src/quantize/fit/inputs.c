#include "quantize/fit/inputs.h"

#include "base/noise.h"
#include "ops/window.h"
#include "quantize/fit/cursor.h"

enum { SAMPLES_PER_TEST_SAMPLE = 5 };

typedef struct {
    const StatisticsKernels *kernels;
    const SavedInputs *saved;
    const Gathering *all;
    size_t channels;
    float *sums; /* by sample: of the codes, then of the reals */
} Summing;

static bool sum_sample(void *context, size_t sample, int worker) {
    (void)worker;
    const Summing *summing = context;
    const Gathering *all = summing->all;
    const Tensor *data = summing->saved->data;
    size_t channels = summing->channels, stride = channel_stride(channels);
    size_t first = sample * cursor_stride(data), rows = tensor_elements(data) / channels;
    float *sums = summing->sums + 2 * sample * stride;
    summing->kernels->add_channel_codes((const uint8_t *)all->codes + type_bytes(data->type, first),
                                        all->type, all->affine.zero_point, rows, channels, sums);
    summing->kernels->add_channels(all->reals + first, rows, channels, sums + stride);
    return true;
}

static bool find_means(Arena *arena, const Subject *subject, const SavedInputs *saved,
                       size_t channels, LayerInputs *inputs) {
    const Gathering *all = &inputs->all;
    size_t stride = channel_stride(channels);
    Summing summing = {subject->kernels, saved, all, channels};
    TRY(ALLOCATE(arena, summing.sums, 2 * saved->samples * stride));
    TRY(ALLOCATE(arena, inputs->mean_values, channels));
    TRY(ALLOCATE(arena, inputs->mean_errors, channels));
    TRY(pool_for(subject->job->pool, saved->samples, sum_sample, &summing));
    double count = (double)saved->samples * (double)tensor_elements(saved->data) / (double)channels;
    for (size_t c = 0; c < channels; c++) {
        double codes = 0, reals = 0;
        for (size_t sample = 0; sample < saved->samples; sample++) {
            codes += summing.sums[2 * sample * stride + c];
            reals += summing.sums[(2 * sample + 1) * stride + c];
        }
        double value = codes / count * all->affine.scale;
        inputs->mean_values[c] = (float)value;
        inputs->mean_errors[c] = (float)((reals / count - all->centres[c]) * all->gains[c] - value);
    }
    return true;
}

static bool spell_out_map(Arena *arena, const SavedInputs *saved, size_t channels, Gathering *all) {
    float *gains, *centres;
    size_t period = shape_channels(&saved->data->shape);
    TRY(ALLOCATE(arena, gains, channels + STRIP) && ALLOCATE(arena, centres, channels + STRIP));
    for (size_t c = 0; c < channels; c++) {
        gains[c] = saved->map.gains ? saved->map.gains[c % period] : 1;
        centres[c] = saved->map.centres ? saved->map.centres[c % period] : 0;
    }
    all->gains = gains;
    all->centres = centres;
    return true;
}

static bool window_of(const Operator *op, const Linear *layer, Window *window) {
    if (op->code == OP_FULLY_CONNECTED) {
        WindowAxis point = {.input = 1, .output = 1, .taps = 1, .stride = 1, .dilation = 1};
        *window = (Window){(int32_t)(tensor_elements(layer->data) / layer->depth), point, point};
        return true;
    }
    const int32_t *dims = layer->weights->shape.dims;
    return window_of_filter(&op->options, &layer->data->shape, dims[1], dims[2], window);
}

static bool is_inside(const WindowAxis *axis, int32_t source) {
    return source >= 0 && source < axis->input;
}

static float axis_coverage(const WindowAxis *axis, int32_t tap) {
    int32_t inside = 0;
    for (int32_t output = 0; output < axis->output; output++)
        inside += is_inside(axis, window_source(axis, output, tap));
    return (float)inside / (float)axis->output;
}

static void place_taps(const Window *window, size_t channels, size_t start, size_t position,
                       size_t *offsets) {
    const WindowAxis *rows = &window->rows, *columns = &window->columns;
    int32_t x = (int32_t)(position % (size_t)columns->output);
    position /= (size_t)columns->output;
    int32_t y = (int32_t)(position % (size_t)rows->output);
    size_t image = position / (size_t)rows->output;
    for (int32_t down = 0; down < rows->taps; down++) {
        for (int32_t across = 0; across < columns->taps; across++) {
            int32_t row = window_source(rows, y, down), column = window_source(columns, x, across);
            size_t pixel = (image * (size_t)rows->input + (size_t)row) * (size_t)columns->input +
                           (size_t)column;
            bool is_read = is_inside(rows, row) && is_inside(columns, column);
            *offsets++ = is_read ? start + pixel * channels : PADDING_TAP;
        }
    }
}

static bool pick_rows(Arena *arena, const Operator *op, const Linear *layer,
                      const SavedInputs *saved, size_t wanted, LayerInputs *inputs) {
    Window window;
    TRY(window_of(op, layer, &window));
    for (int32_t tap = 0; tap < (int32_t)layer->taps; tap++)
        inputs->coverage[tap] = axis_coverage(&window.rows, tap / window.columns.taps) *
                                axis_coverage(&window.columns, tap % window.columns.taps);
    size_t positions = inputs->positions, each = MIN(divide_up(wanted, saved->samples), positions);
    size_t *offsets, rows = each * saved->samples;
    TRY(ALLOCATE(arena, offsets, rows * layer->taps));
    for (size_t row = 0; row < rows; row++) {
        size_t first = row % each * positions / each, end = (row % each + 1) * positions / each;
        place_taps(&window, linear_inputs(layer), row / each * cursor_stride(saved->data),
                   first + noise_bits(row) % (end - first), offsets + row * layer->taps);
    }
    inputs->all.offsets = offsets;
    inputs->all.rows = rows;
    inputs->fit_rows = rows - saved->samples / SAMPLES_PER_TEST_SAMPLE * each;
    inputs->has_every_row = each == positions;
    return true;
}

bool layer_inputs_create(Arena *arena, const Subject *subject, const Operator *op,
                         const Linear *layer, const SavedInputs *saved, size_t rows,
                         LayerInputs *inputs) {
    *inputs = (LayerInputs){.all = {.taps = layer->taps,
                                    .codes = saved->codes,
                                    .type = type_codes(saved->data->type),
                                    .affine = tensor_affine(saved->data),
                                    .reals = saved->reals},
                            .positions = tensor_elements(layer->output) / layer->outputs};
    TRY(spell_out_map(arena, saved, linear_inputs(layer), &inputs->all));
    TRY(find_means(arena, subject, saved, linear_inputs(layer), inputs));
    TRY(ALLOCATE(arena, inputs->coverage, layer->taps));
    if (op->code != OP_TRANSPOSE_CONV) return pick_rows(arena, op, layer, saved, rows, inputs);
    for (size_t tap = 0; tap < layer->taps; tap++)
        inputs->coverage[tap] =
            (float)tensor_elements(layer->data) / (float)(layer->depth * inputs->positions);
    return true;
}

Gathering layer_inputs_part(const LayerInputs *inputs, size_t first_row, size_t rows,
                            size_t first_channel, size_t channels) {
    Gathering part = inputs->all;
    part.offsets += first_row * part.taps;
    part.rows = rows;
    part.channels = channels;
    part.codes =
        (const uint8_t *)part.codes + first_channel * (part.type == TARE_CODES_INT16 ? 2 : 1);
    part.reals += first_channel;
    part.gains += first_channel;
    part.centres += first_channel;
    return part;
}
