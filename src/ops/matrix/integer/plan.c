/* Chooses a convolution's kernels, panels and blocks. */
#include <string.h>

#include "base/numbers.h"
#include "ops/matrix/integer/convolution.h"

enum {
    FEW_PIXELS = 3, /* up to here, loading the weights is the limit */
    FIRST_CACHE_BUDGET = 16 << 10,
    SECOND_CACHE_BUDGET = 200 << 10,
    MOST_BLOCK_PIXELS = 256,
    DEPTHWISE_BLOCK_COLUMNS = 16,
    ALL_TILES = 24, /* pixels that fill tiles of any height */
    /* Costs, in dot products of a vector. */
    FINISHING_STEPS = 6,
    TRANSFORM_STEPS = 10, /* for each of Winograd's planes */
    STEPS_FOR_A_THREAD = 4000,
};

static size_t output_pixels(const Window *window) {
    return (size_t)window->batches * (size_t)window->rows.output * (size_t)window->columns.output;
}

/* This also bounds the padding that is staged, whatever the dilation. */
static void drop_padding_taps(WindowAxis *axis, ptrdiff_t *origin, ptrdiff_t stride) {
    int32_t first = window_taps_inside(axis, axis->output - 1).first;
    int32_t end = window_taps_inside(axis, 0).end;
    first = MIN(first, axis->taps - 1);
    axis->taps = MAX(end - first, 1);
    axis->before -= first * axis->dilation;
    *origin += first * stride;
}

static bool is_identity(const WindowAxis *axis) {
    return axis->taps == 1 && axis->before == 0 && axis->input == axis->output &&
           (axis->stride == 1 || axis->input == 1);
}

/* Where each pixel depends on itself alone, all are one row. */
static void simplify_window(ConvolutionTask *task) {
    Window *window = &task->window;
    drop_padding_taps(&window->rows, &task->filter.origin, task->filter.row_stride);
    drop_padding_taps(&window->columns, &task->filter.origin, task->filter.column_stride);
    const OutputLayout *output = &task->output;
    bool is_dense = output->row_stride == (size_t)window->columns.output * output->pixel_stride &&
                    output->batch_stride == (size_t)window->rows.output * output->row_stride;
    if (!is_dense || !is_identity(&window->rows) || !is_identity(&window->columns)) return;
    int32_t pixels = (int32_t)output_pixels(window);
    *window = (Window){1, {1, 1, 1, 1, 1, 0, 0}, {pixels, pixels, 1, 1, 1, 0, 0}};
}

static DotForm choose_form(const Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    bool fits = task->codes.type == TARE_CODES_INT8 && task->filter.zero_point == 0;
    bool saves_loads = !plan->depthwise && output_pixels(&task->window) <= FEW_PIXELS &&
                       task->filter.avoids_lowest && plan->multiplying->dense[FORM_BYTES][0][0];
    return fits && (plan->multiplying->has_byte_dot || saves_loads) ? FORM_BYTES : FORM_SHORTS;
}

