#include "ops/math/levels.h"

#include <math.h>

#include "base/numbers.h"

bool fake_quant_levels(const Options *options, Levels *levels) {
    REQUIRE(options->bits >= 2 && options->bits <= 16, "it has %d bits, but may have 2 to 16",
            options->bits);
    float first = options->narrow_range, last = (float)((1 << options->bits) - 1);
    float step = (options->max - options->min) / (last - first);
    REQUIRE(isnormal(step) && step > 0, "its range from %g to %g is empty or not finite",
            options->min, options->max);
    float zero = roundf(CLAMP(first - options->min / step, first, last));
    *levels = (Levels){(first - zero) * step, (last - zero) * step, step};
    return true;
}
