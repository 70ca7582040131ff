#include "kernels/wide/convert.h"

#include "kernels/vector/functions.h"
#include "kernels/vector/map_loops.h"

/* What no code could hold is cut short. */
ALWAYS_INLINE Ints round_to_steps(Floats real, Floats scale, TareRounding rounding) {
    Floats steps = real / scale, limit = floats_splat(0x1p17F);
    steps = floats_clamp(floats_where(floats_abs(steps) >= 0, steps), -limit, limit); /* NaN is 0 */
    if (rounding == TARE_ROUND_EVEN) return ints_from_floats(floats_round(steps));
    if (rounding == TARE_ROUND_ZERO) return ints_from_floats(steps);
    return ints_from_floats(steps + floats_with_sign(floats_splat(0x1.fffffep-2F), steps));
}

#define CONVERSION_OPERANDS                                                                        \
    const Conversion conversion = *(const Conversion *)settings;                                   \
    const float *scales = conversion.per_element ? inputs[1] : NULL;                               \
    const int32_t *zero_points = conversion.per_element ? inputs[2] : NULL
#define SCALE (scales ? floats_load(scales + at) : floats_splat(conversion.scale))
#define ZERO_POINT (zero_points ? ints_load(zero_points + at) : ints_splat(conversion.zero_point))

/* A vector of bytes reads four vectors of floats, which is more than may lie past the end. */
static void quantize_to_int8(Conversion conversion, const float *from, int8_t *to, size_t count) {
    Floats scale = floats_splat(conversion.scale);
    size_t last = (count - 1) / LANES * LANES;
    STORE_OCTETS(to, count,
                 NARROW_TO_INT8(
                     round_to_steps(floats_load(from + MIN(index, last)), scale, TARE_ROUND_AWAY) +
                     conversion.zero_point))
}

MAP_KERNEL(quantize) {
    CONVERSION_OPERANDS;
    const float *from = inputs[0];
    if (conversion.type == TARE_INT8 && !scales && conversion.rounding == TARE_ROUND_AWAY) {
        quantize_to_int8(conversion, from, output, count);
        return;
    }
    STORE_INTS(output, conversion.type, count,
               ints_add_wrapping(round_to_steps(floats_load(from + at), SCALE, conversion.rounding),
                                 ZERO_POINT))
}

#define DEQUANTIZE_AS(type, scale, zero_point)                                                     \
    STORE_FLOATS((float *)output, count,                                                           \
                 (scale)*floats_from_ints(                                                         \
                     ints_subtract_wrapping(ints_load_typed(from, at, type), zero_point)))

MAP_KERNEL(dequantize) {
    CONVERSION_OPERANDS;
    const void *from = inputs[0];
    if (conversion.type == TARE_INT8 && !scales) {
        DEQUANTIZE_AS(TARE_INT8, conversion.scale, ints_splat(conversion.zero_point))
    } else {
        DEQUANTIZE_AS(conversion.type, SCALE, ZERO_POINT)
    }
}

MAP_KERNEL(to_int32) {
    TareType type = ((const Conversion *)settings)->type;
    const void *from = inputs[0];
    if (type != TARE_FLOAT32) {
        STORE_INTS(output, TARE_INT32, count, ints_load_typed(from, at, type))
        return;
    }
    STORE_INTS(output, TARE_INT32, count, __extension__({
                   Floats real = floats_load((const float *)from + at);
                   Ints fits = floats_abs(real) < 0x1p31F;
                   ints_select(fits, ints_from_floats(floats_where(fits, real)),
                               ((real > 0) & INT32_MAX) | ((real < 0) & INT32_MIN));
               }))
}

ALWAYS_INLINE Floats widen(Ints halves) {
    Ints size = halves & 0x7FFF;
    Ints bits = (size << 13) + ((127 - 15) << 23);
    bits |= (size >= 0x7C00) & (Ints)floats_splat(__builtin_inff());
    Floats subnormal = floats_from_ints(size) * 0x1p-24F;
    return floats_with_sign(floats_select(size < 0x400, subnormal, (Floats)bits), (Floats)halves);
}

MAP_KERNEL(widen_halves) {
    const int16_t *from = inputs[0];
    STORE_FLOATS((float *)output, count, widen(ints_load_int16(from + at)))
}

#define SELECT_AS(type)                                                                            \
    STORE_INTS(output, type, count,                                                                \
               ints_select(ints_load_uint8(holds + at) != 0, ints_load_typed(chosen, at, type),    \
                           ints_load_typed(otherwise, at, type)))

MAP_KERNEL(select_values) {
    const uint8_t *holds = inputs[0], *chosen = inputs[1], *otherwise = inputs[2];
    size_t size = *(const size_t *)settings;
    if (size == 1) {
        STORE_OCTETS(output, count,
                     (Octets)ints_select((Ints)(octets_load(holds + at) != 0),
                                         ints_load(chosen + at), ints_load(otherwise + at)))
    } else if (size == 2) {
        SELECT_AS(TARE_INT16)
    } else if (size == 4) {
        SELECT_AS(TARE_INT32)
    } else {
        for (size_t i = 0; i < count; i++)
            ((int64_t *)output)[i] = ((const int64_t *)inputs[holds[i] ? 1 : 2])[i];
    }
}

const ConvertKernels KERNEL_TABLE(convert_kernels) = {quantize, dequantize, widen_halves, to_int32,
                                                      select_values};
