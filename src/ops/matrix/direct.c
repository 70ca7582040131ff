/* Convolution as a matrix product whose rows are read in place from a strip of the image. */
#include <math.h>

#include "kernels/quad.h"
#include "ops/matrix/strips.h"

enum { STRIP_PIXELS = 10 * WHOLE_TILE_ROWS, CACHED_FLOATS = 48 << 10 };

typedef struct {
    Filter filter;
    const PanelKernels *kernels;
    bool narrow;
    Strips strips;
    size_t inputs, outputs, padded_outputs, panels; /* of one group */
    size_t depth, group_size;                       /* a group packs its biases, then its panels */
    size_t *runs, run_count;
    size_t *targets;
    size_t block; /* pixels that pass through every panel before the next ones start */
} Direct;

static float *pack_tap(const Direct *direct, MatrixView tap, size_t columns, float *packed) {
    size_t width = round_up(direct->narrow ? columns * QUAD : columns, direct->kernels->lanes);
    if (!direct->narrow) {
        copy_matrix(tap, direct->inputs, columns, width, packed);
        return packed + direct->inputs * width;
    }
    for (size_t input = 0; input < direct->inputs; input += QUAD)
        for (size_t at = 0; at < width; at++)
            *packed++ =
                at / QUAD < columns ? *view_from(tap, input + at % QUAD, at / QUAD).values : 0;
    return packed;
}

static void pack(const void *state, const FilterWeights *weights, float *packed) {
    const Direct *direct = state;
    const Window *window = &direct->filter.window;
    for (size_t group = 0; group < direct->filter.groups; group++) {
        pack_bias(weights->bias ? weights->bias + group * direct->outputs : NULL, direct->outputs,
                  direct->padded_outputs, packed);
        packed += direct->padded_outputs;
        for (size_t panel = 0; panel < direct->panels; panel++) {
            size_t first = panel_column(direct->kernels, direct->outputs, panel);
            size_t columns = panel_column(direct->kernels, direct->outputs, panel + 1) - first;
            for (ptrdiff_t row = 0; row < window->rows.taps; row++) {
                for (ptrdiff_t column = 0; column < window->columns.taps; column++) {
                    MatrixView tap = filter_tap(weights, group, row, column);
                    packed = pack_tap(direct, view_from(tap, 0, first), columns, packed);
                }
            }
        }
    }
}

static void multiply_group(const Direct *direct, const FilterCall *call, Strip strip, size_t group,
                           PartRange range) {
    const Filter *filter = &direct->filter;
    size_t first = panel_column(direct->kernels, direct->outputs, range.first);
    const float *packed = call->packed + group * direct->group_size;
    PanelProduct product = {
        .input = strip.input + group * direct->inputs,
        .runs = direct->runs,
        .run_count = direct->run_count,
        .run_length = direct->depth / direct->run_count,
        .panels = packed + direct->padded_outputs + first * direct->depth,
        .columns = panel_column(direct->kernels, direct->outputs, range.end) - first,
        .bias = packed + first,
        .low = filter->bounds.low,
        .high = filter->bounds.high,
        .output = call->output + strip.image * filter->image_step +
                  strip.first_row * filter->row_step + group * direct->outputs + first,
    };
    size_t width = (size_t)filter->window.columns.output, pixels = strip.rows * width;
    size_t first_pixel =
        (strip.image * (size_t)filter->window.rows.output + strip.first_row) * width;
    for (size_t pixel = 0; pixel < pixels; pixel += product.rows) {
        product.sources = direct->strips.origins + pixel;
        product.targets = direct->targets + pixel;
        product.rows = pixels - pixel < direct->block * 3 / 2 ? pixels - pixel : direct->block;
        (direct->narrow ? direct->kernels->multiply_narrow : direct->kernels->multiply)(&product);
        filter_finished(filter, call, first_pixel + pixel, product.rows,
                        group * direct->outputs + first, product.columns);
    }
}

static void run(const void *state, const FilterCall *call) {
    const Direct *direct = state;
    size_t panels = direct->filter.groups * direct->panels;
    for (size_t index = call->parts.first / panels; index * panels < call->parts.end; index++) {
        Strip strip = strips_stage(&direct->strips, index, call->input, call->scratch);
        PartRange all = parts_within(call->parts, index, panels);
        for (size_t group = all.first / direct->panels; group * direct->panels < all.end; group++) {
            multiply_group(direct, call, strip, group, parts_within(all, group, direct->panels));
        }
    }
}

