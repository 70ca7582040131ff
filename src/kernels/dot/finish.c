#include "kernels/dot/finish.h"

#include "base/numbers.h"
#include "kernels/vector/dot.h"

typedef int64_t Totals __attribute__((vector_size(2 * VECTOR_BYTES), aligned(VECTOR_BYTES)));
typedef uint64_t WrappingTotals __attribute__((vector_size(2 * VECTOR_BYTES)));

#ifdef HAS_TRUNCATION
enum { TAKES_SCALES = true };

ALWAYS_INLINE void pack_scaled(const Results *results, size_t vectors, bool one_sided) {
    Floats scales[SCALE_FIELDS][4];
    UNROLLED for (size_t i = 0; i < SCALE_FIELDS * vectors; i++) scales[i / vectors][i % vectors] =
        (Floats)ints_load(results->scales + i * LANES);
    Octets *to = results->sums;
    const Ints *sums = results->sums, *end = sums + results->pixels * vectors;
    for (; sums < end; sums += 4) {
        Ints scaled[4];
        UNROLLED for (size_t i = 0; i < 4; i++) {
            size_t own = i % vectors;
            Floats x = __builtin_convertvector(sums[i], Floats), rest = scales[SCALE_ABOVE][own];
            if (!one_sided)
                rest = floats_by_side(sums[i], (Ints)scales[SCALE_TURN][own],
                                      scales[SCALE_BELOW][own], rest);
            rest = floats_multiply_add(x, scales[SCALE_FINE][own], rest);
            scaled[i] = ints_truncate_sum(x, scales[SCALE_COARSE][own], rest);
        }
        *to++ = octets_pack(scaled);
    }
}
#else
enum { TAKES_SCALES = false };

ALWAYS_INLINE void pack_scaled(const Results *results, size_t vectors, bool one_sided) {
    Ints mantissas[4], exponents[4];
    memcpy(mantissas, results->mantissas, vectors * VECTOR_BYTES);
    memcpy(exponents, results->exponents, vectors * VECTOR_BYTES);
    int32_t offset = one_sided ? 0 : results->codes->zero_point - results->codes->low;
    Octets *to = results->sums;
    const Ints *sums = results->sums, *end = sums + results->pixels * vectors;
    for (; sums < end; sums += 4) {
        Ints scaled[4];
        UNROLLED for (size_t i = 0; i < 4; i++) scaled[i] =
            ints_scale(sums[i], mantissas[i % vectors], exponents[i % vectors], one_sided) + offset;
        *to++ = octets_pack(scaled);
    }
}
#endif

/* The bytes count from `low`, so saturation has done half the clamp. */
ALWAYS_INLINE Octets to_codes(Octets packed, Octets span, Octets low) {
    return octets_put_in_order(octets_min(packed, span) + low);
}

/* The pixels from `first` on, which are `width` apart in memory, whence any piece can be loaded. */
__attribute__((noinline)) static void scatter_pieces(const Results *given, size_t first,
                                                     const uint8_t *pieces, size_t width) {
    const Results results = *given;
    for (size_t pixel = first; pixel < results.pixels; pixel++, pieces += width)
        octets_store_part(results.output + results.targets[pixel], octets_load(pieces),
                          results.channels);
}

ALWAYS_INLINE void scatter(const Results *given, size_t vectors) {
    const Results results = *given;
    const Octets low = (Octets){0} + (uint8_t)results.codes->low;
    const Octets span = (uint8_t)results.codes->high - low;
    const size_t width = vectors * LANES, together = 4 / vectors;
    Octets *packed = results.sums;
    size_t pixel = 0;
    for (; results.channels == width && pixel + together <= results.pixels; pixel += together) {
        Octets codes = to_codes(*packed++, span, low);
        UNROLLED for (size_t i = 0; i < together; i++) memcpy(
            results.output + results.targets[pixel + i], (uint8_t *)&codes + i * width, width);
    }
    if (pixel == results.pixels) return;
    Octets *rest = packed;
    for (size_t next = pixel; next < results.pixels; next += together, packed++)
        *packed = to_codes(*packed, span, low);
    scatter_pieces(given, pixel, (const uint8_t *)rest, width);
}

/* Two short loops beat one whose chain of instructions outgrows the CPU's queues. */
ALWAYS_INLINE void finish_bytes(const Results *results, size_t vectors, bool one_sided) {
    pack_scaled(results, vectors, one_sided);
    scatter(results, vectors);
}

#define DEFINE_FINISH(vectors)                                                                     \
    static void finish_one_sided_##vectors(const Results *results) {                               \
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
    .takes_scales = TAKES_SCALES,
    .one_sided = {finish_one_sided_1, finish_one_sided_2, finish_one_sided_4},
    .two_sided = {finish_two_sided_1, finish_two_sided_2, finish_two_sided_4},
#ifdef TRUNCATION_IS_A_MODE
    .begin = truncation_begin,
    .end = truncation_end,
#endif
    .general = finish_general,
    .wide = finish_wide,
    .add_to_totals = add_to_totals,
};
