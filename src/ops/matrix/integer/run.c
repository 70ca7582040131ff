/* Walks a convolution's blocks. */
#include <string.h>

#include "base/numbers.h"
#include "ops/matrix/integer/convolution.h"

typedef struct {
    size_t first, end;
} Range;

typedef struct {
    const Convolution *plan;
    const ConvolutionCall *call;
    const Panel *first_panel, *end_panel;
    uint32_t *sources, *targets; /* for each pixel of a block of this shape */
    size_t rows, columns;
    Patch *patch;
    uint8_t *output; /* the block's */
} Walk;

/* Four at a time, for which every list has room. */
static void count_up(uint32_t *list, size_t count, size_t first, size_t step) {
    typedef uint32_t Four __attribute__((vector_size(16)));
    Four values = (uint32_t)first + (Four){0, 1, 2, 3} * (uint32_t)step;
    for (size_t i = 0; i < count; i += 4, values += 4 * (uint32_t)step)
        memcpy(list + i, &values, sizeof values);
}

static size_t tile_count(const Walk *walk) {
    size_t side = tile_side(walk->plan);
    return divide_up(walk->rows, side) * divide_up(walk->columns, side);
}

static void list_pixels(Walk *walk, size_t rows, size_t columns) {
    if (rows == walk->rows && columns == walk->columns) return;
    walk->rows = rows;
    walk->columns = columns;
    const Convolution *plan = walk->plan;
    const OutputLayout *output = &plan->task.output;
    for (size_t row = 0; row < rows; row++) {
        count_up(walk->sources + row * columns, columns,
                 row * plan->rows.step * plan->patch.staged_row_bytes,
                 plan->columns.step * plan->patch.staged_column_bytes);
        count_up(walk->targets + row * columns, columns, row * output->row_stride,
                 output->pixel_stride);
    }
    if (plan->winograd)
        count_up(walk->sources, tile_count(walk), 0, plan->patch.staged_column_bytes);
}

/* How many staged columns from the image's column `left` on lie before its column `limit`. */
static size_t columns_before(const Convolution *plan, int64_t left, int64_t limit, size_t most) {
    if (limit <= left) return 0;
    size_t distance = (size_t)(limit - left), pitch = plan->columns.pitch;
    return MIN(pitch == 1 ? distance : divide_up(distance, pitch), most);
}

static void locate_block(Walk *walk, size_t batch, size_t row, size_t column) {
    const Convolution *plan = walk->plan;
    const Window *window = &plan->task.window;
    size_t spare = tile_side(plan) - 1; /* whole tiles are staged */
    size_t columns = staged_length(&plan->columns, (walk->columns + spare) & ~spare);
    int64_t left = window_source(&window->columns, (int32_t)column, 0);
    Patch *patch = walk->patch;
    patch->top = window_source(&window->rows, (int32_t)row, 0);
    patch->rows = staged_length(&plan->rows, (walk->rows + spare) & ~spare);
    patch->before = columns_before(plan, left, 0, columns);
    patch->columns = columns_before(plan, left, window->columns.input, columns) - patch->before;
    patch->after = columns - patch->before - patch->columns;
    patch->image = walk->call->input + batch * (size_t)patch->height * patch->image_row_bytes;
    if (patch->columns)
        patch->image += ((size_t)left + patch->before * plan->columns.pitch) * patch->pixel_bytes;
    const OutputLayout *output = &plan->task.output;
    walk->output = walk->call->output + output->origin + batch * output->batch_stride +
                   row * output->row_stride + column * output->pixel_stride;
}

/* The part of a product that is the panel's own. */
static inline void select_panel(const Walk *walk, const Panel *panel, Product *product) {
    const Convolution *plan = walk->plan;
    const ConvolutionCall *call = walk->call;
    product->staged = call->scratch + panel->staged_offset;
    product->weights =
        (call->twin ? call->twin : call->packed) + packed_weights_offset(plan, panel->lane);
    product->bias = (const int32_t *)call->packed + panel->lane;
    product->scaling = &panel->scaling;
    product->output = walk->output + panel->channel * code_bytes(plan->task.codes.type);
}