/* A pointwise filter sees a list of pixels, which can be cut anywhere. */
static void flatten(Filter *filter) {
    Window *window = &filter->window;
    if (!axis_is_pointwise(&window->rows) || !axis_is_pointwise(&window->columns) ||
        filter->row_step != (size_t)window->columns.output * filter->pixel_step ||
        filter->image_step != (size_t)window->rows.output * filter->row_step)
        return;
    int32_t pixels = window->batches * window->rows.output * window->columns.output;
    *window = (Window){1, {pixels, pixels, 1, 1, 1}, {1, 1, 1, 1, 1}};
    filter->row_step = filter->pixel_step;
}

/* The weights are fetched again for each block, so it is as large as the second cache allows. */
static size_t choose_block(const Direct *direct) {
    size_t pixels = round_up(CACHED_FLOATS / direct->inputs, WHOLE_TILE_ROWS);
    return CLAMP(pixels, 2 * (size_t)WHOLE_TILE_ROWS, STRIP_PIXELS);
}

/* A row of taps is one run when its inputs lie side by side. */
static bool list_offsets(Arena *arena, Direct *direct) {
    const Strips *strips = &direct->strips;
    const Filter *filter = &direct->filter;
    bool joined = filter->groups == 1 && strips->columns.dilation == 1;
    size_t across = joined ? 1 : (size_t)filter->window.columns.taps;
    direct->run_count = (size_t)filter->window.rows.taps * across;
    TRY(ALLOCATE(arena, direct->runs, direct->run_count));
    for (size_t i = 0; i < direct->run_count; i++)
        direct->runs[i] = i / across * strips->rows.dilation * strips->row_step +
                          i % across * strips->columns.dilation * strips->channels;

    size_t width = (size_t)filter->window.columns.output;
    TRY(ALLOCATE(arena, direct->targets, strips->height * width));
    for (size_t y = 0; y < strips->height; y++)
        for (size_t x = 0; x < width; x++)
            direct->targets[y * width + x] = y * filter->row_step + x * filter->pixel_step;
    return true;
}

/* Threads do best to share out rows, as the layers around do, unless both would then fetch many
 * weights for few pixels. So a small image makes two strips. */
static size_t choose_strip(const Direct *direct) {
    const Window *window = &direct->filter.window;
    size_t half = divide_up((size_t)window->rows.output, 2) * (size_t)window->columns.output;
    bool halves = half >= WHOLE_TILE_ROWS / 2 && direct->group_size <= CACHED_FLOATS;
    return halves ? MIN(half, STRIP_PIXELS) : STRIP_PIXELS;
}

static size_t depth_of(const Filter *filter) {
    return (size_t)filter->window.rows.taps * (size_t)filter->window.columns.taps *
           (filter->input_channels / filter->groups);
}

static double wide_cost(const PanelKernels *kernels, const Filter *filter) {
    return panel_row_cost(kernels, depth_of(filter), filter->output_channels / filter->groups);
}

static double narrow_cost(const PanelKernels *kernels, const Filter *filter) {
    const double summing_cost = 8; /* for four columns */
    size_t outputs = filter->output_channels / filter->groups;
    if (outputs > kernels->narrow_columns || filter->input_channels / filter->groups % QUAD)
        return INFINITY;
    return panel_row_cost(kernels, depth_of(filter) / QUAD, outputs * QUAD) +
           summing_cost * (double)divide_up(outputs, QUAD);
}

double direct_cost(const PanelKernels *kernels, const Filter *filter) {
    return fmin(wide_cost(kernels, filter), narrow_cost(kernels, filter));
}

bool method_direct(const Preparation *preparation, const Filter *filter, Method *method) {
    Direct *direct;
    TRY(ALLOCATE(preparation->arena, direct, 1));
    direct->filter = *filter;
    flatten(&direct->filter);
    const Window *window = &direct->filter.window;
    direct->kernels = WIDE_KERNELS(panel_kernels, preparation->backend);
    direct->inputs = filter->input_channels / filter->groups;
    direct->outputs = filter->output_channels / filter->groups;
    direct->padded_outputs = round_up(direct->outputs, direct->kernels->lanes);
    direct->panels = panel_count(direct->kernels, direct->outputs);
    direct->depth = depth_of(filter);
    direct->narrow = narrow_cost(direct->kernels, filter) < wide_cost(direct->kernels, filter);
    direct->group_size =
        direct->padded_outputs +
        (direct->narrow
             ? direct->depth / QUAD * round_up(direct->outputs * QUAD, direct->kernels->lanes)
             : direct->depth * direct->padded_outputs);
    direct->block = choose_block(direct);
    TRY(strips_plan(preparation->arena, window, filter->input_channels, choose_strip(direct),
                    &direct->strips));
    TRY(list_offsets(preparation->arena, direct));
    *method = (Method){
        .state = direct,
        .packed_count = filter->groups * direct->group_size,
        .parts = direct->strips.count * filter->groups * direct->panels,
        .scratch_size = direct->strips.scratch_size,
        .pack = pack,
        .run = run,
    };
    return true;
}
