/* Moving blocks of an image's pixels into its channels or its batch, and back. */
#include "base/numbers.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

enum { BATCH, ROWS, COLUMNS, CHANNELS, MAX_PHASES = 1 << 16 };

static bool scale_axis(Shape *shape, int axis, int64_t factor, bool divides) {
    int64_t size = shape->dims[axis];
    REQUIRE(!divides || size % factor == 0, "axis %d of %s is not a multiple of %lld", axis,
            shape_text(shape).text, (long long)factor);
    return shape_set(shape, axis, divides ? size / factor : size * factor);
}

static bool infer_depth_blocks(Operator *op) {
    TRY(require_rank(op->inputs.items[0], 4));
    Shape shape = op->inputs.items[0]->shape;
    int32_t side = op->options.block_size;
    bool deepens = op->code == OP_SPACE_TO_DEPTH;
    REQUIRE(side > 0 && side <= INT16_MAX, "has the impossible block size %d", side);
    TRY(scale_axis(&shape, ROWS, side, deepens) && scale_axis(&shape, COLUMNS, side, deepens));
    TRY(scale_axis(&shape, CHANNELS, (int64_t)side * side, !deepens));
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool prepare_depth_blocks(const Operator *op, const Preparation *preparation, Step *step) {
    bool deepens = op->code == OP_SPACE_TO_DEPTH;
    const Shape *wide = &(deepens ? op->inputs : op->outputs).items[0]->shape;
    const Shape *deep = &(deepens ? op->outputs : op->inputs).items[0]->shape;
    int64_t side = op->options.block_size, channels = wide->dims[CHANNELS];
    /* Both become [batch, row, column, row in block, column in block, channel]. */
    View space = view_split(view_split(view_of(wide), COLUMNS, side), ROWS, side);
    space = view_permute(space, (int32_t[]){0, 1, 3, 2, 4, 5});
    View depth = view_split(view_split(view_of(deep), CHANNELS, channels), CHANNELS, side);
    return prepare_single_move(op, deepens ? space : depth, deepens ? depth : space, preparation,
                               step);
}

/* The spatial axes follow the batch. Each place within a block is a phase, and has images of its
 * own in the batch. */
typedef struct {
    int count;
    int32_t sizes[MAX_RANK];
    int32_t borders[2 * MAX_RANK]; /* padded or cropped, before and after */
    int64_t phases;
} Blocks;

static bool read_blocks(const Operator *op, Blocks *blocks) {
    TRY(require_rank_between(op->inputs.items[0], 3, 4));
    *blocks = (Blocks){.count = op->inputs.items[0]->shape.rank - 2, .phases = 1};
    TRY(read_integers(op->inputs.items[1], (size_t)blocks->count, blocks->sizes));
    TRY(read_integers(op->inputs.items[2], 2 * (size_t)blocks->count, blocks->borders));
    for (int i = 0; i < blocks->count; i++) {
        REQUIRE(blocks->sizes[i] > 0, "has the impossible block size %d", blocks->sizes[i]);
        REQUIRE(blocks->borders[2 * i] >= 0 && blocks->borders[2 * i + 1] >= 0,
                "axis %d has a negative border", i + 1);
        blocks->phases *= blocks->sizes[i];
    }
    REQUIRE_SUPPORT(blocks->phases <= MAX_PHASES, "its blocks have over %d places", MAX_PHASES);
    return true;
}

static bool infer_batch_blocks(Operator *op) {
    Blocks blocks;
    TRY(read_blocks(op, &blocks));
    Shape shape = op->inputs.items[0]->shape;
    bool batches = op->code == OP_SPACE_TO_BATCH_ND;
    TRY(scale_axis(&shape, BATCH, blocks.phases, !batches));
    for (int i = 0, axis = 1; i < blocks.count; i++, axis++) {
        int64_t border = (int64_t)blocks.borders[2 * i] + blocks.borders[2 * i + 1];
        if (batches) TRY(shape_set(&shape, axis, shape.dims[axis] + border));
        TRY(scale_axis(&shape, axis, blocks.sizes[i], batches));
        if (!batches) TRY(shape_set(&shape, axis, shape.dims[axis] - border));
    }
    op->outputs.items[0]->shape = shape;
    return true;
}

/* Narrows both views to the pixels of one phase that are not border. */
static void select_phase(const Blocks *blocks, int64_t phase, View *space, View *batch) {
    int64_t images = space->axes[BATCH].count;
    *batch = view_slice(*batch, BATCH, phase * images, images, 1);
    for (int axis = blocks->count; axis > 0; axis--) {
        int64_t size = blocks->sizes[axis - 1], before = blocks->borders[2 * axis - 2];
        int64_t first = (phase % size + size - before % size) % size;
        int64_t count = MAX(0, (space->axes[axis].count - first + size - 1) / size);
        *space = view_slice(*space, axis, first, count, size);
        *batch = view_slice(*batch, axis, (first + before) / size, count, 1);
        phase /= size;
    }
}

static bool prepare_batch_blocks(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    bool batches = op->code == OP_SPACE_TO_BATCH_ND;
    Blocks blocks;
    Movement *movement;
    TRY(read_blocks(op, &blocks) && movement_begin(op, input, preparation, step, &movement));
    if (tensor_elements(output) > tensor_elements(input)) {
        View all = view_of(&output->shape);
        movement_keep_order(movement, step);
        TRY(movement_add(movement, ZERO_SLOT, view_of_scalar(all), 0, all));
    }
    for (int64_t phase = 0; phase < blocks.phases; phase++) {
        View from = view_of(&input->shape), to = view_of(&output->shape);
        select_phase(&blocks, phase, batches ? &from : &to, batches ? &to : &from);
        TRY(movement_add(movement, 0, from, 0, to));
    }
    return true;
}

static int refine_batch_version(const Operator *op, int version) {
    return op->inputs.items[0]->shape.rank != 4 ? MAX(version, 3) : version;
}

#define DEPTH_BLOCKS                                                                               \
    .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_depth_blocks,                       \
    .prepare = prepare_depth_blocks, MOVES_DATA, SAME_SCALE_IN_INT8, .versions = {1, 2, 1}
#define BATCH_BLOCKS                                                                               \
    .inputs = {3, 3}, .outputs = {1, 1}, .infer_shapes = infer_batch_blocks,                       \
    .prepare = prepare_batch_blocks, MOVES_DATA, SAME_SCALE,                                       \
    .versions = {1, 2, 4, refine_batch_version}

static const OpDescriptor descriptors[] = {
    {OP_SPACE_TO_DEPTH, DEPTH_BLOCKS},
    {OP_DEPTH_TO_SPACE, DEPTH_BLOCKS},
    {OP_SPACE_TO_BATCH_ND, BATCH_BLOCKS},
    {OP_BATCH_TO_SPACE_ND, BATCH_BLOCKS},
};
OP_FAMILY(blocks, descriptors);
