/* ADD_N and CUMSUM: sums of many terms, taken in order. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/wide/binary.h"
#include "ops/descriptor.h"
#include "ops/math/integers.h"
#include "ops/math/map.h"
#include "ops/math/rescale.h"

enum {
    CHUNK = 1024,    /* sums that are worked on at once */
    FEW = 8,         /* so few are not worth a kernel's call */
    CODE_SHIFT = 19, /* TFLite Micro sums int8 codes with this many more bits */
    CHUNK_STRIDE = CHUNK * sizeof(int64_t) + KERNEL_OVERREAD,
};

typedef struct {
    TareType type;
    size_t size; /* of an element */
    MapKernel *add_floats, *rescale;
    CodeArithmetic widen, narrow;

    size_t inputs;              /* of ADD_N */
    size_t outer, terms, inner; /* around CUMSUM's axis; ADD_N has only `inner` */
    bool exclusive, reverse;
    size_t slot; /* of CUMSUM's terms in the call */
} Sums;

static void add_terms(const Sums *sums, const void *terms, void *totals, size_t count) {
    static const RealSettings unbounded = {-INFINITY, INFINITY};
    if (sums->type == TARE_FLOAT32) {
        sums->add_floats(&unbounded, (const void *[]){totals, terms}, totals, count);
    } else if (sums->type == TARE_INT64) {
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)totals)[i] += ((const uint64_t *)terms)[i];
    } else {
        if (sums->type == TARE_INT8) {
            void *widened = (char *)totals + CHUNK_STRIDE;
            sums->rescale(&sums->widen, &terms, widened, count);
            terms = widened;
        }
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)totals)[i] += ((const uint32_t *)terms)[i];
    }
}

static void clear_totals(const Sums *sums, void *totals, size_t count) {
    memset(totals, 0, count * MAX(sums->size, sizeof(int32_t)));
}

static void store_totals(const Sums *sums, const void *totals, void *output, size_t count) {
    if (sums->type == TARE_INT8)
        sums->rescale(&sums->narrow, &totals, output, count);
    else
        memcpy(output, totals, count * sums->size);
}

static bool run_add_n(const void *parameters, const Call *call) {
    const Sums *sums = parameters;
    for (size_t first = 0; first < sums->inner; first += CHUNK) {
        size_t count = MIN(sums->inner - first, CHUNK), offset = first * sums->size;
        clear_totals(sums, call->scratch, count);
        for (size_t slot = 0; slot < sums->inputs; slot++)
            add_terms(sums, (const char *)call->inputs[slot] + offset, call->scratch, count);
        store_totals(sums, call->scratch, (char *)call->outputs[0] + offset, count);
    }
    return true;
}

static size_t term_offset(const Sums *sums, size_t term) {
    return (sums->reverse ? sums->terms - 1 - term : term) * sums->inner * sums->size;
}

static void scan_chunk(const Sums *sums, const char *input, char *output, size_t count,
                       void *totals) {
    clear_totals(sums, totals, count);
    for (size_t term = 0; term < sums->terms; term++) {
        size_t offset = term_offset(sums, term);
        if (sums->exclusive) store_totals(sums, totals, output + offset, count);
        add_terms(sums, input + offset, totals, count);
        if (!sums->exclusive) store_totals(sums, totals, output + offset, count);
    }
}

#define DEFINE_SCAN(name, Type)                                                                    \
    static void name(const Sums *sums, const char *input, char *output) {                          \
        Type total = 0;                                                                            \
        for (size_t term = 0; term < sums->terms; term++) {                                        \
            size_t offset = term_offset(sums, term);                                               \
            Type before = total;                                                                   \
            total += *(const Type *)(input + offset);                                              \
            *(Type *)(output + offset) = sums->exclusive ? before : total;                         \
        }                                                                                          \
    }
DEFINE_SCAN(scan_floats, float)
DEFINE_SCAN(scan_int32s, uint32_t)

static bool run_cumsum(const void *parameters, const Call *call) {
    const Sums *sums = parameters;
    bool is_narrow = sums->inner < FEW && sums->size == sizeof(float);
    for (size_t outer = 0; outer < sums->outer; outer++) {
        for (size_t first = 0; first < sums->inner; first += is_narrow ? 1 : CHUNK) {
            size_t offset = (outer * sums->terms * sums->inner + first) * sums->size;
            const char *input = (const char *)call->inputs[sums->slot] + offset;
            char *output = (char *)call->outputs[0] + offset;
            if (is_narrow)
                (sums->type == TARE_FLOAT32 ? scan_floats : scan_int32s)(sums, input, output);
            else
                scan_chunk(sums, input, output, MIN(sums->inner - first, CHUNK), call->scratch);
        }
    }
    return true;
}

