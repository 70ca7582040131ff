#include "kernels/dot/finish.h"

#include "base/numbers.h"
#include "kernels/dot/byte_ending.h"

typedef int64_t Totals __attribute__((vector_size(2 * VECTOR_BYTES), aligned(VECTOR_BYTES)));
typedef uint64_t WrappingTotals __attribute__((vector_size(2 * VECTOR_BYTES)));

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

/* tare_multiply_wide in each lane. */
static void finish_wide(const Product *given) {
    const Product product = *given;
    const Scaling scaling = *product.scaling;
    for (size_t channel = 0; channel < scaling.channels; channel += LANES) {
        Ints reduced = ((ints_load(scaling.mantissas + channel) >> 15) + 1) >> 1;
        WrappingTotals factor =
            __builtin_convertvector(ints_min(reduced, ints_splat(INT16_MAX)), WrappingTotals);
        Totals shift = __builtin_convertvector(15 - ints_load(scaling.exponents + channel), Totals);
        WrappingTotals half = (WrappingTotals)(((Totals){0} + 1) << (shift - 1));
        const Totals *totals = (const Totals *)product.sums + channel / LANES;
        for (size_t pixel = 0; pixel < product.pixels; pixel++) {
            WrappingTotals value = (WrappingTotals)totals[pixel * scaling.vectors] * factor;
            store_scaled(&product, &scaling, pixel, channel,
                         __builtin_convertvector((Totals)(value + half) >> shift, Ints));
        }
    }
}

static void add_to_totals(int64_t *totals, const int32_t *sums, size_t count, int shift) {
    for (size_t i = 0; i < count; i += LANES) {
        Totals *to = (Totals *)(totals + i);
        WrappingTotals more = __builtin_convertvector(ints_load(sums + i), WrappingTotals);
        *to = (Totals)((WrappingTotals)*to + (more << shift));
    }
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
