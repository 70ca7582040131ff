/* From sums in registers to bytes in the output: what all kernels that end in bytes share. */
#ifndef KERNELS_DOT_BYTE_ENDING_H
#define KERNELS_DOT_BYTE_ENDING_H

#include "kernels/dot/panel.h"
#include "kernels/vector/dot.h"

/* A Scale is one vector's share of a Scaling, and `scaled` counts from the lowest code. */
#ifdef HAS_TRUNCATION
typedef struct {
    Floats coarse, fine, above, below;
    Ints turn;
} Scale;

ALWAYS_INLINE Scale scale_load(const Scaling *scaling, int vectors, int vector) {
    const Floats *fields = (const Floats *)scaling->scales + vector;
    const ptrdiff_t next = vectors;
    return (Scale){fields[SCALE_COARSE * next], fields[SCALE_FINE * next],
                   fields[SCALE_ABOVE * next], fields[SCALE_BELOW * next],
                   ints_load(&fields[SCALE_TURN * next])};
}

ALWAYS_INLINE Ints scaled(Ints sums, const Scale *scale, Ending ending) {
    Floats x = floats_from_ints(sums), rest = scale->above;
    if (ending == END_TWO_SIDED) rest = floats_by_side(sums, scale->turn, scale->below, rest);
    return ints_truncate_sum(x, scale->coarse, floats_multiply_add(x, scale->fine, rest));
}
#else
typedef struct {
    Ints mantissas, exponents, zero;
} Scale;

ALWAYS_INLINE Scale scale_load(const Scaling *scaling, int vectors, int vector) {
    (void)vectors;
    return (Scale){((const Ints *)scaling->mantissas)[vector],
                   ((const Ints *)scaling->exponents)[vector],
                   ints_splat(scaling->codes.zero_point - scaling->codes.low)};
}

ALWAYS_INLINE Ints scaled(Ints sums, const Scale *scale, Ending ending) {
    Ints value = ints_scale(sums, scale->mantissas, scale->exponents, ending == END_ONE_SIDED);
    return ending == END_ONE_SIDED ? value : ints_add_wrapping(value, scale->zero);
}
#endif

/* Local copies, which no store of bytes can be thought to change. */
typedef struct {
    Octets lows, spans;
    size_t channels;
} Outlet;

ALWAYS_INLINE Outlet outlet_of(const Scaling *scaling) {
    return (Outlet){(Octets)ints_load_splat(&scaling->lows),
                    (Octets)ints_load_splat(&scaling->spans), scaling->channels};
}

/* `packed` holds 4 / vectors pixels, of which this stores `count`, from pixel `first` on.
 * Saturation has done half the clamp. */
ALWAYS_INLINE void store_pixels(const Product *product, const Outlet *outlet, Octets packed,
                                int vectors, size_t first, int count) {
    Octets codes = octets_min(packed, outlet->spans) + outlet->lows;
    if (vectors < 4) codes = octets_put_in_order(codes);
    const size_t width = (size_t)vectors * LANES;
    const uint32_t *targets = product->targets + first;
    if (__builtin_expect(outlet->channels == width, 1)) {
        UNROLLED for (size_t i = 0; i < (size_t)count; i++)
            memcpy(product->output + targets[i], (const uint8_t *)&codes + i * width, width);
        return;
    }
    UNROLLED for (size_t i = 0; i < (size_t)count; i++)
        octets_store_piece(product->output + targets[i], codes, i * width, width, outlet->channels);
}

/* Turns sums[row * vectors + vector] into the codes of the pixels from `first` on. */
ALWAYS_INLINE void end_in_bytes(const Product *product, Ints *sums, size_t first, int rows,
                                int vectors, Ending ending) {
    const int count = rows * vectors, together = 4 / vectors;
    UNROLLED for (int vector = 0; vector < vectors; vector++) {
        const Scale scale = scale_load(product->scaling, vectors, vector);
        UNROLLED for (int i = vector; i < count; i += vectors) sums[i] =
            scaled(sums[i], &scale, ending);
    }
    const Outlet outlet = outlet_of(product->scaling);
    UNROLLED for (int row = 0; row < rows; row += together) {
        Ints values[4];
        UNROLLED for (int i = 0; i < 4; i++) values[i] = sums[(row * vectors + i) % count];
        store_pixels(product, &outlet, octets_pack(values), vectors, first + (size_t)row,
                     rows - row < together ? rows - row : together);
    }
}

#endif
