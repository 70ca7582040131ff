#include "kernels/dot/finish.h"

#include "base/numbers.h"
#include "kernels/dot/byte_ending.h"

/* Two short loops beat one whose chain of instructions outgrows the CPU's queues. */
ALWAYS_INLINE void finish_bytes(const Product *given, int vectors, Ending ending) {
    const Product product = *given;
    Scale scales[4];
    UNROLLED for (int i = 0; i < vectors; i++) scales[i] = scale_load(product.scaling, vectors, i);
    Octets *packed = product.sums;
    const Ints *sums = product.sums, *end = sums + product.pixels * (size_t)vectors;
    for (; sums < end; sums += 4) {
        Ints values[4];
        UNROLLED for (int i = 0; i < 4; i++) values[i] =
            scaled(sums[i], &scales[i % vectors], ending);
        *packed++ = octets_pack(values);
    }
    const Outlet outlet = outlet_of(product.scaling);
    const int together = 4 / vectors;
    size_t first = 0;
    for (packed = product.sums; first + (size_t)together <= product.pixels;
         first += (size_t)together)
        store_pixels(&product, &outlet, *packed++, vectors, first, together);
    UNROLLED for (int rest = 1; rest < together; rest++) if (first + (size_t)rest == product.pixels)
        store_pixels(&product, &outlet, *packed, vectors, first, rest);
}

#define DEFINE_FINISH(vectors)                                                                     \
    static void finish_one_sided_##vectors(const Product *product) {                               \
        finish_bytes(product, vectors, END_ONE_SIDED);                                             \
    }                                                                                              \
    static void finish_two_sided_##vectors(const Product *product) {                               \
        finish_bytes(product, vectors, END_TWO_SIDED);                                             \
    }

DEFINE_FINISH(1)
DEFINE_FINISH(2)
DEFINE_FINISH(4)

ALWAYS_INLINE void store_scaled(const Product *product, const Scaling *scaling, size_t pixel,
                                size_t channel, Ints value) {
    const OutputCodes *codes = &scaling->codes;
    Ints clamped = ints_clamp(ints_add_wrapping(value, ints_splat(codes->zero_point)),
                              ints_splat(codes->low), ints_splat(codes->high));
    ints_store_codes(product->output + product->targets[pixel], channel, codes->type, clamped,
                     MIN(scaling->channels - channel, (size_t)LANES));
}

static void finish_general(const Product *given) {
    const Product product = *given;
    const Scaling scaling = *product.scaling;
    for (size_t channel = 0; channel < scaling.channels; channel += LANES) {
        Multipliers by =
            multipliers_from(ints_load(scaling.mantissas + channel),
                             ints_load(scaling.exponents + channel), scaling.codes.single_rounding);
        const Ints *sums = (const Ints *)product.sums + channel / LANES;
        for (size_t pixel = 0; pixel < product.pixels; pixel++)
            store_scaled(&product, &scaling, pixel, channel,
                         ints_multiply(sums[pixel * scaling.vectors], &by));
    }
}

typedef uint64_t Longs __attribute__((vector_size(VECTOR_BYTES)));

/* The even and the odd lanes of a vector, in 64 bits that wrap. */
typedef struct {
    Longs halves[2];
} Totals;

ALWAYS_INLINE Longs half_of(Ints vector, int half) {
    return half ? (Longs)vector >> 32 : (Longs)vector & UINT32_MAX;
}

ALWAYS_INLINE Longs signed_half_of(Ints vector, int half) {
    return half_of(vector ^ INT32_MIN, half) - (UINT64_C(1) << 31);
}

/* tare_multiply_wide in each lane. Few CPUs shift 64 bits with their sign, so 2^63 is added before
 * the shift, and its remains are taken off after. */
typedef struct {
    Longs factor[2], shift[2], start[2];
    Ints remains;
} WideScale;

ALWAYS_INLINE Ints join_halves(Longs even, Longs odd) {
    return (Ints)((even & UINT32_MAX) | odd << 32);
}

ALWAYS_INLINE WideScale wide_scale(const Scaling *scaling, const int64_t *bias, size_t channel) {
    Ints reduced = ((ints_load(scaling->mantissas + channel) >> 15) + 1) >> 1;
    const Longs one = (Longs){0} + 1, top = one << 63;
    WideScale scale;
    UNROLLED for (int half = 0; half < 2; half++) {
        Longs own = {0};
        UNROLLED for (int i = 0; i < LANES / 2; i++) own[i] =
            (uint64_t)bias[channel + (size_t)(2 * i + half)];
        scale.factor[half] = signed_half_of(ints_min(reduced, ints_splat(INT16_MAX)), half);
        scale.shift[half] = half_of(15 - ints_load(scaling->exponents + channel), half);
        scale.start[half] = own * scale.factor[half] + (one << (scale.shift[half] - 1)) + top;
    }
    scale.remains = join_halves(top >> scale.shift[0], top >> scale.shift[1]);
    return scale;
}

static void finish_wide(const Product *given, const int64_t *bias, const void *totals) {
    const Product product = *given;
    const Scaling scaling = *product.scaling;
    for (size_t channel = 0; channel < scaling.channels; channel += LANES) {
        const WideScale scale = wide_scale(&scaling, bias, channel);
        for (size_t pixel = 0; pixel < product.pixels; pixel++) {
            size_t at = pixel * scaling.vectors + channel / LANES;
            Longs results[2];
            UNROLLED for (int half = 0; half < 2; half++) {
                Longs sum = signed_half_of(((const Ints *)product.sums)[at], half);
                if (totals) sum += ((const Totals *)totals)[at].halves[half];
                results[half] = (sum * scale.factor[half] + scale.start[half]) >> scale.shift[half];
            }
            store_scaled(&product, &scaling, pixel, channel,
                         (Ints)((Words)join_halves(results[0], results[1]) - (Words)scale.remains));
        }
    }
}

static void add_to_totals(void *totals, const int32_t *sums, size_t count, int shift) {
    Totals *to = totals;
    for (size_t i = 0; i < count; i += LANES, to++)
        UNROLLED for (int half = 0; half < 2; half++) to->halves[half] +=
            signed_half_of(ints_load(sums + i), half) << shift;
}

const FinishKernels KERNEL_TABLE(finish_kernels) = {
#ifdef HAS_TRUNCATION
    .takes_scales = true,
    .shuffles_lanes = true,
#endif
#ifdef TRUNCATION_IS_A_MODE
    .begin = truncation_begin,
    .end = truncation_end,
#endif
    .bytes = {{NULL, finish_one_sided_1, finish_two_sided_1},
              {NULL, finish_one_sided_2, finish_two_sided_2},
              {NULL, finish_one_sided_4, finish_two_sided_4}},
    .general = finish_general,
    .wide = finish_wide,
    .add_to_totals = add_to_totals,
};
