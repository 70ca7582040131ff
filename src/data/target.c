#include "data/target.h"

#include <math.h>
#include <string.h>

#include "base/half.h"
#include "base/numbers.h"
#include "data/view.h"

/* Values are converted in blocks of one size, which compilers turn into vector loops. It holds a
 * whole number of pixels. */
enum { BLOCK = 768 };

typedef union {
    uint8_t bytes[BLOCK * sizeof(double)];
    uint8_t uint8[BLOCK];
    int8_t int8[BLOCK];
    uint16_t uint16[BLOCK];
    int16_t int16[BLOCK];
    uint32_t uint32[BLOCK];
    int32_t int32[BLOCK];
    uint64_t uint64[BLOCK];
    int64_t int64[BLOCK];
    float float32[BLOCK];
    double float64[BLOCK];
} Block;

static bool is_color_count(int32_t size) {
    return size == 1 || size == 3 || size == 4;
}

static void find_image_axes(Target *target) {
    const Shape *shape = &target->shape;
    int first = shape->rank == 4 || (shape->rank == 3 && shape->dims[0] == 1);
    int rank = shape->rank - first;
    target->height_axis = first;
    target->channel_axis = -1;
    if (rank == 3 && is_color_count(shape->dims[first + 2]) &&
        !(target->dynamic_axes >> (first + 2) & 1)) {
        target->channel_axis = first + 2;
    } else if (rank == 3 && is_color_count(shape->dims[first])) {
        target->channel_axis = first;
        target->height_axis = first + 1;
    }
    target->fits_image = target->channel_axis >= 0 || (rank == 2 && first == 1);
}

bool target_describe(const Graph *graph, size_t input, Target *target) {
    const Tensor *tensor = graph->inputs.items[input];
    *target = (Target){graph_input_name(graph, input), tensor->name, tensor->type, tensor->shape,
                       tensor->dynamic_axes};
    REQUIRE_SUPPORT(type_is_sample(tensor->type), "input '%s' is %s, which samples cannot hold",
                    target->name, tare_type_name(tensor->type));
    target->is_quantized = type_is_code(tensor->type) && tensor->quantization.count > 0 &&
                           tensor->quantization.scales[0] != 0;
    if (target->is_quantized) {
        REQUIRE_SUPPORT(tensor->quantization.count == 1, "input '%s' has more than one scale",
                        target->name);
        target->affine = tensor_affine(tensor);
    }
    find_image_axes(target);
    return true;
}

size_t target_colors(const Target *target) {
    return target->channel_axis < 0 ? 1 : (size_t)target->shape.dims[target->channel_axis];
}

bool target_is_channels_first(const Target *target) {
    return target->channel_axis >= 0 && target->channel_axis < target->height_axis;
}

bool target_takes(const Target *target, TareType type) {
    return type == target->type && type != TARE_BOOL && target->normalization.count == 0;
}

#define FOR_BLOCK(statement)                                                                       \
    for (size_t i = 0; i < BLOCK; i++)                                                             \
        (statement);                                                                               \
    break

#define WIDEN_BLOCK(Real, type, from, to)                                                          \
    switch (type) {                                                                                \
    case TARE_BOOL: FOR_BLOCK((to)[i] = (from)->uint8[i] != 0);                                    \
    case TARE_UINT8: FOR_BLOCK((to)[i] = (from)->uint8[i]);                                        \
    case TARE_INT8: FOR_BLOCK((to)[i] = (from)->int8[i]);                                          \
    case TARE_UINT16: FOR_BLOCK((to)[i] = (from)->uint16[i]);                                      \
    case TARE_INT16: FOR_BLOCK((to)[i] = (from)->int16[i]);                                        \
    case TARE_UINT32: FOR_BLOCK((to)[i] = (Real)(from)->uint32[i]);                                \
    case TARE_INT32: FOR_BLOCK((to)[i] = (Real)(from)->int32[i]);                                  \
    case TARE_UINT64: FOR_BLOCK((to)[i] = (Real)(from)->uint64[i]);                                \
    case TARE_INT64: FOR_BLOCK((to)[i] = (Real)(from)->int64[i]);                                  \
    case TARE_FLOAT16: FOR_BLOCK((to)[i] = widen_half((from)->uint16[i]));                         \
    case TARE_FLOAT32: FOR_BLOCK((to)[i] = (from)->float32[i]);                                    \
    default: FOR_BLOCK((to)[i] = (Real)(from)->float64[i]);                                        \
    }

static void block_to_floats(TareType type, const Block *restrict from, float *restrict to) {
    WIDEN_BLOCK(float, type, from, to)
}

static void block_to_doubles(TareType type, const Block *restrict from, double *restrict to) {
    WIDEN_BLOCK(double, type, from, to)
}

static void load_block(TareType type, const void *values, size_t first, size_t count, Block *to) {
    size_t width = type_bytes(type, 1);
    memcpy(to->bytes, (const uint8_t *)values + first * width, count * width);
    memset(to->bytes + count * width, 0, (BLOCK - count) * width);
}

