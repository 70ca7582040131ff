/* Joining tensors along an axis, and cutting one into several. */
#include <math.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

static bool is_joining(const Operator *op) {
    return op->code == OP_CONCATENATION || op->code == OP_PACK;
}

static Tensor *whole_of(const Operator *op) {
    return is_joining(op) ? op->outputs.items[0] : op->inputs.items[op->code == OP_SPLIT];
}

/* The axis of the whole along which the pieces lie. */
static bool read_seam(const Operator *op, int rank, int *axis) {
    if (op->code == OP_SPLIT) return read_axis(op->inputs.items[0], rank, axis);
    if (op->code == OP_SPLIT_V) return read_axis(op->inputs.items[2], rank, axis);
    return normalize_axis(op->options.axis, rank, axis);
}

static bool infer_concatenation(Operator *op) {
    const Tensor *first = op->inputs.items[0];
    Shape shape = first->shape;
    REQUIRE_SUPPORT(op->options.activation == ACTIVATION_NONE,
                    "no runtime takes a concatenation with a fused activation");
    /* Scalars are joined as vectors of one. */
    bool scalars = shape.rank == 0;
    if (scalars) TRY(shape_append(&shape, 1));
    int axis;
    TRY(read_seam(op, shape.rank, &axis));
    int64_t total = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        const Tensor *input = op->inputs.items[i];
        Shape expected = first->shape;
        expected.dims[axis] = input->shape.dims[axis];
        TRY(require_shape(input, &expected));
        total += scalars ? 1 : input->shape.dims[axis];
    }
    TRY(shape_set(&shape, axis, total));
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool infer_pack(Operator *op) {
    Shape shape = op->inputs.items[0]->shape;
    for (size_t i = 1; i < op->inputs.count; i++)
        TRY(require_shape(op->inputs.items[i], &shape));
    int axis;
    TRY(read_seam(op, shape.rank + 1, &axis));
    TRY(shape_insert(&shape, axis, (int64_t)op->inputs.count));
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool infer_unpack(Operator *op) {
    Shape shape = op->inputs.items[0]->shape;
    int axis;
    TRY(read_seam(op, shape.rank, &axis));
    REQUIRE((size_t)shape.dims[axis] == op->outputs.count,
            "cannot unpack axis %d of %s into %zu outputs", axis, shape_text(&shape).text,
            op->outputs.count);
    for (size_t i = 0; i < op->outputs.count; i++)
        op->outputs.items[i]->shape = shape_without(&shape, axis);
    return true;
}

static bool infer_split(Operator *op) {
    Shape shape = op->inputs.items[1]->shape;
    int axis;
    TRY(read_seam(op, shape.rank, &axis));
    REQUIRE((size_t)shape.dims[axis] % op->outputs.count == 0,
            "cannot split axis %d of %s into %zu equal parts", axis, shape_text(&shape).text,
            op->outputs.count);
    shape.dims[axis] /= (int32_t)op->outputs.count;
    for (size_t i = 0; i < op->outputs.count; i++)
        op->outputs.items[i]->shape = shape;
    return true;
}

/* One size may be -1, for all that the others leave. */
static bool infer_split_v(Operator *op) {
    Shape shape = op->inputs.items[0]->shape;
    const Tensor *sizes = op->inputs.items[1];
    int axis;
    TRY(read_seam(op, shape.rank, &axis));
    TRY(require_indices(sizes, op->outputs.count) && require_constant(sizes));
    int64_t rest = shape.dims[axis];
    Shape *open = NULL;
    for (size_t i = 0; i < op->outputs.count; i++) {
        Shape *piece = &op->outputs.items[i]->shape;
        int64_t size = integer_at(sizes->type, sizes->data, i);
        *piece = shape;
        if (size == -1 && !open) {
            open = piece;
            continue;
        }
        TRY(shape_set(piece, axis, size));
        rest -= size;
    }
    REQUIRE(open ? rest >= 0 : rest == 0, "its sizes do not add up to axis %d of %s", axis,
            shape_text(&shape).text);
    return !open || shape_set(open, axis, rest);
}

/* Seen as rows that start at the seam, each piece is a range of the whole's columns. */
static bool prepare_pieces(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *whole = whole_of(op);
    int axis;
    Movement *movement;
    TRY(read_seam(op, whole->shape.rank, &axis));
    TRY(movement_begin(op, whole, preparation, step, &movement));
    int32_t rows = (int32_t)shape_product(&whole->shape, 0, axis);
    int32_t width = (int32_t)shape_product(&whole->shape, axis, whole->shape.rank), first = 0;
    TensorList pieces = is_joining(op) ? op->inputs : op->outputs;
    for (size_t i = 0; i < pieces.count; i++) {
        TRY(require_type(pieces.items[i], whole->type));
        int32_t columns = (int32_t)tensor_elements(pieces.items[i]) / MAX(rows, 1);
        View piece = view_of(&(Shape){2, {rows, columns}});
        View place = view_slice(view_of(&(Shape){2, {rows, width}}), 1, first, columns, 1);
        TRY(is_joining(op) ? movement_add(movement, i, piece, 0, place)
                           : movement_add(movement, op->code == OP_SPLIT, place, i, piece));
        first += columns;
    }
    step->is_view = pieces.count == 1 && op->code != OP_SPLIT;
    return true;
}

/* A uint8 concatenation, which alone brings its inputs to the output's scale. */
typedef struct {
    const Operator *op;
    size_t rows;
    uint8_t (*tables)[256];
} Rescaling;

static bool run_rescaling(const void *parameters, const Call *call) {
    const Rescaling *rescaling = parameters;
    uint8_t *output = call->outputs[0];
    for (size_t row = 0; row < rescaling->rows; row++) {
        for (size_t i = 0; i < rescaling->op->inputs.count; i++) {
            size_t columns = tensor_elements(rescaling->op->inputs.items[i]) / rescaling->rows;
            const uint8_t *input = (const uint8_t *)call->inputs[i] + row * columns;
            for (size_t column = 0; column < columns; column++)
                *output++ = rescaling->tables[i][input[column]];
        }
    }
    return true;
}

static bool prepare_rescaling(const Operator *op, Arena *arena, Step *step) {
    const Tensor *output = op->outputs.items[0];
    int axis;
    Rescaling *rescaling;
    TRY(require_all_of_type(op, TARE_UINT8) && read_seam(op, output->shape.rank, &axis));
    TRY(ALLOCATE(arena, rescaling, 1) && ALLOCATE(arena, rescaling->tables, op->inputs.count));
    rescaling->op = op;
    rescaling->rows = shape_product(&output->shape, 0, axis);
    TareAffine to = tensor_affine(output);
    for (size_t i = 0; i < op->inputs.count; i++) {
        TareAffine from = tensor_affine(op->inputs.items[i]);
        float ratio = from.scale * (1 / to.scale), offset = (float)-from.zero_point * ratio;
        for (int code = 0; code < 256; code++) {
            float rescaled = roundf((float)code * ratio + offset) + (float)to.zero_point;
            rescaling->tables[i][code] = (uint8_t)fminf(fmaxf(rescaled, 0), 255);
        }
    }
    *step = (Step){.run = run_rescaling, .parameters = rescaling, .parts = 1};
    return true;
}

static bool scales_differ(const Quantization *a, const Quantization *b) {
    return a->count && b->count &&
           (a->scales[0] != b->scales[0] || a->zero_points[0] != b->zero_points[0]);
}

static bool prepare_concatenation(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *output = op->outputs.items[0];
    for (size_t i = 0; i < op->inputs.count; i++) {
        const Tensor *input = op->inputs.items[i];
        if (!scales_differ(&input->quantization, &output->quantization)) continue;
        if (output->type == TARE_UINT8) return prepare_rescaling(op, preparation->arena, step);
        REQUIRE(output->type != TARE_INT8,
                "\"%.120s\" must have the output's scale and zero point, or no runtime loads this",
                input->name);
    }
    return prepare_pieces(op, preparation, step);
}

static int refine_split_version(const Operator *op, int version) {
    return op->outputs.items[0]->type == TARE_INT32 ? 3 : version;
}

static int refine_unpack_version(const Operator *op, int version) {
    TareType type = op->outputs.items[0]->type;
    return type == TARE_BOOL ? 3 : type == TARE_UINT8 ? 2 : version;
}

static const OpDescriptor descriptors[] = {
    {OP_CONCATENATION, .inputs = {1, ANY_COUNT}, .outputs = {1, 1},
     .infer_shapes = infer_concatenation, .prepare = prepare_concatenation, MOVES_DATA, SAME_SCALE,
     .versions = {1, 2, 3}},
    {OP_PACK, .inputs = {1, ANY_COUNT}, .outputs = {1, 1}, .infer_shapes = infer_pack,
     .prepare = prepare_pieces, MOVES_DATA, SAME_SCALE, .versions = {1, 2, 3}},
    {OP_UNPACK, .inputs = {1, 1}, .outputs = {1, ANY_COUNT}, .infer_shapes = infer_unpack,
     .prepare = prepare_pieces, MOVES_DATA, SAME_SCALE,
     .versions = {1, 2, 4, refine_unpack_version}},
    {OP_SPLIT, .inputs = {2, 2}, .outputs = {1, ANY_COUNT}, .infer_shapes = infer_split,
     .prepare = prepare_pieces, MOVES_DATA, SAME_SCALE,
     .versions = {1, 2, 4, refine_split_version}},
    {OP_SPLIT_V, .inputs = {3, 3}, .outputs = {1, ANY_COUNT}, .infer_shapes = infer_split_v,
     .prepare = prepare_pieces, MOVES_DATA, SAME_SCALE, .versions = {1, 2, 1}},
};
OP_FAMILY(join, descriptors);