static size_t greatest_common_divisor(size_t a, size_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

static StagedAxis staged_axis(const WindowAxis *axis, size_t taps_in_group) {
    size_t taps = divide_up((size_t)axis->taps, taps_in_group);
    size_t spacing = taps > 1 ? taps_in_group * (size_t)axis->dilation : 0;
    size_t pitch = greatest_common_divisor((size_t)axis->stride, spacing);
    return (StagedAxis){taps, pitch, (size_t)axis->stride / pitch, spacing / pitch};
}

static bool is_plain_three_by_three(const Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    const StagedAxis plain = {3, 1, 1, 1};
    return task->codes.type != TARE_CODES_INT16 && task->groups == 1 && task->is_constant &&
           !memcmp(&plan->rows, &plain, sizeof plain) &&
           !memcmp(&plan->columns, &plain, sizeof plain);
}

static bool stays_exact(const ConvolutionTask *task, const WinogradMethod *method) {
    bool is_int8 = task->codes.type == TARE_CODES_INT8 && !task->filter.zero_point;
    size_t largest = is_int8 ? 128 : 255;
    return (is_int8 || method->side == 2) &&
           WINOGRAD_TAPS * task->input_channels * largest * largest < 1U << (method->sum_bits - 1);
}

/* For one vector of output channels. With few tiles, fetching the weights is the limit. */
static size_t winograd_cost(const Convolution *plan, const WinogradMethod *method) {
    const Window *window = &plan->task.window;
    size_t tiles = divide_up((size_t)window->rows.output, method->side) *
                   divide_up((size_t)window->columns.output, method->side);
    size_t steps = divide_up(plan->task.input_channels, 2) * plan->multiplying->shorts_cost;
    size_t speed = plan->multiplying->has_byte_dot ? 2 : 1;
    size_t weights = method->planes * plan->task.input_channels * plan->task.output_channels;
    size_t fewest_tiles = weights > SECOND_CACHE_BUDGET ? 8 * speed : 4;
    return MAX(tiles, fewest_tiles) * method->planes * (steps + TRANSFORM_STEPS * (1 + speed) / 2);
}

static void consider_winograd(Convolution *plan, const WinogradShortsKernels *kernels) {
    if (!is_plain_three_by_three(plan)) return;
    const ConvolutionTask *task = &plan->task;
    size_t least = (size_t)task->window.rows.output * (size_t)task->window.columns.output * 3 *
                   divide_up(3 * task->input_channels, group_length(plan));
    if (plan->form == FORM_SHORTS) least *= plan->multiplying->shorts_cost;
    least -= least / 8; /* a smaller gain is not worth the larger weights */
    for (const WinogradMethod *method = kernels->methods;
         method < kernels->methods + WINOGRAD_METHODS; method++) {
        if (!stays_exact(task, method) || winograd_cost(plan, method) >= least) continue;
        least = winograd_cost(plan, method);
        plan->winograd = method;
        plan->form = FORM_SHORTS;
    }
}

static bool suits_sliding(const Convolution *plan) {
    const WindowAxis *rows = &plan->task.window.rows, *columns = &plan->task.window.columns;
    return plan->depthwise && plan->task.codes.type != TARE_CODES_INT16 &&
           (plan->form == FORM_BYTES) == plan->multiplying->has_byte_dot && rows->taps == 3 &&
           columns->taps == 3 && rows->dilation == 1 && columns->dilation == 1 &&
           rows->stride == columns->stride && rows->stride <= 2;
}

static StageFunction *choose_interleaving(const Convolution *plan, const StageKernels *staging,
                                          int size) {
    if (plan->form == FORM_BYTES) return staging->quads[size];
    return plan->task.codes.type == TARE_CODES_INT16 ? staging->pairs_of_shorts[size]
                                                     : staging->pairs_of_bytes[size];
}

static bool suits_wide_panels(const Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    size_t taps = plan->winograd ? 1 : plan->rows.taps * plan->columns.taps;
    size_t steps = taps * task->input_channels / task->groups / group_length(plan);
    return output_pixels(&task->window) <= FEW_PIXELS ||
           steps <= plan->multiplying->deepest_wide_panel;
}

/* The widest panel that the channels left fill, but for part of a vector. */
static void add_panel(Convolution *plan, const StageKernels *staging, size_t channel, size_t end) {
    const MultiplyKernels *kernels = plan->multiplying;
    int size = plan->depthwise || !suits_wide_panels(plan) ? PANEL_SIZES - 2 : PANEL_SIZES - 1;
    while (size && (size_t)1 << size > divide_up(end - channel, kernels->lanes))
        size--;
    size_t width = kernels->lanes << size;
    Panel *panel = &plan->panels[plan->panel_count++];
    *panel =
        (Panel){channel, plan->lanes, .scaling = {(size_t)1 << size, MIN(width, end - channel)}};
    plan->lanes += width;
    plan->widest = MAX(plan->widest, width);
    if (plan->depthwise) panel->stage = choose_interleaving(plan, staging, size);
}

static bool plan_panels(Arena *arena, Convolution *plan, const StageKernels *staging) {
    const ConvolutionTask *task = &plan->task;
    size_t groups = plan->depthwise ? 1 : task->groups, outputs = task->output_channels / groups;
    size_t vectors = groups * divide_up(outputs, plan->multiplying->lanes);
    TRY(ALLOCATE(arena, plan->panels, vectors));
    size_t group_bytes = task->input_channels / groups * GROUP_BYTES / group_length(plan);
    for (size_t group = 0, channel = 0; group < groups; group++) {
        while (channel < (group + 1) * outputs) {
            add_panel(plan, staging, channel, (group + 1) * outputs);
            plan->panels[plan->panel_count - 1].staged_offset = group * group_bytes;
            channel += plan->panels[plan->panel_count - 1].scaling.channels;
        }
    }
    return true;
}

/* The length of the fewest equal pieces that are no longer than `most`. */
static size_t even_piece(size_t length, size_t most) {
    return divide_up(length, divide_up(length, MAX(most, (size_t)1)));
}

/* A block stays in the first cache, unless the weights are so many that each must serve more pixels
 * while it is there. */
static size_t block_pixels(const Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    size_t bytes = plan->patch.staged_column_bytes * MIN(plan->rows.step, plan->rows.taps + 1) *
                   MIN(plan->columns.step, plan->columns.taps + 1);
    if (plan->sliding) return STRIP_VECTORS * plan->multiplying->lanes / plan->widest;
    if (plan->depthwise) return FIRST_CACHE_BUDGET / bytes;
    size_t weights =
        task->output_channels * task->input_channels / task->groups * GROUP_BYTES /
        group_length(plan) *
        (plan->winograd ? plan->winograd->planes : plan->rows.taps * plan->columns.taps);
    if (plan->winograd)
        return tile_side(plan) * tile_side(plan) * (weights > SECOND_CACHE_BUDGET ? 56 : 24);
    if (weights > SECOND_CACHE_BUDGET)
        return CLAMP(SECOND_CACHE_BUDGET / bytes, 49U, MOST_BLOCK_PIXELS);
    return CLAMP(FIRST_CACHE_BUDGET / bytes, 48U, MOST_BLOCK_PIXELS);
}

/* A side is at least as long as the window's reach, or staging would copy mostly overlap. */
static size_t block_side(const StagedAxis *axis, size_t outputs, size_t wanted, size_t multiple) {
    size_t reach = (staged_length(axis, 1) - 1) / axis->step;
    size_t side = even_piece(divide_up(outputs, multiple), MAX(wanted, reach) / multiple);
    return side * multiple;
}

static void plan_blocks(Convolution *plan) {
    const Window *window = &plan->task.window;
    size_t pixels = block_pixels(plan), columns = (size_t)window->columns.output;
    size_t multiple = tile_side(plan), wanted = pixels / (plan->sliding ? 2 : multiple);
    if (window->rows.output > 1 && plan->depthwise && !plan->sliding)
        wanted = DEPTHWISE_BLOCK_COLUMNS;
    bool is_long_row = window->rows.output == 1 && columns > wanted;
    plan->block_columns =
        block_side(&plan->columns, columns, wanted, is_long_row ? ALL_TILES : multiple);
    plan->block_rows = block_side(&plan->rows, (size_t)window->rows.output,
                                  pixels / plan->block_columns, plan->sliding ? 2 : multiple);
}

static bool plan_staging(Arena *arena, Convolution *plan, const StageKernels *staging) {
    const ConvolutionTask *task = &plan->task;
    TareCodes type = task->codes.type;
    bool is_unsigned = plan->form == FORM_BYTES ? plan->multiplying->unsigned_bytes
                                                : plan->depthwise && type == TARE_CODES_INT8;
    uint32_t zero = (uint32_t)(task->input_zero_point + (is_unsigned ? 128 : 0));
    size_t pixel_bytes = task->input_channels * code_bytes(type);
    Patch *patch = &plan->patch;
    *patch = (Patch){
        .height = task->window.rows.input,
        .row_pitch = (int64_t)plan->rows.pitch,
        .image_row_bytes = (size_t)task->window.columns.input * pixel_bytes,
        .image_column_bytes = plan->columns.pitch * pixel_bytes,
        .staged_column_bytes = plan->depthwise
                                   ? plan->widest * GROUP_BYTES
                                   : task->input_channels * GROUP_BYTES / group_length(plan),
        .padding = (int32_t)(plan->form == FORM_BYTES ? (zero & UINT8_MAX) * 0x1010101
                                                      : (zero & UINT16_MAX) * 0x10001),
        .flip = is_unsigned ? 128 : 0,
        .pixel_bytes = pixel_bytes,
        .dilation = task->window.rows.dilation,
    };
    plan->stage = type == TARE_CODES_INT8 ? staging->widen_int8 : staging->widen_uint8;
    if (plan->form == FORM_BYTES || type == TARE_CODES_INT16) plan->stage = staging->copy;
    plan_blocks(plan);
    size_t columns = staged_length(&plan->columns, plan->block_columns);
    double size = (double)staged_length(&plan->rows, plan->block_rows) * (double)columns *
                  (double)patch->staged_column_bytes;
    REQUIRE_SUPPORT(size <= INT32_MAX, "has a window that spans more than 2 GB");
    patch->staged_row_bytes = columns * patch->staged_column_bytes;
    if (!plan->depthwise) return true;
    size_t span =
        MIN(columns * plan->columns.pitch, (size_t)task->window.columns.input) * pixel_bytes;
    uint8_t *padding_row;
    TRY(ALLOCATE(arena, padding_row, span + KERNEL_OVERREAD));
    patch->padding_row = memset(padding_row, task->input_zero_point, span + KERNEL_OVERREAD);
    return true;
}

static void add_step(Convolution *plan, size_t row, size_t column, size_t byte, WeightGroup group) {
    group.first += plan->task.filter.origin + (ptrdiff_t)column * plan->task.filter.column_stride;
    plan->weight_groups[plan->steps] = group;
    plan->taps[plan->steps++] =
        (uint32_t)(row * plan->rows.tap_step * plan->patch.staged_row_bytes +
                   column * plan->columns.tap_step * plan->patch.staged_column_bytes + byte);
}

/* Taps that lie side by side in both operands are one run, so that few channels still fill their
 * groups. A group may overhang its run, where its weights are 0. */
static bool plan_steps(Arena *arena, Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    const FilterLayout *filter = &task->filter;
    size_t length = group_length(plan), run = task->input_channels / task->groups;
    size_t runs = plan->columns.taps;
    if (task->groups == 1 && plan->columns.tap_step == 1 && !plan->winograd &&
        filter->column_stride == (ptrdiff_t)run * filter->channel_stride) {
        run *= runs;
        runs = 1;
    }
    size_t steps = plan->rows.taps * runs * divide_up(run, length);
    TRY(ALLOCATE(arena, plan->taps, steps) && ALLOCATE(arena, plan->weight_groups, steps));
    TRY(ALLOCATE(arena, plan->zeros, MAX(steps, plan->widest)));
    plan->group_stride = plan->depthwise ? filter->row_stride : filter->channel_stride;
    for (size_t row = 0; row < plan->rows.taps; row++) {
        size_t tap = plan->depthwise ? row * length : row;
        for (size_t column = 0; column < runs; column++) {
            for (size_t at = 0; at < run; at += length) {
                size_t left = plan->depthwise ? (size_t)task->window.rows.taps - tap : run - at;
                ptrdiff_t first =
                    (ptrdiff_t)tap * filter->row_stride + (ptrdiff_t)at * filter->channel_stride;
                add_step(plan, row, column, at / length * GROUP_BYTES,
                         (WeightGroup){first, MIN(left, length)});
            }
        }
    }
    if (plan->winograd) steps = steps / WINOGRAD_TAPS * plan->winograd->planes;
    plan->lane_bytes = steps * weight_halves(plan) * GROUP_BYTES;
    return true;
}

/* Threads divide whichever is larger, the pixels or the weights, and share the other. */
static void plan_parts(Convolution *plan) {
    const ConvolutionTask *task = &plan->task;
    size_t pixels = output_pixels(&task->window);
    size_t rows = (size_t)task->window.batches * (size_t)task->window.rows.output;
    plan->split = rows > 1 ? SPLIT_ROWS : SPLIT_COLUMNS;
    plan->rows_in_part = task->window.batches == 1 ? tile_side(plan) : 1;
    plan->parts =
        rows > 1 ? divide_up(rows, plan->rows_in_part) : divide_up(pixels, COLUMNS_IN_PART);
    size_t weights = plan->lanes * plan->lane_bytes;
    size_t activations = pixels * (task->input_channels + task->output_channels);
    bool is_heavy = weights > SECOND_CACHE_BUDGET && weights > 4 * activations;
    if (plan->panel_count > plan->parts && (is_heavy || plan->parts == 1)) {
        plan->split = SPLIT_PANELS;
        plan->parts = plan->panel_count;
    }
    size_t cost =
        pixels * (weights / GROUP_BYTES + FINISHING_STEPS * plan->lanes) / plan->multiplying->lanes;
    plan->most_threads = MAX(cost / STEPS_FOR_A_THREAD, (size_t)1);
}

static size_t reserve(Workspace *workspace, size_t bytes) {
    size_t offset = workspace->size;
    workspace->size += round_up(bytes + KERNEL_OVERREAD, ARENA_ALIGNMENT);
    return offset;
}

static void plan_workspace(Convolution *plan) {
    Workspace *space = &plan->workspace;
    size_t pixels = plan->block_rows * plan->block_columns;
    size_t sums = MAX(plan->winograd || plan->sliding ? pixels * plan->widest : 0,
                      STRIP_VECTORS * plan->multiplying->lanes) +
                  4 * plan->multiplying->lanes;
    reserve(space, staged_length(&plan->rows, plan->block_rows) * plan->patch.staged_row_bytes);
    space->sources = reserve(space, pixels * sizeof(uint32_t));
    space->targets = reserve(space, pixels * sizeof(uint32_t));
    space->sums = reserve(space, sums * sizeof(int32_t));
    if (plan->task.wide) space->totals = reserve(space, sums * sizeof(int64_t));
    if (!plan->winograd) return;
    size_t planes = plan->winograd->planes, tiles = pixels / tile_side(plan) / tile_side(plan);
    space->input_planes =
        reserve(space, planes * plane_stride(tiles * plan->patch.staged_column_bytes));
    space->output_planes =
        reserve(space, planes * plane_stride(tiles * plan->widest * sizeof(int32_t)));
}

bool convolution_plan(const Preparation *preparation, const ConvolutionTask *task,
                      Convolution *plan) {
    const Backend *backend = preparation->backend;
    *plan = (Convolution){
        .task = *task,
        .multiplying = DOT_KERNELS(multiply_kernels, backend),
        .finishing = DOT_KERNELS(finish_kernels, backend),
        .depthwise = task->groups > 1 && task->groups == task->input_channels &&
                     task->groups == task->output_channels,
    };
    simplify_window(&plan->task);
    plan->form = choose_form(plan);
    plan->rows = staged_axis(&plan->task.window.rows, plan->depthwise ? group_length(plan) : 1);
    plan->columns = staged_axis(&plan->task.window.columns, 1);
    consider_winograd(plan, DOT_KERNELS(winograd_shorts_kernels, backend));
    if (suits_sliding(plan)) plan->sliding = DOT_KERNELS(slide_kernels, backend);
    const StageKernels *staging = DOT_KERNELS(stage_kernels, backend);
    TRY(plan_panels(preparation->arena, plan, staging));
    TRY(plan_staging(preparation->arena, plan, staging) && plan_steps(preparation->arena, plan));
    plan_parts(plan);
    plan_workspace(plan);
    return convolution_plan_scales(preparation->arena, plan);
}