/* 64-bit sums, from 32-bit sums of a few steps each. Low bytes of weights come last. */
static void run_wide(const Walk *walk, const Panel *panel, Product product) {
    const Convolution *plan = walk->plan;
    const size_t width = panel_width(plan, panel), count = product.pixels * width;
    const uint32_t *weights = product.weights;
    void *totals = NULL;
    if (weight_halves(plan) > 1 || plan->steps > WIDE_STEPS)
        totals = memset(walk->call->scratch + plan->workspace.totals, 0, count * sizeof(int64_t));
    product.bias = (const int32_t *)plan->zeros;
    for (size_t half = weight_halves(plan); half--;) {
        for (size_t step = 0; step < plan->steps; step += WIDE_STEPS) {
            product.taps = plan->taps + step;
            product.steps = MIN(plan->steps - step, (size_t)WIDE_STEPS);
            product.weights = weights + (half * plan->steps + step) * width;
            panel->multiply(&product);
            if (half || step + WIDE_STEPS < plan->steps)
                plan->finishing->add_to_totals(totals, product.sums, count, 8 * (int)half);
        }
    }
    plan->finishing->wide(&product, (const int64_t *)walk->call->packed + panel->lane, totals);
}

static void run_in_strips(const Walk *walk, const Panel *panel, const Product *whole) {
    size_t strip = (size_t)STRIP_VECTORS >> __builtin_ctzl(panel->scaling.vectors);
    for (size_t first = 0; first < whole->pixels; first += strip) {
        Product product = *whole;
        product.sources += first;
        product.targets += first;
        product.pixels = MIN(whole->pixels - first, strip);
        if (walk->plan->task.wide) {
            run_wide(walk, panel, product);
            continue;
        }
        panel->multiply(&product);
        panel->finish(&product);
    }
}

static void run_winograd(const Walk *walk, Product whole) {
    const Convolution *plan = walk->plan;
    uint8_t *inputs = walk->call->scratch + plan->workspace.input_planes;
    uint8_t *outputs = walk->call->scratch + plan->workspace.output_planes;
    size_t tiles = tile_count(walk);
    size_t pixel_bytes = plan->patch.staged_column_bytes;
    WinogradBlock in = {walk->rows, walk->columns, plane_stride(tiles * pixel_bytes)}, out = in;
    plan->winograd->transform_input(&in, walk->patch->staged, plan->patch.staged_row_bytes,
                                    pixel_bytes, inputs);
    for (const Panel *panel = walk->first_panel; panel < walk->end_panel; panel++) {
        size_t width = panel_width(plan, panel);
        out.plane_bytes = plane_stride(tiles * width * sizeof(int32_t));
        select_panel(walk, panel, &whole);
        Product product = whole;
        product.pixels = tiles;
        product.steps = plan->steps / WINOGRAD_TAPS;
        product.bias = (const int32_t *)plan->zeros;
        for (size_t plane = 0; plane < plan->winograd->planes; plane++) {
            product.staged = inputs + plane * in.plane_bytes;
            product.weights = (const uint32_t *)whole.weights + plane * product.steps * width;
            product.sums = outputs + plane * out.plane_bytes;
            panel->multiply(&product);
        }
        plan->winograd->transform_output(&out, outputs, panel->scaling.vectors, whole.bias,
                                         whole.sums);
        panel->finish(&whole);
    }
}

