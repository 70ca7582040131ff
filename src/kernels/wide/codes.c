#include "kernels/wide/codes.h"

#include "kernels/vector/code_loops.h"

/* Uses `below` in the lanes where a comparison held. */
ALWAYS_INLINE Ints multiply_by_side(Ints value, Ints is_below, const Multipliers *below,
                                    const Multipliers *above) {
    Multipliers own = {ints_select(is_below, below->mantissa, above->mantissa),
                       ints_select(is_below, below->left, above->left),
                       ints_select(is_below, below->right, above->right),
                       ints_select(is_below, below->nudge, above->nudge), above->single_rounding};
    return ints_multiply(value, &own);
}

/* The common case, a whole vector of int8 at a time. */
#define INT8S(slot) ints_load_codes(from[slot], index, TARE_CODES_INT8)
#define STORE_INT8S(value)                                                                         \
    Octets low = octets_splat(arithmetic.output.low + 128);                                        \
    Octets high = octets_splat(arithmetic.output.high + 128);                                      \
    STORE_OCTETS(output, count,                                                                    \
                 octets_min(high, octets_max(low, NARROW_TO_INT8(value) ^ 0x80)) ^ 0x80)

MAP_KERNEL(add_linearly) {
    CODE_OPERANDS(2);
    STORE_INT8S(add_codes_linearly(INT8S(0), INT8S(1), arithmetic.linear))
}

MAP_KERNEL(add) {
    if (((const CodeArithmetic *)settings)->linear.shift) {
        add_linearly(settings, inputs, output, count);
        return;
    }
    CODE_OPERANDS(2);
    Addition addition = addition_of(&arithmetic);
    STORE_CODES(ints_clamp(add_codes(CODES(0), CODES(1), &addition), finish.low, finish.high))
}

ALWAYS_INLINE Ints scale_by_form(Ints value, ProductForm form) {
    Floats real = floats_from_ints(value),
           offset = floats_with_sign(floats_splat(form.offset), real);
    return ints_from_floats(floats_multiply_add(real, floats_splat(form.factor), offset));
}

MAP_KERNEL(scale_products) {
    const int32_t *from = inputs[0];
    STORE_INTS(output, TARE_INT32, count,
               scale_by_form(ints_load(from + at), *(const ProductForm *)settings))
}

#define CENTRED_INT8S(slot) (INT8S(slot) - arithmetic.inputs[slot].zero_point)

MAP_KERNEL(multiply_by_form) {
    CODE_OPERANDS(2);
    STORE_INT8S(scale_by_form(CENTRED_INT8S(0) * CENTRED_INT8S(1), arithmetic.product) +
                finish.zero_point)
}

MAP_KERNEL(multiply) {
    if (((const CodeArithmetic *)settings)->product.factor != 0) {
        multiply_by_form(settings, inputs, output, count);
        return;
    }
    CODE_OPERANDS(2);
    STORE_CODES(finished(ints_multiply_wrapping(CENTRED(0), CENTRED(1)), &finish))
}

ALWAYS_INLINE Ints square(Ints value) {
    return ints_multiply_wrapping(value, value);
}

MAP_KERNEL(squared_difference) {
    CODE_OPERANDS(2);
    Alignment left = alignment_of(&arithmetic, 0), right = alignment_of(&arithmetic, 1);
    STORE_CODES(
        finished(square(align_codes(CODES(0), &left) - align_codes(CODES(1), &right)), &finish))
}

ALWAYS_INLINE Ints leak(Ints value, Ints slope, const Multipliers *below, const Finish *finish) {
    Ints is_below = value < 0;
    value = ints_select(is_below, ints_multiply_wrapping(value, slope), value);
    return place(multiply_by_side(value, is_below, below, &finish->multiplier), finish);
}

ALWAYS_INLINE Ints leak_by_forms(Ints value, Ints slope, ProductForm below, ProductForm above) {
    Ints zero = {0};
    return scale_by_form(ints_max(value, zero), above) +
           scale_by_form(ints_min(value, zero) * slope, below);
}

