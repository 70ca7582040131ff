/* The runtimes' result and a form's both rise with the value. So they agree everywhere if they
 * agree at the ends, and on both sides of each place where the runtimes' code changes. */
#include "ops/math/product_form.h"

#include <math.h>

#include "base/numbers.h"
#include "ops/math/rescale.h"

enum { MOST_PROBES = 2 * 256, PADDED_PROBES = MOST_PROBES + KERNEL_OVERREAD, ATTEMPTS = 35 };

typedef struct {
    const CodeOutput *output;
    TareMultiplier multiplier;
    int32_t values[PADDED_PROBES], codes[MOST_PROBES];
    size_t count;
} Probes;

static int32_t exact_code(const Probes *probes, int32_t value) {
    return place_code(probes->output, multiply_as(probes->output, value, probes->multiplier));
}

static void add_probe(Probes *probes, int32_t value) {
    probes->values[probes->count] = value;
    probes->codes[probes->count++] = exact_code(probes, value);
}

static void find_probes(Probes *probes, double ratio, int32_t most) {
    add_probe(probes, -most);
    for (int32_t last = exact_code(probes, most), code = probes->codes[0]; code < last;) {
        double guess = (code + 0.5 - probes->output->zero_point) / ratio - 3;
        int32_t value = (int32_t)CLAMP(guess, -most, most);
        while (exact_code(probes, value + 1) <= code)
            value++;
        add_probe(probes, value);
        add_probe(probes, value + 1);
        code = probes->codes[probes->count - 1];
    }
    add_probe(probes, most);
}

static bool fits(const Probes *probes, const CodeKernels *kernels, ProductForm form) {
    int32_t scaled[MOST_PROBES];
    kernels->scale_products(&form, (const void *[]){probes->values}, scaled, probes->count);
    for (size_t i = 0; i < probes->count; i++)
        if (place_code(probes->output, scaled[i]) != probes->codes[i]) return false;
    return true;
}

/* 0, 1, -1, 2, -2 and so on. */
static float outward(int index) {
    return (float)(index % 2 ? (index + 1) >> 1 : -(index >> 1));
}

ProductForm product_form_of(const CodeKernels *kernels, const CodeOutput *output,
                            TareMultiplier multiplier, int32_t most) {
    double ratio = ldexp(multiplier.mantissa, multiplier.exponent - 31);
    if (ratio <= 0 || ratio * most >= 0x1p29) return (ProductForm){0}; /* the runtimes may wrap */
    Probes probes = {output, multiplier};
    find_probes(&probes, ratio, most);
    /* The first of two roundings moves each tie toward zero by half of its own unit. */
    bool rounds_twice = multiplier.exponent < 0 && !output->single_rounding;
    float offset = 0.5F + (rounds_twice ? ldexpf(0.5F, multiplier.exponent) : 0);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        ProductForm form = {(float)ratio + ldexpf(outward(attempt % 5), multiplier.exponent - 24),
                            offset + 0x1p-18F * outward(attempt / 5)};
        if (fits(&probes, kernels, form)) return form;
    }
    return (ProductForm){0};
}
