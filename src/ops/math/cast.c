/* CAST, which converts numbers and pays no heed to scales. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/wide/convert.h"
#include "ops/descriptor.h"
#include "ops/math/integers.h"
#include "ops/math/map.h"

typedef struct {
    TareType from, to;
} Cast;

/* C leaves a float that does not fit undefined. Here it saturates to 64 bits, and NaN gives 0. */
static int64_t truncated(float real) {
    if (fabsf(real) < 0x1p63F) return (int64_t)real;
    if (isnan(real)) return 0;
    return real < 0 ? INT64_MIN : INT64_MAX;
}

static void cast(const void *settings, const void *const *inputs, void *output, size_t count) {
    const Cast *types = settings;
    for (size_t first = 0; first < count; first += INTEGER_BATCH) {
        int64_t wide[INTEGER_BATCH];
        size_t batch = MIN(count - first, INTEGER_BATCH);
        if (types->from == TARE_FLOAT32) {
            const float *reals = (const float *)inputs[0] + first;
            for (size_t i = 0; i < batch; i++)
                wide[i] = types->to == TARE_BOOL ? reals[i] != 0 : truncated(reals[i]);
        } else {
            integers_widen(types->from, inputs[0], first, batch, wide);
        }
        if (types->to == TARE_FLOAT32) {
            for (size_t i = 0; i < batch; i++)
                ((float *)output)[first + i] = (float)wide[i];
        } else {
            integers_narrow(types->to, wide, batch, output, first);
        }
    }
}

static void copy(const void *settings, const void *const *inputs, void *output, size_t count) {
    memcpy(output, inputs[0], type_bytes(((const Cast *)settings)->from, count));
}

static bool choose(Cast types, const Preparation *preparation, Map *map) {
    const ConvertKernels *kernels = WIDE_KERNELS(convert_kernels, preparation->backend);
    if (types.from == types.to) return MAP_WITH(map, copy, types, preparation->arena);
    if (types.from == TARE_FLOAT16)
        return MAP_WITH(map, kernels->widen_halves, types, preparation->arena);
    TypeSet fit_a_lane = CODE_TYPES | TYPE_BIT(TARE_BOOL) | TYPE_BIT(TARE_INT32);
    Conversion unit_scale = {types.from, 1};
    if (types.to == TARE_FLOAT32 && TYPE_BIT(types.from) & fit_a_lane)
        return MAP_WITH(map, kernels->dequantize, unit_scale, preparation->arena);
    if (types.to == TARE_INT32 && TYPE_BIT(types.from) & (fit_a_lane | TYPE_BIT(TARE_FLOAT32)))
        return MAP_WITH(map, kernels->to_int32, unit_scale, preparation->arena);
    return MAP_WITH(map, cast, types, preparation->arena);
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TypeSet types = TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_BOOL) | INTEGER_TYPES;
    TRY(require_type_in(output, types));
    TRY(require_type_in(input,
                        types | (output->type == TARE_FLOAT32 ? TYPE_BIT(TARE_FLOAT16) : 0)));
    Map map = {0};
    TRY(choose((Cast){input->type, output->type}, preparation, &map));
    TRY(map_operator(op, 1, map, preparation->arena, step));
    step->is_view = input->type == output->type;
    return true;
}

static int refine_version(const Operator *op, int version) {
    TareType from = op->inputs.items[0]->type, to = op->outputs.items[0]->type;
    static const struct {
        TareType type;
        int version;
    } newest_first[] = {{TARE_BFLOAT16, 7}, {TARE_FLOAT64, 5}, {TARE_FLOAT16, 5},
                        {TARE_UINT16, 4},   {TARE_INT8, 3},    {TARE_UINT32, 2}};
    for (size_t i = 0; i < COUNT_OF(newest_first); i++)
        if (from == newest_first[i].type || to == newest_first[i].type)
            return newest_first[i].version;
    return version;
}

static const OpDescriptor descriptors[] = {
    {.code = OP_CAST,
     .inputs = {1, 1},
     .outputs = {1, 1},
     .infer_shapes = infer_same_shape,
     .prepare = prepare,
     .versions = {.refine = refine_version}},
};

OP_FAMILY(cast, descriptors);
