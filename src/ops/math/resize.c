/* Bilinear and nearest-neighbour resizing. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/wide/blend.h"
#include "ops/descriptor.h"
#include "ops/math/map.h"
#include "ops/operands.h"

typedef struct {
    const BlendKernels *kernels;
    RowBlends row;
    const Blend *rows;
    size_t batches, input_height, height, parts;
    size_t pixel_size, input_row_size, row_size; /* in bytes */
    size_t blended_size;                         /* of one row in scratch */
} Resize;

static bool infer_shapes(Operator *op) {
    const Tensor *input = op->inputs.items[0];
    int32_t size[2];
    size_t count;
    TRY(require_rank(input, 4) && constant_integers(op->inputs.items[1], 2, size, &count));
    REQUIRE(count == 2 && size[0] > 0 && size[1] > 0,
            "its size must be a positive height and width");
    const int32_t *dims = input->shape.dims;
    REQUIRE(dims[1] && dims[2], "its input of shape %s has no pixels",
            shape_text(&input->shape).text);
    REQUIRE(op->code != OP_RESIZE_BILINEAR || !op->options.align_corners ||
                !op->options.half_pixel_centers,
            "it sets both align_corners and half_pixel_centers, which the runtimes refuse");
    op->outputs.items[0]->shape = (Shape){4, {dims[0], size[0], size[1], dims[3]}};
    return true;
}

/* One axis: `spans` of the input lie over `steps` of the output. */
typedef struct {
    int32_t input, spans, steps;
    const Options *options;
} Stretch;

static int32_t inside(const Stretch *stretch, double place) {
    return (int32_t)CLAMP(place, 0, stretch->input - 1);
}

static float real_place(const Stretch *stretch, int32_t output) {
    float offset = stretch->options->half_pixel_centers ? 0.5F : 0;
    return ((float)output + offset) * ((float)stretch->spans / (float)stretch->steps);
}

static Blend nearest_blend(const Stretch *stretch, int32_t output) {
    float place = real_place(stretch, output);
    int32_t source =
        inside(stretch, stretch->options->align_corners ? roundf(place) : floorf(place));
    return (Blend){source, source};
}

static Blend real_blend(const Stretch *stretch, int32_t output) {
    float place = real_place(stretch, output) - (stretch->options->half_pixel_centers ? 0.5F : 0);
    int32_t first = inside(stretch, floorf(place));
    return (Blend){first, inside(stretch, ceilf(place)), place - (float)first};
}

static Blend fixed_blend(const Stretch *stretch, int32_t output) {
    const int64_t one = 1 << BLEND_BITS;
    int64_t step = (one * stretch->spans + stretch->steps / 2) / stretch->steps;
    int64_t place = output * step + (stretch->options->half_pixel_centers ? step / 2 - one / 2 : 0);
    place = CLAMP(place, 0, (stretch->input - 1) * one);
    return (Blend){.first = (int32_t)(place / one),
                   .second = (int32_t)((place + one - 1) / one),
                   .fixed_weight = (int32_t)(place % one)};
}

static bool blends_of(const Operator *op, int axis, Arena *arena, const Blend **result) {
    const Tensor *input = op->inputs.items[0];
    int32_t size = input->shape.dims[axis], count = op->outputs.items[0]->shape.dims[axis];
    bool aligns = op->options.align_corners && count > 1;
    Stretch stretch = {size, size - aligns, count - aligns, &op->options};
    Blend (*blend_of)(const Stretch *, int32_t) = real_blend;
    if (input->type == TARE_INT8 || input->type == TARE_INT16) blend_of = fixed_blend;
    if (op->code == OP_RESIZE_NEAREST_NEIGHBOR) blend_of = nearest_blend;
    Blend *blends;
    TRY(ALLOCATE(arena, blends, (size_t)count));
    for (int32_t output = 0; output < count; output++)
        blends[output] = blend_of(&stretch, output);
    *result = blends;
    return true;
}

/* The rows of all images, from one part's first to another's. */
static size_t first_row(const Resize *resize, size_t part) {
    return resize->batches * resize->height * part / resize->parts;
}

static char *source_row(const Resize *resize, void *images, size_t row, int32_t source) {
    size_t index = row / resize->height * resize->input_height + (size_t)source;
    return (char *)images + index * resize->input_row_size;
}

/* Pixels are written in order, so all but the last few are copied in whole pieces. */
static void pick_pixels(const Resize *resize, const char *from, char *to) {
    enum { PIECE = 16 };
    const size_t size = resize->pixel_size, width = resize->row.width;
    const size_t spilling = size > 8 * PIECE ? 0 : width - MIN(width, divide_up(PIECE, size));
    const Blend *columns = resize->row.columns;
    for (size_t x = 0; x < spilling; x++, to += size) {
        const char *pixel = from + (size_t)columns[x].first * size;
        for (size_t at = 0; at < size; at += PIECE)
            memcpy(to + at, pixel + at, PIECE);
    }
    for (size_t x = spilling; x < width; x++, to += size)
        memcpy(to, from + (size_t)columns[x].first * size, size);
}

