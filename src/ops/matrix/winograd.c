/* Convolution by Winograd's method: transform a block of patches, take one matrix product for
 * each point of a patch, and transform the products into squares of outputs. */
#include <math.h>

#include "kernels/quad.h"
#include "ops/matrix/strips.h"

typedef struct {
    Filter filter;
    const PanelKernels *kernels;
    const WinogradForm *form;
    size_t points;
    Strips strips; /* whose outputs are squares */
    size_t padded_inputs, padded_outputs, panels;
    size_t block; /* squares that are transformed together */
    size_t *sources, *targets;
    size_t weights_step, patches_step, products_step; /* from plane to plane */
} Winograd;

static void pack_panel(const Winograd *winograd, const FilterWeights *weights, size_t first,
                       size_t columns, float *panel) {
    enum { CHUNK = 512 };
    _Static_assert(CHUNK >= QUAD * MAX_PANEL_WIDTH, "a chunk is whole quads of rows");
    float taps[MAX_WINOGRAD_TAPS * MAX_WINOGRAD_TAPS * CHUNK];
    ptrdiff_t across = (ptrdiff_t)winograd->form->taps;
    size_t width = round_up(columns, winograd->kernels->lanes), chunk = CHUNK / width / QUAD * QUAD;
    size_t inputs = winograd->filter.input_channels;
    for (size_t input = 0; input < inputs; input += chunk) {
        size_t rows = MIN(inputs - input, chunk);
        for (ptrdiff_t tap = 0; tap < across * across; tap++) {
            MatrixView view = filter_tap(weights, 0, tap / across, tap % across);
            copy_matrix(view_from(view, input, first), rows, columns, width,
                        taps + (size_t)tap * rows * width);
        }
        winograd->form->transform_weights(taps, rows * width,
                                          (Planes){panel + input * width, winograd->weights_step});
    }
}

static void pack(const void *state, const FilterWeights *weights, float *packed) {
    const Winograd *winograd = state;
    size_t outputs = winograd->filter.output_channels;
    pack_bias(weights->bias, outputs, winograd->padded_outputs, packed);
    for (size_t panel = 0; panel < winograd->panels; panel++) {
        size_t first = panel_column(winograd->kernels, outputs, panel);
        pack_panel(winograd, weights, first,
                   panel_column(winograd->kernels, outputs, panel + 1) - first,
                   packed + winograd->padded_outputs + first * winograd->filter.input_channels);
    }
}

/* Some squares of a strip, and some output channels. */
typedef struct {
    Strip strip;
    size_t square, squares;
    size_t channel, channels;
    float *patches, *products;
} Block;

static void transform_inputs(const Winograd *winograd, const Block *block) {
    const Strips *strips = &winograd->strips;
    SquareLayout layout = {strips->channels, strips->row_step, strips->channels};
    for (size_t i = 0; i < block->squares; i++)
        winograd->form->transform_input(
            block->strip.input + strips->origins[block->square + i], &layout,
            (Planes){block->patches + winograd->sources[i], winograd->patches_step});
}

static void multiply_planes(const Winograd *winograd, const Block *block, const float *packed) {
    size_t inputs = winograd->filter.input_channels;
    PanelProduct product = {
        .sources = winograd->sources,
        .targets = winograd->targets,
        .rows = block->squares,
        .runs = &(size_t){0},
        .run_count = 1,
        .run_length = inputs,
        .columns = round_up(block->channels, winograd->kernels->lanes),
        .low = -INFINITY,
        .high = INFINITY,
    };
    const float *panels = packed + winograd->padded_outputs + block->channel * inputs;
    for (size_t point = 0; point < winograd->points; point++) {
        product.input = block->patches + point * winograd->patches_step;
        product.panels = panels + point * winograd->weights_step;
        product.output = block->products + point * winograd->products_step;
        winograd->kernels->multiply(&product);
    }
}

