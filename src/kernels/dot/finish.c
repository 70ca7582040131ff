#include "kernels/dot/finish.h"

#include "base/numbers.h"
#include "kernels/vector/dot.h"

typedef int64_t Totals __attribute__((vector_size(2 * VECTOR_BYTES), aligned(VECTOR_BYTES)));
typedef uint64_t WrappingTotals __attribute__((vector_size(2 * VECTOR_BYTES)));

/* Four vectors of sums make one of bytes. Counting from `low` lets saturation do half the clamp. */
ALWAYS_INLINE Octets requantize(const Ints *sums, const Scaling *scalings, size_t vectors,
                                const OutputCodes *codes, bool rectified) {
    Ints scaled[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        scaled[i] = ints_scale(sums[i], &scalings[i % vectors], rectified);
    Octets above_low =
        octets_narrow_scaled(scaled, (int16_t)(rectified ? 0 : codes->zero_point - codes->low));
    Octets span = (Octets){0} + (uint8_t)(codes->high - codes->low);
    return octets_min(above_low, span) + (uint8_t)codes->low;
}

ALWAYS_INLINE void finish_bytes(const Results *given, size_t vectors, bool rectified) {
    const Results results = *given;
    const OutputCodes codes = *results.codes;
    Scaling scalings[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++)
        scalings[i] = scaling_from(ints_load(results.mantissas + i * LANES),
                                   ints_load(results.exponents + i * LANES));
    const size_t width = vectors * LANES, together = 4 / vectors;
    const Ints *sums = results.sums;
    size_t pixel = 0;
    if (results.channels == width) {
        for (; pixel + together <= results.pixels; pixel += together, sums += 4) {
            Octets bytes = requantize(sums, scalings, vectors, &codes, rectified);
#pragma GCC unroll 4
            for (size_t i = 0; i < together; i++)
                memcpy(results.output + results.targets[pixel + i], (uint8_t *)&bytes + i * width,
                       width);
        }
    }
    /* The rest go through memory, whence any piece can be loaded. */
    uint8_t *pieces = results.sums;
    for (size_t done = 0; pixel + done < results.pixels; done += together, sums += 4)
        octets_store(pieces + done * width, requantize(sums, scalings, vectors, &codes, rectified));
    for (; pixel < results.pixels; pixel++, pieces += width)
        octets_store_part(results.output + results.targets[pixel], octets_load(pieces),
                          results.channels);
}

#define DEFINE_FINISH(vectors)                                                                     \
    static void finish_rectified_##vectors(const Results *results) {                               \
        finish_bytes(results, vectors, true);                                                      \
    }                                                                                              \
    static void finish_two_sided_##vectors(const Results *results) {                               \
        finish_bytes(results, vectors, false);                                                     \
    }

DEFINE_FINISH(1)
DEFINE_FINISH(2)
DEFINE_FINISH(4)

ALWAYS_INLINE void store_scaled(const Results *results, size_t pixel, size_t channel, Ints scaled) {
    const OutputCodes *codes = results->codes;
    Ints clamped = ints_clamp(ints_add_wrapping(scaled, ints_splat(codes->zero_point)),
                              ints_splat(codes->low), ints_splat(codes->high));
    ints_store_codes(results->output + results->targets[pixel], channel, codes->type, clamped,
                     MIN(results->channels - channel, (size_t)LANES));
}

static void finish_general(const Results *results) {
    for (size_t channel = 0; channel < results->channels; channel += LANES) {
        Multipliers by = multipliers_from(ints_load(results->mantissas + channel),
                                          ints_load(results->exponents + channel),
                                          results->codes->single_rounding);
        const Ints *sums = (const Ints *)results->sums + channel / LANES;
        for (size_t pixel = 0; pixel < results->pixels; pixel++)
            store_scaled(results, pixel, channel,
                         ints_multiply(sums[pixel * results->vectors], &by));
    }
}

/* tare_multiply_wide in each lane. */
static void finish_wide(const Results *results) {
    for (size_t channel = 0; channel < results->channels; channel += LANES) {
        Ints reduced = ((ints_load(results->mantissas + channel) >> 15) + 1) >> 1;
        WrappingTotals factor =
            __builtin_convertvector(ints_min(reduced, ints_splat(INT16_MAX)), WrappingTotals);
        Totals shift =
            __builtin_convertvector(15 - ints_load(results->exponents + channel), Totals);
        WrappingTotals half = (WrappingTotals)(((Totals){0} + 1) << (shift - 1));
        const Totals *totals = (const Totals *)results->sums + channel / LANES;
        for (size_t pixel = 0; pixel < results->pixels; pixel++) {
            WrappingTotals product = (WrappingTotals)totals[pixel * results->vectors] * factor;
            store_scaled(results, pixel, channel,
                         __builtin_convertvector((Totals)(product + half) >> shift, Ints));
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
    .rectified = {finish_rectified_1, finish_rectified_2, finish_rectified_4},
    .two_sided = {finish_two_sided_1, finish_two_sided_2, finish_two_sided_4},
    .general = finish_general,
    .wide = finish_wide,
    .add_to_totals = add_to_totals,
};