void widen_values(TareType type, const void *values, size_t count, double *to) {
    for (size_t first = 0; first < count; first += BLOCK) {
        Block block;
        double reals[BLOCK];
        load_block(type, values, first, MIN(count - first, BLOCK), &block);
        block_to_doubles(type, &block, reals);
        memcpy(to + first, reals, MIN(count - first, BLOCK) * sizeof *to);
    }
}

static bool takes_whole_numbers(const Target *target) {
    return !target->is_quantized && target->type != TARE_FLOAT32 && target->type != TARE_FLOAT16 &&
           target->type != TARE_FLOAT64;
}

static void store_integer(TareType type, void *to, size_t index, int64_t value) {
    switch (type_bits(type)) {
    case 8: ((uint8_t *)to)[index] = (uint8_t)value; break;
    case 16: ((uint16_t *)to)[index] = (uint16_t)value; break;
    case 32: ((uint32_t *)to)[index] = (uint32_t)value; break;
    default: ((int64_t *)to)[index] = value; break;
    }
}

static bool store_whole_numbers(const Target *target, const double *values, size_t count,
                                void *to) {
    TareType type = target->type;
    bool is_signed =
        type == TARE_INT8 || type == TARE_INT16 || type == TARE_INT32 || type == TARE_INT64;
    /* Past 53 bits, a double may no longer be the number that was given. */
    double end = type == TARE_BOOL ? 2 : ldexp(1, MIN((int)type_bits(type) - is_signed, 53));
    for (size_t i = 0; i < count; i++) {
        REQUIRE(
            values[i] >= (is_signed ? -end : 0) && values[i] < end && values[i] == floor(values[i]),
            "input '%s' is %s, and cannot hold %g", target->name, tare_type_name(type), values[i]);
        store_integer(type, to, i, (int64_t)values[i]);
    }
    return true;
}

static bool store_reals(const Target *target, const float *reals, size_t count, void *to) {
    if (target->type == TARE_FLOAT32) {
        memcpy(to, reals, count * sizeof *reals);
    } else if (target->is_quantized) {
        for (size_t i = 0; i < count; i++)
            store_integer(target->type, to, i,
                          tare_affine_quantize(target->affine, reals[i], TARE_ROUND_AWAY));
    } else if (target->type == TARE_FLOAT16) {
        return FAIL(TARE_UNSUPPORTED, "input '%s' is float16, and takes only float16 arrays",
                    target->name);
    } else {
        double wide[BLOCK];
        widen_values(TARE_FLOAT32, reals, count, wide);
        if (takes_whole_numbers(target)) return store_whole_numbers(target, wide, count, to);
        memcpy(to, wide, count * sizeof *wide);
    }
    return true;
}

/* Converts values whose colours repeat every `colors` values, starting with `color`. */
static bool convert_run(const Target *target, TareType type, const uint8_t *values, size_t count,
                        size_t color, size_t colors, uint8_t *to) {
    const Normalization *normalization = &target->normalization;
    bool normalizes = normalization->count > 0;
    float means[BLOCK], deviations[BLOCK];
    for (size_t i = 0; normalizes && i < BLOCK; i++) {
        means[i] = i < colors ? normalization->means[color + i] : means[i - colors];
        deviations[i] = i < colors ? normalization->deviations[color + i] : deviations[i - colors];
    }
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t part = MIN(count - first, BLOCK);
        uint8_t *part_to = to + type_bytes(target->type, first);
        Block block;
        load_block(type, values, first, part, &block);
        if (takes_whole_numbers(target) && !normalizes) {
            double wide[BLOCK];
            block_to_doubles(type, &block, wide);
            TRY(store_whole_numbers(target, wide, part, part_to));
            continue;
        }
        float reals[BLOCK];
        block_to_floats(type, &block, reals);
        if (normalizes)
            for (size_t i = 0; i < BLOCK; i++)
                reals[i] = (reals[i] - means[i]) / deviations[i];
        TRY(store_reals(target, reals, part, part_to));
    }
    return true;
}

bool target_convert(const Target *target, TareType type, const void *values, void *to) {
    size_t count = shape_elements(&target->shape), colors = MAX(target->normalization.count, 1);
    if (target_takes(target, type)) {
        memcpy(to, values, type_bytes(type, count));
        return true;
    }
    if (colors == 1 || !target_is_channels_first(target))
        return convert_run(target, type, values, count, 0, colors, to);
    size_t plane = shape_product(&target->shape, target->height_axis, target->shape.rank);
    for (size_t first = 0; first < count; first += plane)
        TRY(convert_run(target, type, (const uint8_t *)values + type_bytes(type, first), plane,
                        first / plane % colors, 1,
                        (uint8_t *)to + type_bytes(target->type, first)));
    return true;
}

bool target_clear(const Target *target, void *to) {
    static const float zeros[BLOCK];
    size_t count = shape_elements(&target->shape);
    for (size_t first = 0; first < count; first += BLOCK)
        TRY(store_reals(target, zeros, MIN(count - first, BLOCK),
                        (uint8_t *)to + type_bytes(target->type, first)));
    return true;
}