MAP_KERNEL(prelu_by_forms) {
    CODE_OPERANDS(2);
    STORE_INT8S(
        leak_by_forms(CENTRED_INT8S(0), CENTRED_INT8S(1), arithmetic.product, arithmetic.above) +
        finish.zero_point)
}

MAP_KERNEL(prelu) {
    const CodeArithmetic *forms = settings;
    if (forms->product.factor != 0 && forms->above.factor != 0) {
        prelu_by_forms(settings, inputs, output, count);
        return;
    }
    CODE_OPERANDS(2);
    Multipliers below = multipliers_splat(arithmetic.below, arithmetic.output.single_rounding);
    STORE_CODES(leak(CENTRED(0), CENTRED(1), &below, &finish))
}

MAP_KERNEL(rescale) {
    CODE_OPERANDS(1);
    STORE_CODES(finished(CENTRED(0), &finish))
}

MAP_KERNEL(rescale_two_sided) {
    CODE_OPERANDS(1);
    Multipliers below = multipliers_splat(arithmetic.below, arithmetic.output.single_rounding);
    STORE_CODES(__extension__({
        Ints value = CENTRED(0), is_below = value < 0;
        value = ints_negate_where(is_below & -arithmetic.negates_before, value);
        value = multiply_by_side(value, is_below, &below, &finish.multiplier);
        place(ints_negate_where(is_below & -arithmetic.negates_after, value), &finish);
    }))
}

#define CHOICE_KERNEL(name, choose)                                                                \
    MAP_KERNEL(name) {                                                                             \
        TareType type = ((const CodeArithmetic *)settings)->output.type;                           \
        const uint8_t *a = inputs[0], *b = inputs[1];                                              \
        size_t size = count * code_size(type);                                                     \
        STORE_OCTETS(output, size, choose(octets_load(a + at), octets_load(b + at), type))         \
    }
CHOICE_KERNEL(maximum, codes_max)
CHOICE_KERNEL(minimum, codes_min)

MAP_KERNEL(look_up) {
    const ByteTable table = byte_table_load(settings);
    const uint8_t *from = inputs[0];
    STORE_OCTETS(output, count, octets_look_up(&table, octets_load(from + at)))
}

MAP_KERNEL(clamp_bytes) {
    const ByteClamp *clamp = settings;
    Octets before = octets_splat(clamp->flip_before), after = octets_splat(clamp->flip_after);
    Octets low = octets_splat(clamp->low), high = octets_splat(clamp->high);
    const uint8_t *from = inputs[0];
    STORE_OCTETS(output, count,
                 octets_min(high, octets_max(low, octets_load(from + at) ^ before)) ^ after)
}

MAP_KERNEL(interpolate) {
    const int16_t *from = inputs[0];
    STORE_INTS(output, TARE_INT16, count, ints_interpolate(settings, ints_load_int16(from + at)))
}

/* 65536 / (1 + e^(-i / 24)) as the runtimes have it: raised a little where the curve bends most. */
static const uint16_t sigmoid_curve[256] = {
    32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794,
    41432, 42064, 42688, 43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443,
    48964, 49475, 49975, 50464, 50942, 51409, 51865, 52311, 52745, 53169, 53581, 53983, 54374,
    54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433, 57724, 58007, 58280, 58544,
    58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110, 61279,
    61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990,
    63090, 63186, 63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030,
    64090, 64148, 64204, 64257, 64308, 64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652,
    64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900, 64926, 64950, 64974, 64997, 65019,
    65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208, 65221, 65234,
    65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360,
    65367, 65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433,
    65438, 65442, 65445, 65449, 65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476,
    65479, 65481, 65483, 65485, 65488, 65489, 65491, 65493, 65495, 65497, 65498, 65500, 65501,
    65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513, 65514, 65515, 65516,
    65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
    65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529,
    65529, 65530, 65530, 65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532,
    65532, 65532, 65532, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65534, 65534,
    65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535};