static bool run_nearest(const void *parameters, const Call *call) {
    const Resize *resize = parameters;
    const char *last = NULL;
    size_t end = first_row(resize, call->end_part);
    for (size_t row = first_row(resize, call->first_part); row < end; row++) {
        const char *from =
            source_row(resize, call->inputs[0], row, resize->rows[row % resize->height].first);
        char *to = (char *)call->outputs[0] + row * resize->row_size;
        if (from == last)
            memcpy(to, to - resize->row_size, resize->row_size);
        else
            pick_pixels(resize, from, to);
        last = from;
    }
    return true;
}

/* Scratch holds the last even and the last odd input row, blended along their length. */
static const void *blended_row(const Resize *resize, const Call *call, size_t row, int32_t source,
                               const void **held) {
    const void *from = source_row(resize, call->inputs[0], row, source);
    void *blended = (char *)call->scratch + (size_t)(source % 2) * resize->blended_size;
    if (held[source % 2] != from) resize->kernels->along_row(&resize->row, from, blended);
    held[source % 2] = from;
    return blended;
}

static bool run_bilinear(const void *parameters, const Call *call) {
    const Resize *resize = parameters;
    const void *held[2] = {0};
    size_t end = first_row(resize, call->end_part);
    for (size_t row = first_row(resize, call->first_part); row < end; row++) {
        const Blend *blend = &resize->rows[row % resize->height];
        void *to = (char *)call->outputs[0] + row * resize->row_size;
        if (resize->row.type == TARE_UINT8)
            resize->kernels->unsigned_row(
                &resize->row, blend, (void *)source_row(resize, call->inputs[0], row, blend->first),
                (void *)source_row(resize, call->inputs[0], row, blend->second), to);
        else
            resize->kernels->between_rows(&resize->row, blend,
                                          blended_row(resize, call, row, blend->first, held),
                                          blended_row(resize, call, row, blend->second, held), to);
    }
    return true;
}

static bool run_gradient(const void *parameters, const Call *call) {
    const Resize *resize = parameters;
    void *gradient = call->outputs[0];
    memset(gradient, 0, resize->batches * resize->input_height * resize->input_row_size);
    for (size_t row = 0; row < resize->batches * resize->height; row++) {
        const Blend *blend = &resize->rows[row % resize->height];
        const void *from = (const char *)call->inputs[3] + row * resize->row_size;
        resize->kernels->row_gradient(&resize->row, 1 - blend->weight, from,
                                      (void *)source_row(resize, gradient, row, blend->first));
        if (blend->weight != 0)
            resize->kernels->row_gradient(&resize->row, blend->weight, from,
                                          (void *)source_row(resize, gradient, row, blend->second));
    }
    return true;
}

static bool prepare_rows(const Operator *op, const Preparation *preparation, StepFunction *run,
                         Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TRY(require_type(output, input->type));
    if (!tensor_elements(output)) return prepare_nothing(step);
    Resize *resize;
    TRY(ALLOCATE(preparation->arena, resize, 1));
    size_t channels = shape_channels(&input->shape), width = (size_t)output->shape.dims[2];
    size_t pixel_size = type_bytes(input->type, channels),
           rows = shape_product(&output->shape, 0, 2);
    *resize = (Resize){
        .kernels = WIDE_KERNELS(blend_kernels, preparation->backend),
        .row = {input->type, channels, width, .single_rounding = preparation->single_rounding},
        .batches = (size_t)input->shape.dims[0],
        .input_height = (size_t)input->shape.dims[1],
        .height = (size_t)output->shape.dims[1],
        .parts = run == run_gradient ? 1 : rows,
        .pixel_size = pixel_size,
        .input_row_size = pixel_size * (size_t)input->shape.dims[2],
        .row_size = pixel_size * width,
        /* A vector of bytes is made from four vectors of blends. */
        .blended_size =
            round_up(width * channels + KERNEL_OVERREAD, ARENA_ALIGNMENT) * sizeof(float)};
    TRY(blends_of(op, 1, preparation->arena, &resize->rows));
    TRY(blends_of(op, 2, preparation->arena, &resize->row.columns));
    *step = (Step){run, resize, resize->parts, run == run_bilinear ? 2 * resize->blended_size : 0,
                   1 + tensor_elements(output) / PART_ELEMENTS};
    return true;
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    TRY(require_type_in(op->inputs.items[0], TYPE_BIT(TARE_FLOAT32) | CODE_TYPES));
    return prepare_rows(op, preparation,
                        op->code == OP_RESIZE_BILINEAR ? run_bilinear : run_nearest, step);
}

static bool prepare_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    return require_type(op->inputs.items[0], TARE_FLOAT32) &&
           prepare_rows(op, preparation, run_gradient, step);
}

static int refine_version(const Operator *op, int version) {
    bool aligns = op->code == OP_RESIZE_NEAREST_NEIGHBOR && op->options.align_corners;
    return aligns || op->options.half_pixel_centers ? MAX(version, 3) : version;
}

#define RESIZE(name)                                                                               \
    .code = OP_##name, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_shapes,          \
    .prepare = prepare, .prepare_gradient = prepare_gradient, .quantization = {SCALES_SAME, true}, \
    .versions = {1, 2, 4, refine_version}

static const OpDescriptor descriptors[] = {
    {RESIZE(RESIZE_BILINEAR)},
    {RESIZE(RESIZE_NEAREST_NEIGHBOR), .traits = TRAIT_MOVES_DATA},
};

OP_FAMILY(resize, descriptors);
