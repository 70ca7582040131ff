/* Finding where the largest or smallest elements are. Of equal ones, the first wins. */
#include "base/numbers.h"
#include "graph/values.h"
#include "ops/descriptor.h"
#include "ops/detection/ranking.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"

#define RANKED_TYPES (CODE_TYPES | INDEX_TYPES | TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_BOOL))

enum { PART_ELEMENTS = 1 << 15 };

typedef struct {
    TareType type, index_type;
    bool seeks_least;
    size_t results, length, stride, parts;
} Search;

static bool infer_arg_extreme(Operator *op) {
    const Shape *input = &op->inputs.items[0]->shape;
    int axis;
    TRY(read_axis(op->inputs.items[1], input->rank, &axis));
    REQUIRE(input->dims[axis] > 0, "axis %d of %s is empty", axis, shape_text(input).text);
    op->outputs.items[0]->shape = shape_without(input, axis);
    return true;
}

/* Finding the value first takes no branch that the data decides. A leading NaN stays the best. */
#define FIND_EXTREME(Type)                                                                         \
    static size_t find_##Type(const Search *search, const Type *values) {                          \
        size_t stride = search->stride, end = search->length * stride, place = 0;                  \
        Type least = values[0], most = values[0];                                                  \
        for (size_t at = stride; at < end; at += stride) {                                         \
            least = MIN(values[at], least);                                                        \
            most = MAX(values[at], most);                                                          \
        }                                                                                          \
        Type best = search->seeks_least ? least : most;                                            \
        while (place < search->length && values[place * stride] != best)                           \
            place++;                                                                               \
        return place < search->length ? place : 0;                                                 \
    }
FIND_EXTREME(float)
FIND_EXTREME(int8_t)
FIND_EXTREME(uint8_t)
FIND_EXTREME(int16_t)
FIND_EXTREME(int32_t)
FIND_EXTREME(int64_t)

static size_t find_extreme(const Search *search, const void *values, size_t first) {
    switch (search->type) {
    case TARE_FLOAT32: return find_float(search, (const float *)values + first);
    case TARE_INT8: return find_int8_t(search, (const int8_t *)values + first);
    case TARE_INT16: return find_int16_t(search, (const int16_t *)values + first);
    case TARE_INT32: return find_int32_t(search, (const int32_t *)values + first);
    case TARE_INT64: return find_int64_t(search, (const int64_t *)values + first);
    default: return find_uint8_t(search, (const uint8_t *)values + first);
    }
}

static bool run_arg_extreme(const void *parameters, const Call *call) {
    const Search *search = parameters;
    size_t end = search->results * call->end_part / search->parts;
    for (size_t i = search->results * call->first_part / search->parts; i < end; i++) {
        size_t inner = i % search->stride, first = (i - inner) * search->length + inner;
        set_integer_at(search->index_type, call->outputs[0], i,
                       (int64_t)find_extreme(search, call->inputs[0], first));
    }
    return true;
}

static bool prepare_arg_extreme(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    int axis;
    TRY(require_type_in(input, RANKED_TYPES) && require_type_in(output, INDEX_TYPES));
    TRY(read_axis(op->inputs.items[1], input->shape.rank, &axis));
    Search search = {.type = input->type,
                     .index_type = output->type,
                     .seeks_least = op->code == OP_ARG_MIN,
                     .results = tensor_elements(output),
                     .length = (size_t)input->shape.dims[axis],
                     .stride = shape_product(&input->shape, axis + 1, input->shape.rank),
                     .parts = 1 + tensor_elements(input) / PART_ELEMENTS};
    *step = (Step){.run = run_arg_extreme, .parts = search.parts};
    return (step->parameters = arena_copy(preparation->arena, &search, 1, sizeof search));
}

enum { TOP_VALUES, TOP_INDICES };

static bool infer_top(Operator *op) {
    const Tensor *input = op->inputs.items[0], *count = op->inputs.items[1];
    TRY(require_rank_between(input, 1, MAX_RANK) && require_constant(count));
    TRY(require_type_in(count, INDEX_TYPES | TYPE_BIT(TARE_INT16)));
    REQUIRE(tensor_elements(count) == 1, "\"%.120s\" must be a single value", count->name);
    Shape shape = input->shape;
    TRY(shape_set(&shape, shape.rank - 1, integer_at(count->type, count->data, 0)));
    REQUIRE(shape_channels(&shape) <= shape_channels(&input->shape),
            "cannot take the top %zu of %s", shape_channels(&shape),
            shape_text(&input->shape).text);
    op->outputs.items[TOP_VALUES]->shape = op->outputs.items[TOP_INDICES]->shape = shape;
    return true;
}