/* TFLite Micro starts each sum from minus the zero point, and so does this. */
static bool describe_codes(const Operator *op, const Preparation *preparation, Sums *sums) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TRY(require_quantized(input) && require_quantized(output));
    sums->narrow = (CodeArithmetic){{code_input(input)}, code_output(output, preparation)};
    TRY(multiplier_of(tensor_scale(input, 0) / ldexp(tensor_scale(output, 0), CODE_SHIFT),
                      &sums->narrow.output.multiplier));
    sums->widen =
        (CodeArithmetic){{code_input(input)},
                         {TARE_INT32, tare_multiplier(1 << CODE_SHIFT), 0, INT32_MIN, INT32_MAX}};
    sums->narrow.inputs[0].type = TARE_INT32;
    sums->narrow.inputs[0].zero_point *= 1 << CODE_SHIFT;
    return true;
}

static bool describe(const Operator *op, const Preparation *preparation, Sums **described) {
    const Tensor *input = op->inputs.items[0];
    TRY(require_type_in(input, TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_INT8) | INDEX_TYPES));
    TRY(require_type(op->outputs.items[0], input->type));
    Sums *sums;
    TRY(ALLOCATE(preparation->arena, sums, 1));
    sums->type = input->type;
    sums->size = type_bytes(input->type, 1);
    sums->add_floats = WIDE_KERNELS(binary_kernels, preparation->backend)->of[BINARY_ADD].value;
    sums->rescale = WIDE_KERNELS(code_kernels, preparation->backend)->rescale;
    *described = sums;
    return input->type != TARE_INT8 || describe_codes(op, preparation, sums);
}

static bool infer_add_n(Operator *op) {
    for (size_t slot = 1; slot < op->inputs.count; slot++)
        TRY(require_shape(op->inputs.items[slot], &op->inputs.items[0]->shape));
    return infer_same_shape(op);
}

static bool prepare_add_n(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *first = op->inputs.items[0];
    Sums *sums;
    TRY(describe(op, preparation, &sums) && require_all_of_type(op, first->type));
    for (size_t slot = 1; slot < op->inputs.count && first->type == TARE_INT8; slot++) {
        TareAffine own = tensor_affine(op->inputs.items[slot]), shared = tensor_affine(first);
        REQUIRE(own.scale == shared.scale && own.zero_point == shared.zero_point,
                "inputs 0 and %zu differ in scale or zero point, which the runtimes refuse", slot);
    }
    sums->inputs = op->inputs.count;
    sums->inner = tensor_elements(first);
    *step = (Step){run_add_n, sums, 1, 2 * CHUNK_STRIDE};
    return true;
}

static bool run_add_n_gradient(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        if (call->outputs[slot])
            memcpy(call->outputs[slot], call->inputs[op->inputs.count + 1],
                   tensor_bytes(op->outputs.items[0]));
    return true;
}

static bool prepare_add_n_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){run_add_n_gradient, op, 1};
    return require_all_of_type(op, TARE_FLOAT32);
}

/* The gradient is the sum in the other direction. */
static bool prepare_scan(const Operator *op, const Preparation *preparation, bool is_gradient,
                         Step *step) {
    const Shape *shape = &op->inputs.items[0]->shape;
    int32_t stated;
    size_t count;
    int axis;
    TRY(constant_integers(op->inputs.items[1], 1, &stated, &count));
    REQUIRE(count, "it has no axis");
    Sums *sums;
    TRY(normalize_axis(stated, shape->rank, &axis) && describe(op, preparation, &sums));
    if (!shape_elements(shape)) return prepare_nothing(step);
    sums->outer = shape_product(shape, 0, axis);
    sums->terms = (size_t)shape->dims[axis];
    sums->inner = shape_product(shape, axis + 1, shape->rank);
    sums->exclusive = op->options.exclusive;
    sums->reverse = op->options.reverse != is_gradient;
    sums->slot = is_gradient ? 3 : 0;
    *step = (Step){run_cumsum, sums, 1, 2 * CHUNK_STRIDE};
    return true;
}

static bool prepare_cumsum(const Operator *op, const Preparation *preparation, Step *step) {
    return prepare_scan(op, preparation, false, step);
}

static bool prepare_cumsum_gradient(const Operator *op, const Preparation *preparation,
                                    Step *step) {
    return prepare_scan(op, preparation, true, step);
}

/* Only TFLite Micro has int8 forms, and their sums are off by a zero point, so none is written. */
static const OpDescriptor descriptors[] = {
    {.code = OP_ADD_N,
     .inputs = {1, ANY_COUNT},
     .outputs = {1, 1},
     .infer_shapes = infer_add_n,
     .prepare = prepare_add_n,
     .prepare_gradient = prepare_add_n_gradient},
    {.code = OP_CUMSUM,
     .inputs = {2, 2},
     .outputs = {1, 1},
     .infer_shapes = infer_same_shape,
     .prepare = prepare_cumsum,
     .prepare_gradient = prepare_cumsum_gradient},
};

OP_FAMILY(accumulate, descriptors);
