/* Functions of two quantized codes. */
#include "base/numbers.h"
#include "ops/math/elementwise.h"
#include "ops/math/fixed_point.h"
#include "ops/math/integers.h"
#include "ops/math/rescale.h"

enum { KNOWN_RECIPROCALS = 256 };

typedef struct {
    CodeArithmetic arithmetic;
    TareMultiplier reciprocals[KNOWN_RECIPROCALS];
} Division;

/* The dividend, shifted as far up as it goes, times the divisor's reciprocal. A divisor of 0, for
 * which the runtimes have no result, gives the end of the range. */
static int32_t divide_codes(const Division *division, int32_t dividend, int32_t divisor) {
    const CodeOutput *output = &division->arithmetic.output;
    if (!divisor) return fixed_shift(dividend, 31);
    if (divisor < 0) dividend = -dividend, divisor = -divisor;
    TareMultiplier reciprocal = divisor < KNOWN_RECIPROCALS ? division->reciprocals[divisor]
                                                            : fixed_reciprocal((uint64_t)divisor);
    int room = __builtin_clrsb(dividend);
    int32_t quotient = fixed_multiply(fixed_shift(dividend, room), reciprocal.mantissa);
    TareMultiplier rest = output->multiplier;
    rest.exponent += reciprocal.exponent - room;
    int32_t scaled = fixed_multiply(quotient, rest.mantissa);
    if (rest.exponent > 0) return fixed_shift(scaled, rest.exponent);
    if (rest.exponent >= -31) return multiply_as(output, quotient, rest);
    if (output->single_rounding) return 0;
    /* A quotient well under one step makes the runtimes shift by 32 or more. This is what they then
     * give on x86, so that a comparison with the float model shows the damage. */
    return (scaled >> -rest.exponent % 32) + (scaled >= 0);
}

static void divide(const void *settings, const void *const *inputs, void *output, size_t count) {
    const Division *division = settings;
    const CodeArithmetic *arithmetic = &division->arithmetic;
    TareType type = arithmetic->output.type;
    for (size_t first = 0; first < count; first += INTEGER_BATCH) {
        int64_t a[INTEGER_BATCH], b[INTEGER_BATCH];
        size_t batch = MIN(count - first, INTEGER_BATCH);
        integers_widen(type, inputs[0], first, batch, a);
        integers_widen(type, inputs[1], first, batch, b);
        for (size_t i = 0; i < batch; i++)
            a[i] =
                place_code(&arithmetic->output,
                           divide_codes(division, (int32_t)a[i] - arithmetic->inputs[0].zero_point,
                                        (int32_t)b[i] - arithmetic->inputs[1].zero_point));
        integers_narrow(type, a, batch, output, first);
    }
}

static bool choose_division(const CodeArithmetic *arithmetic, Arena *arena, Map *map) {
    Division division = {*arithmetic};
    for (uint64_t divisor = 1; divisor < KNOWN_RECIPROCALS; divisor++)
        division.reciprocals[divisor] = fixed_reciprocal(divisor);
    return MAP_WITH(map, divide, division, arena);
}

bool choose_binary_codes(const Operator *op, const Preparation *preparation, Map *map) {
    CodeArithmetic arithmetic;
    TRY(binary_arithmetic_of(op, preparation, &arithmetic));
    const CodeKernels *kernels = WIDE_KERNELS(code_kernels, preparation->backend);
    MapKernel *kernel;
    switch (op->code) {
    case OP_ADD:
    case OP_SUB: kernel = kernels->add; break;
    case OP_MUL: kernel = kernels->multiply; break;
    case OP_SQUARED_DIFFERENCE: kernel = kernels->squared_difference; break;
    case OP_PRELU: kernel = kernels->prelu; break;
    case OP_MAXIMUM: kernel = kernels->maximum; break;
    case OP_MINIMUM: kernel = kernels->minimum; break;
    case OP_DIV: return choose_division(&arithmetic, preparation->arena, map);
    default: return require_type(op->inputs.items[0], TARE_FLOAT32);
    }
    return MAP_WITH(map, kernel, arithmetic, preparation->arena);
}
