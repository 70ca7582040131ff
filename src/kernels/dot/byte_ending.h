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

/* The codes of 4 / vectors pixels, side by side. Saturation does half the clamp. */
ALWAYS_INLINE Octets to_codes(const Outlet *outlet, const Ints values[4], int vectors) {
    Octets codes = octets_min(octets_pack(values), outlet->spans) + outlet->lows;
    return vectors == 4 ? codes : octets_put_in_order(codes);
}

/* Stores the first `count` of those pixels. */
ALWAYS_INLINE void store_pixels(const Outlet *outlet, Octets codes, int vectors, uint8_t *const *to,
                                int count) {
    const size_t width = (size_t)vectors * LANES;
    if (__builtin_expect(outlet->channels == width, 1)) {
        UNROLLED for (int i = 0; i < count; i++)
            memcpy(to[i], (const uint8_t *)&codes + (size_t)i * width, width);
        return;
    }
    UNROLLED for (int i = 0; i < count; i++)
        octets_store_piece(to[i], codes, (size_t)i * width, width, outlet->channels);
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
        const int here = rows - row < together ? rows - row : together;
        Ints values[4];
        uint8_t *to[4];
        UNROLLED for (int i = 0; i < 4; i++) values[i] = sums[(row * vectors + i) % count];
        UNROLLED for (int i = 0; i < here; i++) to[i] =
            product->output + product->targets[first + (size_t)(row + i)];
        store_pixels(&outlet, to_codes(&outlet, values, vectors), vectors, to, here);
    }
}

#endif