static void transform_outputs(const Winograd *winograd, const Block *block,
                              const FilterCall *call) {
    const Filter *filter = &winograd->filter;
    SquareLayout layout = {block->channels, filter->row_step, filter->pixel_step};
    OutputSquare square = {.bias = call->packed + block->channel,
                           .low = filter->bounds.low,
                           .high = filter->bounds.high};
    size_t across = (size_t)winograd->strips.window.columns.output;
    size_t y = (block->strip.first_row + block->square / across) * winograd->form->side;
    size_t x = block->square % across * winograd->form->side;
    float *image = call->output + block->strip.image * filter->image_step + block->channel;
    for (size_t i = 0; i < block->squares; i++) {
        square.output = image + y * filter->row_step + x * filter->pixel_step;
        square.rows = (size_t)filter->window.rows.output - y;
        square.columns = (size_t)filter->window.columns.output - x;
        winograd->form->transform_output(
            (Planes){block->products + winograd->targets[i], winograd->products_step}, &layout,
            &square);
        x += winograd->form->side;
        if (square.columns <= winograd->form->side) {
            x = 0;
            y += winograd->form->side;
        }
    }
}

static void finish_strip(const Winograd *winograd, const Block *block, const FilterCall *call) {
    const Window *window = &winograd->filter.window;
    size_t height = (size_t)window->rows.output, width = (size_t)window->columns.output;
    size_t row = block->strip.first_row * winograd->form->side;
    size_t rows = MIN(block->strip.rows * winograd->form->side, height - row);
    filter_finished(&winograd->filter, call, (block->strip.image * height + row) * width,
                    rows * width, block->channel, block->channels);
}

static void run(const void *state, const FilterCall *call) {
    const Winograd *winograd = state;
    size_t panels = winograd->panels, outputs = winograd->filter.output_channels;
    Block block = {.patches =
                       (float *)call->scratch + winograd->strips.scratch_size / sizeof(float)};
    block.products = block.patches + winograd->points * winograd->patches_step;
    for (size_t index = call->parts.first / panels; index * panels < call->parts.end; index++) {
        PartRange range = parts_within(call->parts, index, panels);
        block.channel = panel_column(winograd->kernels, outputs, range.first);
        block.channels = panel_column(winograd->kernels, outputs, range.end) - block.channel;
        block.strip = strips_stage(&winograd->strips, index, call->input, call->scratch);
        size_t squares = block.strip.rows * (size_t)winograd->strips.window.columns.output;
        for (block.square = 0; block.square < squares; block.square += block.squares) {
            block.squares = MIN(squares - block.square, winograd->block);
            transform_inputs(winograd, &block);
            multiply_planes(winograd, &block, call->packed);
            transform_outputs(winograd, &block, call);
        }
        finish_strip(winograd, &block, call);
    }
}

static bool suits(const WindowAxis *axis, const WinogradForm *form) {
    return (size_t)axis->taps == form->taps && axis->stride == 1 && axis->dilation == 1;
}

static size_t squares_along(const WindowAxis *axis, size_t side) {
    return divide_up((size_t)axis->output, side);
}

static size_t points_of(const Filter *filter, size_t side) {
    size_t patch = side + (size_t)filter->window.rows.taps - 1;
    return patch * patch;
}

/* The time for one image, as panel_row_cost counts; side 1 is the direct method. Many weights come
 * from memory while the products are taken, and packing them counts a little too. */
static double cost_of(const PanelKernels *kernels, const Filter *filter, size_t side) {
    const double least_squares = 4, cached_weights = 1 << 20;
    const double fetch_cost = 1.3, packing_cost = 0.3, transform_cost = 7;
    size_t inputs = filter->input_channels, outputs = filter->output_channels;
    double squares = (double)squares_along(&filter->window.rows, side) *
                     (double)squares_along(&filter->window.columns, side);
    double points = (double)points_of(filter, side);
    double weights = points * (double)inputs * (double)round_up(outputs, kernels->lanes);
    double products =
        fmax(squares, least_squares) * (side > 1 ? points * panel_row_cost(kernels, inputs, outputs)
                                                 : direct_cost(kernels, filter));
    size_t vectors =
        side > 1 ? divide_up(inputs, kernels->lanes) + divide_up(outputs, kernels->lanes) : 0;
    return fmax(products, weights > cached_weights ? weights * fetch_cost : 0) +
           weights * packing_cost + squares * points * (double)vectors * transform_cost;
}

