/* The transpose of a strided filter reaches each output through only some of its taps. Outputs one
 * stride apart share those taps, so each such phase is an ordinary filter of stride 1. */
#include "ops/matrix/filter.h"

typedef struct {
    WindowAxis axis;
    size_t first_output;
    ptrdiff_t first_tap, tap_step;
} AxisPhase;

typedef struct {
    AxisPhase rows, columns;
    Method method;
    size_t first_packed, first_part;
} Phase;

typedef struct {
    Filter filter;
    Phase *phases;
    size_t phase_count;
    bool has_gaps; /* outputs that no tap reaches; they are filled first, so there is one part */
    size_t first_bias; /* among the packed weights, for the gaps */
} Transposed;

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Lists the phases that have both taps and outputs, and counts their outputs. */
static bool list_phases(Arena *arena, const WindowAxis *axis, AxisPhase **phases, size_t *count,
                        int64_t *covered) {
    int64_t stride = axis->stride, divisor = common_divisor(stride, axis->dilation);
    int64_t tap_step = stride / divisor, dilation = axis->dilation / divisor;
    for (int64_t tap = 0; tap < MIN(tap_step, axis->taps); tap++) {
        int64_t reach = tap * axis->dilation - axis->before;
        int64_t first = (reach % stride + stride) % stride;
        if (first >= axis->input) continue;
        int64_t taps = (axis->taps - tap + tap_step - 1) / tap_step;
        AxisPhase phase = {
            .axis = {.input = axis->output,
                     .output = (int32_t)((axis->input - first + stride - 1) / stride),
                     .taps = (int32_t)taps,
                     .stride = 1,
                     .dilation = taps > 1 ? (int32_t)dilation : 1,
                     .before = (int32_t)((taps - 1) * dilation - (first - reach) / stride)},
            .first_output = (size_t)first,
            .first_tap = tap + (taps - 1) * tap_step,
            .tap_step = taps > 1 ? -tap_step : 0,
        };
        TRY(APPEND(arena, *phases, *count, phase));
        *covered += phase.axis.output;
    }
    return true;
}

static void pack(const void *state, const FilterWeights *weights, float *packed) {
    const Transposed *transposed = state;
    for (size_t i = 0; i < transposed->phase_count; i++) {
        const Phase *phase = &transposed->phases[i];
        FilterWeights own = *weights;
        own.values = filter_tap(weights, 0, phase->rows.first_tap, phase->columns.first_tap).values;
        own.row_step *= phase->rows.tap_step;
        own.column_step *= phase->columns.tap_step;
        phase->method.pack(phase->method.state, &own, packed + phase->first_packed);
    }
    size_t channels = transposed->filter.output_channels;
    float *bias = packed + transposed->first_bias;
    pack_bias(weights->bias, channels, channels, bias);
    for (size_t i = 0; i < channels; i++)
        bias[i] = CLAMP(bias[i], transposed->filter.bounds.low, transposed->filter.bounds.high);
}

static void run(const void *state, const FilterCall *call) {
    const Transposed *transposed = state;
    const Filter *filter = &transposed->filter;
    FilterCall own = *call;
    PartRange parts = call->parts;
    if (transposed->has_gaps) {
        size_t pixels = (size_t)filter->window.batches * filter->image_step / filter->pixel_step;
        copy_matrix((MatrixView){call->packed + transposed->first_bias, 0, 1}, pixels,
                    filter->output_channels, filter->pixel_step, call->output);
        parts.end = SIZE_MAX;
    }
    for (size_t i = 0; i < transposed->phase_count; i++) {
        const Phase *phase = &transposed->phases[i];
        if (parts.end <= phase->first_part) break;
        own.parts.first = MAX(parts.first, phase->first_part) - phase->first_part;
        own.parts.end = MIN(parts.end - phase->first_part, phase->method.parts);
        own.packed = call->packed + phase->first_packed;
        own.output = call->output + phase->rows.first_output * filter->row_step +
                     phase->columns.first_output * filter->pixel_step;
        if (own.parts.first < own.parts.end) phase->method.run(phase->method.state, &own);
    }
}

static bool add_phase(const Preparation *preparation, Transposed *transposed, AxisPhase rows,
                      AxisPhase columns, Method *whole) {
    Phase *phase = &transposed->phases[transposed->phase_count++];
    *phase =
        (Phase){rows, columns, .first_packed = whole->packed_count, .first_part = whole->parts};
    Filter filter = transposed->filter;
    filter.row_step *= (size_t)filter.window.rows.stride;
    filter.pixel_step *= (size_t)filter.window.columns.stride;
    filter.window.rows = rows.axis;
    filter.window.columns = columns.axis;
    TRY(method_choose(preparation, &filter, &phase->method));
    whole->packed_count += phase->method.packed_count;
    whole->parts += phase->method.parts;
    whole->scratch_size = MAX(whole->scratch_size, phase->method.scratch_size);
    return true;
}

bool method_transposed(const Preparation *preparation, const Filter *filter, Method *method) {
    SCOPED_ARENA(arena);
    const Window *window = &filter->window;
    AxisPhase *rows = NULL, *columns = NULL;
    size_t row_count = 0, column_count = 0;
    int64_t height = 0, width = 0;
    if (window->rows.output && window->columns.output) {
        TRY(list_phases(&arena, &window->rows, &rows, &row_count, &height));
        TRY(list_phases(&arena, &window->columns, &columns, &column_count, &width));
    }
    Transposed *transposed;
    TRY(ALLOCATE(preparation->arena, transposed, 1));
    TRY(ALLOCATE(preparation->arena, transposed->phases, row_count * column_count));
    transposed->filter = *filter;
    transposed->has_gaps = height < window->rows.input || width < window->columns.input;
    *method = (Method){.state = transposed, .pack = pack, .run = run};
    for (size_t row = 0; row < row_count; row++)
        for (size_t column = 0; column < column_count; column++)
            TRY(add_phase(preparation, transposed, rows[row], columns[column], method));
    transposed->first_bias = method->packed_count;
    method->packed_count += filter->output_channels;
    if (transposed->has_gaps) method->parts = 1;
    return true;
}
