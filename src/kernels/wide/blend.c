#include "kernels/wide/blend.h"

#include "kernels/vector/map_loops.h"

enum { BLEND_ONE = 1 << BLEND_BITS, BLEND_HALF = BLEND_ONE * BLEND_ONE / 2 };

ALWAYS_INLINE Floats mix_floats(Floats first, Floats second, float weight) {
    return floats_multiply_add(second, floats_splat(weight), first * (1 - weight));
}

/* Lanes past a row's end hold anything, so this wraps. */
ALWAYS_INLINE Ints mix_ints(Ints first, Ints second, int32_t weight) {
    return (Ints)(((Words)first << BLEND_BITS) + ((Words)second - (Words)first) * (uint32_t)weight);
}

ALWAYS_INLINE void blend_pixels(RowBlends row, const void *input, int32_t *blended, TareType type) {
    for (size_t x = 0; x < row.width; x++, blended += row.channels) {
        Blend blend = row.columns[x];
        size_t first = (size_t)blend.first * row.channels;
        size_t second = (size_t)blend.second * row.channels;
        for (size_t at = 0; at < row.channels; at += LANES) {
            Ints a = ints_load_typed(input, first + at, type);
            Ints b = ints_load_typed(input, second + at, type);
            ints_store(blended + at, type == TARE_INT32
                                         ? (Ints)mix_floats((Floats)a, (Floats)b, blend.weight)
                                         : mix_ints(a, b, blend.fixed_weight));
        }
    }
}

static void along_row(const RowBlends *row, const void *input, void *blended) {
    if (row->type == TARE_INT8)
        blend_pixels(*row, input, blended, TARE_INT8);
    else if (row->type == TARE_INT16)
        blend_pixels(*row, input, blended, TARE_INT16);
    else
        blend_pixels(*row, input, blended, TARE_INT32); /* floats, as their bits */
}

/* `ties` is -1 where they go away from zero, and 0 where they go up. */
ALWAYS_INLINE Ints round_blend(Ints mixed, int32_t ties) {
    return ints_add_wrapping(mixed, BLEND_HALF + ((mixed & ties) >> 31)) >> 2 * BLEND_BITS;
}

/* The sum has 36 bits, so its upper and lower parts are mixed apart. */
ALWAYS_INLINE Ints round_wide_blend(Ints first, Ints second, int32_t weight, int32_t ties) {
    Ints upper = mix_ints(first >> BLEND_BITS, second >> BLEND_BITS, weight);
    Ints lower = mix_ints(first & (BLEND_ONE - 1), second & (BLEND_ONE - 1), weight);
    Ints away = (ints_add_wrapping(upper, lower >> BLEND_BITS) & ties) >> 31;
    return ints_add_wrapping(upper, (lower + BLEND_HALF + away) >> BLEND_BITS) >> BLEND_BITS;
}

static void between_rows(const RowBlends *row, const Blend *blend, const void *first,
                         const void *second, void *output) {
    size_t count = row->width * row->channels;
    const int32_t *a = first, *b = second, weight = blend->fixed_weight;
    const int32_t ties = row->single_rounding ? 0 : -1;
    if (row->type == TARE_INT8) {
        STORE_OCTETS(output, count,
                     NARROW_TO_INT8(round_blend(
                         mix_ints(ints_load(a + index), ints_load(b + index), weight), ties)))
    } else if (row->type == TARE_INT16) {
        STORE_INTS(output, TARE_INT16, count,
                   round_wide_blend(ints_load(a + at), ints_load(b + at), weight, ties))
    } else {
        float real_weight = blend->weight;
        STORE_FLOATS((float *)output, count,
                     mix_floats((Floats)ints_load(a + at), (Floats)ints_load(b + at), real_weight))
    }
}

ALWAYS_INLINE Floats widen(const uint8_t *codes) {
    return floats_from_ints(ints_load_uint8(codes));
}

static void unsigned_row(const RowBlends *row, const Blend *blend, const uint8_t *first,
                         const uint8_t *second, uint8_t *output) {
    size_t channels = row->channels;
    float down = blend->weight, up = 1 - down;
    for (size_t x = 0; x < row->width; x++, output += channels) {
        const Blend *column = &row->columns[x];
        size_t a = (size_t)column->first * channels, b = (size_t)column->second * channels;
        float right = column->weight, left = 1 - right;
        STORE_INTS(output, TARE_UINT8, channels,
                   ints_from_floats(widen(first + a + at) * up * left +
                                    widen(second + a + at) * down * left +
                                    widen(first + b + at) * up * right +
                                    widen(second + b + at) * down * right + 0.5F))
    }
}

ALWAYS_INLINE void add_scaled(float *to, const float *from, float factor, size_t count) {
    STORE_FLOATS(
        to, count,
        floats_multiply_add(floats_load(from + at), floats_splat(factor), floats_load(to + at)))
}

static void row_gradient(const RowBlends *row, float weight, const float *output_gradient,
                         float *input_gradient) {
    size_t channels = row->channels;
    for (size_t x = 0; x < row->width; x++, output_gradient += channels) {
        Blend blend = row->columns[x];
        add_scaled(input_gradient + (size_t)blend.first * channels, output_gradient,
                   weight * (1 - blend.weight), channels);
        if (blend.weight != 0)
            add_scaled(input_gradient + (size_t)blend.second * channels, output_gradient,
                       weight * blend.weight, channels);
    }
}

const BlendKernels KERNEL_TABLE(blend_kernels) = {along_row, between_rows, unsigned_row,
                                                  row_gradient};