/* The curve at |x| / 2^bits, with that many more bits; `beyond` past its end. */
ALWAYS_INLINE Ints sigmoid_at(Ints x, int bits, int32_t beyond) {
    Words size = (Words)ints_negate_where(x < 0, x);
    Ints index = (Ints)(size >> bits);
    Words pairs = gather_pairs(sigmoid_curve, ints_min(index, ints_splat(254)));
    Words base = pairs & 0xFFFF, rise = (pairs >> 16) - base;
    Words value = (base << bits) + (size & ((1U << bits) - 1)) * rise;
    return ints_select(index > 254, ints_splat(beyond), (Ints)value);
}

ALWAYS_INLINE Ints sigmoid_input(Ints codes, SigmoidInput by) {
    Words product = (Words)codes * (uint32_t)by.multiplier;
    return (Ints)(product + (1U << by.shift >> 1)) >> by.shift;
}

ALWAYS_INLINE Ints logistic_of(Ints x) {
    Ints upper = sigmoid_at(x, 9, 0x7FFF << 10);
    return (ints_select(x < 0, (1 << 25) - 1 - upper, upper) + (1 << 9)) >> 10;
}

ALWAYS_INLINE Ints tanh_of(Ints x) {
    Ints size = sigmoid_at(x, 8, 0xFFFF << 8) - (1 << 23);
    return ((size ^ (x < 0)) + (1 << 7)) >> 8;
}

#define SIGMOID_KERNEL(name, function)                                                             \
    MAP_KERNEL(name) {                                                                             \
        const SigmoidInput by = *(const SigmoidInput *)settings;                                   \
        const int16_t *from = inputs[0];                                                           \
        STORE_INTS(output, TARE_INT16, count,                                                      \
                   function(sigmoid_input(ints_load_int16(from + at), by)))                        \
    }
SIGMOID_KERNEL(logistic_16, logistic_of)
SIGMOID_KERNEL(tanh_16, tanh_of)

ALWAYS_INLINE Ints verdict(Ints less, Ints equal, Ints greater, unsigned outcomes) {
    Ints outcome = (less & OUTCOME_LESS) | (equal & OUTCOME_EQUAL) | (greater & OUTCOME_GREATER) |
                   (~(less | equal | greater) & OUTCOME_NAN);
    return ((outcome & (int32_t)outcomes) != 0) & 1;
}

ALWAYS_INLINE Ints comparable(Ints value, int32_t headroom, const Multipliers *by) {
    return headroom ? ints_multiply(value * (1 << headroom), by) : value;
}

MAP_KERNEL(compare) {
    CODE_OPERANDS(2);
    unsigned outcomes = ((const Comparison *)settings)->outcomes;
    bool single = arithmetic.output.single_rounding;
    Multipliers left = multipliers_splat(arithmetic.inputs[0].multiplier, single);
    Multipliers right = multipliers_splat(arithmetic.inputs[1].multiplier, single);
    STORE_INTS(output, TARE_BOOL, count, __extension__({
                   Ints a = comparable(CENTRED(0), arithmetic.headroom, &left);
                   Ints b = comparable(CENTRED(1), arithmetic.headroom, &right);
                   verdict(a < b, a == b, b < a, outcomes);
               }))
}

MAP_KERNEL(compare_reals) {
    unsigned outcomes = ((const Comparison *)settings)->outcomes;
    const float *left = inputs[0], *right = inputs[1];
    STORE_INTS(output, TARE_BOOL, count, __extension__({
                   Floats a = floats_load(left + at), b = floats_load(right + at);
                   verdict(a < b, a == b, b < a, outcomes);
               }))
}

const CodeKernels KERNEL_TABLE(code_kernels) = {
    .add = add,
    .multiply = multiply,
    .scale_products = scale_products,
    .squared_difference = squared_difference,
    .prelu = prelu,
    .maximum = maximum,
    .minimum = minimum,
    .rescale = rescale,
    .rescale_two_sided = rescale_two_sided,
    .look_up = look_up,
    .clamp_bytes = clamp_bytes,
    .interpolate = interpolate,

    .logistic_16 = logistic_16,
    .tanh_16 = tanh_16,
    .compare = compare,
    .compare_reals = compare_reals,
};