static bool run_top(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Tensor *input = op->inputs.items[0], *indices = op->outputs.items[TOP_INDICES];
    size_t length = shape_channels(&input->shape), taken = shape_channels(&indices->shape);
    size_t size = type_bytes(input->type, 1);
    Candidate *candidates = call->scratch;
    for (size_t row = 0; row * taken < tensor_elements(indices); row++) {
        const void *values = (const char *)call->inputs[0] + row * length * size;
        for (size_t i = 0; i < length; i++)
            candidates[i] =
                (Candidate){input->type == TARE_FLOAT32 ? real_key(((const float *)values)[i])
                                                        : integer_at(input->type, values, i),
                            i};
        Ranking ranking = ranking_of(candidates, length);
        for (size_t place = row * taken; place < (row + 1) * taken; place++) {
            size_t best = ranking_take(&ranking);
            memcpy((char *)call->outputs[TOP_VALUES] + place * size,
                   (const char *)values + best * size, size);
            set_integer_at(indices->type, call->outputs[TOP_INDICES], place, (int64_t)best);
        }
    }
    return true;
}

static bool prepare_top(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    const Tensor *input = op->inputs.items[0];
    *step = (Step){.run = run_top,
                   .parameters = op,
                   .parts = 1,
                   .scratch_size = shape_channels(&input->shape) * sizeof(Candidate)};
    return require_type_in(input, RANKED_TYPES) &&
           require_type(op->outputs.items[TOP_VALUES], input->type) &&
           require_type_in(op->outputs.items[TOP_INDICES], INDEX_TYPES | TYPE_BIT(TARE_INT16));
}

static bool run_top_gradient(const void *parameters, const Call *call) {
    enum { INDICES_SLOT = 2 + TOP_INDICES, GRADIENT_SLOT = 4 + TOP_VALUES };
    const Operator *op = parameters;
    const Tensor *input = op->inputs.items[0], *indices = op->outputs.items[TOP_INDICES];
    size_t length = shape_channels(&input->shape), taken = shape_channels(&indices->shape);
    const float *from = call->inputs[GRADIENT_SLOT];
    float *to = memset(call->outputs[0], 0, tensor_bytes(input));
    for (size_t i = 0; i < tensor_elements(indices); i++) {
        size_t index = (size_t)integer_at(indices->type, call->inputs[INDICES_SLOT], i);
        if (index < length) to[i / taken * length + index] = from[i];
    }
    return true;
}

static bool prepare_top_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){.run = run_top_gradient, .parameters = op, .parts = 1};
    return true;
}

static int refine_arg_version(const Operator *op, int version) {
    return op->inputs.items[0]->type == TARE_BOOL ? 3 : version;
}

static int refine_top_version(const Operator *op, int version) {
    bool narrow = op->inputs.items[1]->type == TARE_INT16 ||
                  op->outputs.items[TOP_INDICES]->type == TARE_INT16;
    return narrow ? 3 : version;
}

#define ARG_EXTREME                                                                                \
    .inputs = {2, 2}, .outputs = {1, 1}, .traits = TRAIT_RANKS, .infer_shapes = infer_arg_extreme, \
    .prepare = prepare_arg_extreme, .quantization = {SCALES_FREE},                                 \
    .versions = {1, 2, 1, refine_arg_version}

static const OpDescriptor descriptors[] = {
    {OP_ARG_MAX, ARG_EXTREME},
    {OP_ARG_MIN, ARG_EXTREME},
    {OP_TOPK_V2, .inputs = {2, 2}, .outputs = {2, 2}, .traits = TRAIT_RANKS,
     .infer_shapes = infer_top, .prepare = prepare_top, .prepare_gradient = prepare_top_gradient,
     .quantization = {SCALES_SAME, .has_int16 = true}, .versions = {1, 2, 3, refine_top_version}},
};
OP_FAMILY(extremes, descriptors);