/* Only small layers may take more than twice their own size. */
static bool is_affordable(const Filter *filter, const WinogradForm *form) {
    enum { MOST_GROWN_WEIGHTS = 3 << 20 };
    size_t points = points_of(filter, form->side);
    return points <= 2 * form->taps * form->taps ||
           points * filter->input_channels * filter->output_channels <= MOST_GROWN_WEIGHTS;
}

const WinogradForm *winograd_form(const Backend *backend, const Filter *filter) {
    const PanelKernels *kernels = WIDE_KERNELS(panel_kernels, backend);
    const WinogradForm *forms = WIDE_KERNELS(winograd_kernels, backend)->forms, *best = NULL;
    for (const WinogradForm *form = forms; form < forms + WINOGRAD_FORMS; form++) {
        if (filter->groups == 1 && suits(&filter->window.rows, form) &&
            suits(&filter->window.columns, form) && is_affordable(filter, form) &&
            cost_of(kernels, filter, form->side) < cost_of(kernels, filter, best ? best->side : 1))
            best = form;
    }
    return best;
}

static WindowAxis axis_of_squares(WindowAxis axis, size_t side) {
    axis.output = (int32_t)squares_along(&axis, side);
    axis.taps += (int32_t)side - 1;
    axis.stride = (int32_t)side;
    return axis;
}

/* An odd number of cache lines, so that the planes fall in different sets of the cache. */
static size_t plane_step(size_t floats) {
    enum { CACHE_LINE = 16 };
    return (divide_up(floats, CACHE_LINE) | 1) * CACHE_LINE;
}

/* A block's planes fit the second cache, unless fetching the weights again would cost more. */
static size_t most_squares(const Winograd *winograd) {
    enum { CACHED_FLOATS = 48 << 10, LEAST = 12 };
    size_t channels = winograd->padded_inputs + winograd->padded_outputs;
    size_t floats = MAX(CACHED_FLOATS / winograd->points, winograd->weights_step);
    return MAX(floats / channels, LEAST);
}

static bool plan_blocks(Arena *arena, Winograd *winograd) {
    Window window = winograd->filter.window;
    window.rows = axis_of_squares(window.rows, winograd->form->side);
    window.columns = axis_of_squares(window.columns, winograd->form->side);
    size_t most = most_squares(winograd);
    TRY(strips_plan(arena, &window, winograd->filter.input_channels, most, &winograd->strips));
    size_t squares = winograd->strips.height * (size_t)window.columns.output;
    winograd->block = divide_up(squares, divide_up(squares, most));
    winograd->patches_step = plane_step(winograd->block * winograd->padded_inputs);
    winograd->products_step = plane_step(winograd->block * winograd->padded_outputs);
    TRY(ALLOCATE(arena, winograd->sources, winograd->block));
    TRY(ALLOCATE(arena, winograd->targets, winograd->block));
    for (size_t i = 0; i < winograd->block; i++) {
        winograd->sources[i] = i * winograd->padded_inputs;
        winograd->targets[i] = i * winograd->padded_outputs;
    }
    return true;
}

bool method_winograd(const Preparation *preparation, const Filter *filter, const WinogradForm *form,
                     Method *method) {
    const PanelKernels *kernels = WIDE_KERNELS(panel_kernels, preparation->backend);
    Winograd *winograd;
    TRY(ALLOCATE(preparation->arena, winograd, 1));
    *winograd = (Winograd){
        .filter = *filter,
        .kernels = kernels,
        .form = form,
        .points = points_of(filter, form->side),
        .padded_inputs = round_up(filter->input_channels, kernels->lanes),
        .padded_outputs = round_up(filter->output_channels, kernels->lanes),
        .panels = panel_count(kernels, filter->output_channels),
    };
    winograd->weights_step = plane_step(filter->input_channels * winograd->padded_outputs);
    TRY(plan_blocks(preparation->arena, winograd));
    size_t planes = winograd->points * (winograd->patches_step + winograd->products_step);
    *method = (Method){
        .state = winograd,
        .packed_count = winograd->padded_outputs + winograd->points * winograd->weights_step,
        .parts = winograd->strips.count * winograd->panels,
        .scratch_size = winograd->strips.scratch_size + planes * sizeof(float),
        .pack = pack,
        .run = run,
    };
    return true;
}
