#include "ops/math/integers.h"

#include <math.h>

#include "base/numbers.h"
#include "ops/activation.h"
#include "ops/math/elementwise.h"

#define FOR_EACH_INTEGER_TYPE(X)                                                                   \
    X(TARE_INT8, int8_t)                                                                           \
    X(TARE_UINT8, uint8_t)                                                                         \
    X(TARE_INT16, int16_t)                                                                         \
    X(TARE_UINT16, uint16_t) X(TARE_INT32, int32_t) X(TARE_UINT32, uint32_t) X(TARE_INT64, int64_t)

void integers_widen(TareType type, const void *values, size_t first, size_t count, int64_t *wide) {
#define WIDEN(name, Type)                                                                          \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            wide[i] = (int64_t)((const Type *)values)[first + i];                                  \
        break;
    switch (type) {
        FOR_EACH_INTEGER_TYPE(WIDEN)
    default:
        for (size_t i = 0; i < count; i++)
            wide[i] = ((const uint8_t *)values)[first + i] != 0;
    }
}

void integers_narrow(TareType type, const int64_t *wide, size_t count, void *values, size_t first) {
#define NARROW(name, Type)                                                                         \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            ((Type *)values)[first + i] = (Type)wide[i];                                           \
        break;
    switch (type) {
        FOR_EACH_INTEGER_TYPE(NARROW)
    default:
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)values)[first + i] = wide[i] != 0;
    }
}

/* Leaves its results in `a`. A function of one input ignores `b`. */
typedef void BatchFunction(int64_t *a, const int64_t *b, size_t count);

static int64_t negated(int64_t a) {
    return wrapping_product(a, -1);
}

static int64_t quotient(int64_t a, int64_t b) {
    return b == -1 ? negated(a) : a / b;
}

static int64_t floor_remainder(int64_t a, int64_t b) {
    int64_t rest = b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t floor_quotient(int64_t a, int64_t b) {
    return quotient(a, b) - (b != -1 && a % b && (a < 0) != (b < 0));
}

static int64_t power(int64_t base, int64_t exponent) {
    int64_t result = 1;
    for (; exponent; exponent /= 2, base = wrapping_product(base, base))
        if (exponent % 2) result = wrapping_product(result, base);
    return result;
}

#define FOR_EACH_FUNCTION(X)                                                                       \
    X(ADD, wrapping_sum(a, b))                                                                     \
    X(SUB, wrapping_sum(a, negated(b)))                                                            \
    X(MUL, wrapping_product(a, b))                                                                 \
    X(DIV, quotient(a, b))                                                                         \
    X(FLOOR_DIV, floor_quotient(a, b))                                                             \
    X(FLOOR_MOD, floor_remainder(a, b))                                                            \
    X(POW, power(a, b))                                                                            \
    X(MAXIMUM, MAX(a, b))                                                                          \
    X(MINIMUM, MIN(a, b))                                                                          \
    X(SQUARED_DIFFERENCE, power(wrapping_sum(a, negated(b)), 2))                                   \
    X(ABS, a < 0 ? negated(a) : a)                                                                 \
    X(NEG, negated(a))                                                                             \
    X(SIGN, (a > 0) - (a < 0))                                                                     \
    X(SQUARE, wrapping_product(a, a))

#define DEFINE_FUNCTION(name, value)                                                               \
    static void batch_##name(int64_t *left, const int64_t *right, size_t count) {                  \
        for (size_t i = 0; i < count; i++) {                                                       \
            __attribute__((unused)) int64_t a = left[i], b = right[i];                             \
            left[i] = (value);                                                                     \
        }                                                                                          \
    }
FOR_EACH_FUNCTION(DEFINE_FUNCTION)

typedef struct {
    BatchFunction *function;
    TareType type;
    size_t last_input;
    bool clamps, takes_exponent;
    int64_t low, high;
} PlainArithmetic;

static void apply(const void *settings, const void *const *inputs, void *output, size_t count) {
    const PlainArithmetic *plain = settings;
    for (size_t first = 0; first < count; first += INTEGER_BATCH) {
        int64_t a[INTEGER_BATCH], b[INTEGER_BATCH];
        size_t batch = MIN(count - first, INTEGER_BATCH);
        integers_widen(plain->type, inputs[0], first, batch, a);
        integers_widen(plain->type, inputs[plain->last_input], first, batch, b);
        plain->function(a, b, batch);
        for (size_t i = 0; i < batch && plain->clamps; i++)
            a[i] = CLAMP(a[i], plain->low, plain->high);
        integers_narrow(plain->type, a, batch, output, first);
    }
}

static bool check_right(const void *settings, const void *const *inputs, size_t count) {
    const PlainArithmetic *plain = settings;
    for (size_t first = 0; first < count; first += INTEGER_BATCH) {
        int64_t b[INTEGER_BATCH];
        size_t batch = MIN(count - first, INTEGER_BATCH);
        integers_widen(plain->type, inputs[1], first, batch, b);
        for (size_t i = 0; i < batch; i++) {
            if (plain->takes_exponent)
                REQUIRE(b[i] >= 0, "it raises an integer to the negative power %lld",
                        (long long)b[i]);
            else
                REQUIRE(b[i], "it divides an integer by 0");
        }
    }
    return true;
}

bool choose_plain_arithmetic(const Operator *op, const Preparation *preparation, Map *map) {
#define LIST_FUNCTION(name, value) [OP_##name] = batch_##name,
    static BatchFunction *const functions[OPCODE_COUNT] = {FOR_EACH_FUNCTION(LIST_FUNCTION)};
    const Tensor *first = op->inputs.items[0], *last = op->inputs.items[op->inputs.count - 1];
    if (type_is_code(first->type) && !functions[op->code]) TRY(require_quantized(first));
    TRY(require_type_in(first, TYPE_BIT(TARE_FLOAT32) | (functions[op->code] ? INTEGER_TYPES : 0)));
    TRY(require_type(last, first->type) && require_type(op->outputs.items[0], first->type));
    RealBounds bounds;
    TRY(activation_real_bounds(op->options.activation, &bounds));
    PlainArithmetic plain = {.function = functions[op->code],
                             .type = first->type,
                             .last_input = op->inputs.count - 1,
                             .clamps = op->options.activation != ACTIVATION_NONE,
                             .takes_exponent = op->code == OP_POW,
                             .low = isinf(bounds.low) ? INT64_MIN : (int64_t)bounds.low,
                             .high = isinf(bounds.high) ? INT64_MAX : (int64_t)bounds.high};
    bool divides = op->code == OP_DIV || op->code == OP_FLOOR_DIV || op->code == OP_FLOOR_MOD;
    if (divides || plain.takes_exponent) map->check = check_right;
    return MAP_WITH(map, apply, plain, preparation->arena);
}