static void run_block(Walk *walk) {
    const Convolution *plan = walk->plan;
    Product product = {.sources = walk->sources,
                       .taps = plan->taps,
                       .pixels = walk->rows * walk->columns,
                       .steps = plan->steps,
                       .sums = walk->call->scratch + plan->workspace.sums,
                       .targets = walk->targets};
    if (!plan->depthwise) plan->stage(walk->patch);
    if (plan->winograd) {
        run_winograd(walk, product);
        return;
    }
    const uint8_t *image = walk->patch->image;
    for (const Panel *panel = walk->first_panel; panel < walk->end_panel; panel++) {
        select_panel(walk, panel, &product);
        if (plan->depthwise) {
            walk->patch->image = image + panel->channel * code_bytes(plan->task.codes.type);
            if (panel->slide) {
                panel->slide(walk->patch, walk->rows, walk->columns, &product);
                panel->finish(&product);
                continue;
            }
            panel->stage(walk->patch);
        }
        if (panel->finish || plan->task.wide)
            run_in_strips(walk, panel, &product);
        else
            panel->multiply(&product);
    }
}

static void report_finished(const Walk *walk, size_t batch, size_t row, Range columns) {
    const ConvolutionTask *task = &walk->plan->task;
    const Call *call = walk->call->followed;
    if (!call) return;
    size_t width = (size_t)task->window.columns.output, all = task->output_channels;
    size_t first = ((batch * (size_t)task->window.rows.output + row) * width + columns.first) * all;
    size_t count = walk->rows * (columns.end - columns.first) * all;
    size_t channel = walk->first_panel->channel;
    size_t channels = walk->end_panel[-1].channel + walk->end_panel[-1].scaling.channels - channel;
    if (channels == all) {
        call_finished(call, first, count);
        return;
    }
    for (size_t at = first + channel; at < first + count; at += all)
        call_finished(call, at, channels);
}

/* Outputs are contiguous once a band of rows is complete, or at once in a single row. */
static void run_image(Walk *walk, size_t batch, Range rows, Range columns) {
    const Convolution *plan = walk->plan;
    for (size_t row = rows.first; row < rows.end; row += plan->block_rows) {
        for (size_t column = columns.first; column < columns.end; column += plan->block_columns) {
            list_pixels(walk, MIN(plan->block_rows, rows.end - row),
                        MIN(plan->block_columns, columns.end - column));
            locate_block(walk, batch, row, column);
            unsigned state = plan->finishing->begin ? plan->finishing->begin() : 0;
            run_block(walk);
            if (plan->finishing->end) plan->finishing->end(state);
            if (walk->rows == 1)
                report_finished(walk, batch, row, (Range){column, column + walk->columns});
        }
        if (walk->rows > 1) report_finished(walk, batch, row, columns);
    }
}

/* The call's share of `count` things, if they are what the convolution is split by. */
static Range share_of(const Convolution *plan, const ConvolutionCall *call, Split split,
                      size_t count, size_t in_part) {
    if (plan->split != split) return (Range){0, count};
    return (Range){call->first_part * in_part, MIN(call->end_part * in_part, count)};
}

void convolution_run(const Convolution *plan, const ConvolutionCall *call) {
    const Window *window = &plan->task.window;
    Range panels = share_of(plan, call, SPLIT_PANELS, plan->panel_count, 1);
    Patch patch = plan->patch;
    patch.staged = call->scratch;
    Walk walk = {.plan = plan,
                 .call = call,
                 .first_panel = plan->panels + panels.first,
                 .end_panel = plan->panels + panels.end,
                 .sources = (uint32_t *)(call->scratch + plan->workspace.sources),
                 .targets = (uint32_t *)(call->scratch + plan->workspace.targets),
                 .patch = &patch};
    size_t height = (size_t)window->rows.output, all_rows = (size_t)window->batches * height;
    Range rows = share_of(plan, call, SPLIT_ROWS, all_rows, plan->rows_in_part);
    Range columns =
        share_of(plan, call, SPLIT_COLUMNS, (size_t)window->columns.output, COLUMNS_IN_PART);
    for (size_t batch = rows.first < height ? 0 : rows.first / height, top;
         (top = batch * height) < rows.end; batch++)
        run_image(&walk, batch, (Range){MAX(rows.first, top) - top, MIN(rows.end - top, height)},
                  columns);
}
