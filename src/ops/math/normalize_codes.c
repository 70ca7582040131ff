#include "ops/math/normalize_codes.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/wide/normalize_codes.h"
#include "ops/math/curves.h"
#include "ops/math/fixed_point.h"
#include "ops/math/integers.h"
#include "ops/math/rescale.h"

/* Distances below a row's highest value are Q5, and sums of their exponentials Q12. */
enum { DISTANCE_BITS = 5, SUM_FRACTION_BITS = 19, MICRO_SUM_LIMIT = 512 };

typedef struct Rows Rows;
typedef void RowFunction(const Rows *rows, const void *input, void *output, const Call *call);

struct Rows {
    RowFunction *function;
    const RowCodeKernels *kernels;
    MapKernel *rescale;
    size_t count, depth, parts, input_size, output_size; /* the sizes of a row in bytes */
    CodeInput input;
    CodeOutput output;
    CodeOutput distance;                             /* its multiplier scales a distance in codes */
    TareMultiplier undo;                             /* the inverse of that */
    int32_t radius;                                  /* a greater distance counts for nothing */
    int32_t weights[TABLE_SIZE], scaled[TABLE_SIZE]; /* by distance: e^-x in Q0, and -x in Q5 */
    int16_t exp_curve[CURVE_POINTS], reciprocal_curve[CURVE_POINTS];
};

static void rescale_row(const Rows *rows, CodeInput from, const void *values, TareMultiplier by,
                        bool single_rounding, void *output) {
    CodeArithmetic arithmetic = {{from}, rows->output};
    arithmetic.output.multiplier = by.exponent < -31 ? (TareMultiplier){0, 0} : by;
    arithmetic.output.single_rounding = single_rounding;
    rows->rescale(&arithmetic, &values, output, rows->depth);
}

static uint64_t weigh_bytes(const Rows *rows, const void *input, int32_t *highest,
                            int32_t *weights) {
    *highest = rows->kernels->highest(input, rows->input.type, rows->depth);
    return rows->kernels->weigh_bytes(input, *highest, rows->weights, rows->depth, weights);
}

static void softmax_bytes(const Rows *rows, const void *input, void *output, const Call *call) {
    int32_t highest, output_bits = (int32_t)type_bits(rows->output.type);
    uint64_t sum = weigh_bytes(rows, input, &highest, call->scratch);
    if (output_bits == 8 && sum >> SUM_FRACTION_BITS >= MICRO_SUM_LIMIT)
        call_notice(call, NOTICE_SOFTMAX_SUM);
    TareMultiplier share = fixed_reciprocal(sum);
    share.exponent += SUM_FRACTION_BITS + output_bits - 31;
    rescale_row(rows, (CodeInput){TARE_INT32}, call->scratch, share, false, output);
}

static void log_softmax_bytes(const Rows *rows, const void *input, void *output, const Call *call) {
    int32_t highest;
    uint64_t sum = weigh_bytes(rows, input, &highest, call->scratch);
    int halvings = MAX(33 - __builtin_clzll(sum), 0); /* where the runtimes' sum would overflow */
    int32_t log_sum = fixed_log((int32_t)(sum >> halvings)) + halvings * (int32_t)(M_LN2 * 0x1p26);
    /* From this distance on, the result would leave Q5. */
    int64_t cutoff = -(int64_t)multiply_as(&rows->distance, log_sum + INT32_MIN, rows->undo);
    cutoff = MIN(cutoff, rows->radius + 1);
    for (size_t i = 0; i < rows->depth; i++) {
        uint8_t distance = (uint8_t)(highest - ((const uint8_t *)input)[i]);
        int64_t below = (int64_t)log_sum - rows->scaled[distance];
        int32_t steps = distance < cutoff ? (int32_t)((below + (1 << 21)) >> 22) : TABLE_SIZE;
        ((uint8_t *)output)[i] = (uint8_t)MAX(rows->output.high - steps, rows->output.low);
    }
}

static void softmax_shorts(const Rows *rows, const void *input, void *output, const Call *call) {
    int32_t highest = rows->kernels->highest(input, TARE_INT16, rows->depth);
    uint64_t sum = rows->kernels->weigh_shorts(input, highest, &rows->distance, rows->exp_curve,
                                               rows->depth, call->scratch);
    /* The sum is (1 + x) * 2^bits, and the curve has 1 / (1 + x) at x * 2^16. */
    int bits = 63 - __builtin_clzll(sum | 1);
    int32_t x = (int32_t)(((sum << (63 - bits) >> 46) + 1) >> 1) - (1 << 16);
    x = CLAMP(x, 0, UINT16_MAX);
    const int16_t *points = &rows->reciprocal_curve[x >> 7];
    int32_t reciprocal = points[0] + (((points[1] - points[0]) * (x & 127) + 64) >> 7);
    rescale_row(rows, (CodeInput){TARE_INT32}, call->scratch,
                (TareMultiplier){reciprocal << 16, 15 - bits}, true, output);
}

static void normalize_length(const Rows *rows, const void *input, void *output, const Call *call) {
    (void)call;
    TareMultiplier share =
        fixed_inverse_root(rows->kernels->energy(input, &rows->input, rows->depth));
    if (rows->input.type == TARE_INT8) {
        share.exponent += 7;
        rescale_row(rows, rows->input, input, share, rows->output.single_rounding, output);
        return;
    }
    /* For uint8, LiteRT multiplies by 128 before it rounds. */
    for (size_t i = 0; i < rows->depth; i++) {
        int32_t value = 128 * (((const uint8_t *)input)[i] - rows->input.zero_point);
        ((uint8_t *)output)[i] =
            (uint8_t)place_code(&rows->output, multiply_as(&rows->output, value, share));
    }
}

static bool run(const void *parameters, const Call *call) {
    const Rows *rows = parameters;
    size_t end = rows->count * call->end_part / rows->parts;
    for (size_t row = rows->count * call->first_part / rows->parts; row < end; row++)
        rows->function(rows, (const char *)call->inputs[0] + row * rows->input_size,
                       (char *)call->outputs[0] + row * rows->output_size, call);
    return true;
}

static bool tabulate_distances(Rows *rows, double scale) {
    double most = rows->distance.single_rounding ? 0x1p30 - 1 : 0x1p31 - 1;
    double ratio = ldexp(scale, 31 - DISTANCE_BITS);
    REQUIRE(ratio > 1,
            "its input's scale times beta is %g, and the runtimes abort unless that is "
            "above 2^-26",
            scale);
    TareMultiplier multiplier = rows->distance.multiplier = tare_multiplier(MIN(ratio, most));
    rows->undo = tare_multiplier(ldexp(1, 31 - multiplier.exponent) / multiplier.mantissa);
    rows->radius = MIN(fixed_input_radius(DISTANCE_BITS, multiplier.exponent), TABLE_SIZE - 1);
    for (int32_t distance = 0; distance <= rows->radius; distance++) {
        rows->scaled[distance] = multiply_as(&rows->distance, -distance, multiplier);
        rows->weights[distance] = fixed_exp(rows->scaled[distance], DISTANCE_BITS);
    }
    return true;
}

static float one_over_one_plus(float x) {
    return 1 / (1 + x);
}

static bool describe_softmax_shorts(const Operator *op, double scale, Rows *rows) {
    TRY(require_type(op->outputs.items[0], TARE_INT16) && require_centred(op->inputs.items[0]));
    TRY(require_fixed_output(op, 0x1p-15F, 0));
    REQUIRE(scale >= 0, "its beta is negative, which the integer kernels cannot take");
    TRY(multiplier_of(scale / (10.0 / UINT16_MAX), &rows->distance.multiplier));
    TareAffine within_one = tare_affine_from(2.F / UINT16_MAX, 0, TARE_CODES_INT16);
    TareAffine from_minus_ten = tare_affine_from(10.F / UINT16_MAX, INT16_MAX, TARE_CODES_INT16);
    TareAffine up_to_one = tare_affine_from(1.F / UINT16_MAX, INT16_MIN, TARE_CODES_INT16);
    curve_as_points(&(Curve){expf, from_minus_ten, within_one}, rows->exp_curve);
    curve_as_points(&(Curve){one_over_one_plus, up_to_one, within_one}, rows->reciprocal_curve);
    rows->output.low = 0;
    rows->function = softmax_shorts;
    return true;
}

static bool describe_softmax(const Operator *op, Rows *rows) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    double scale = (double)tensor_scale(input, 0) * op->options.beta;
    if (input->type == TARE_INT16) return describe_softmax_shorts(op, scale, rows);
    TRY(require_type_in(output, TYPE_BIT(input->type) | TYPE_BIT(TARE_INT16)));
    if (output->type == TARE_INT8) TRY(require_fixed_output(op, 0x1p-8F, INT8_MIN));
    rows->output.zero_point = rows->output.low;
    rows->function = softmax_bytes;
    return tabulate_distances(rows, scale);
}

static bool describe(const Operator *op, Rows *rows) {
    if (op->code == OP_SOFTMAX) return describe_softmax(op, rows);
    const Tensor *input = op->inputs.items[0];
    TRY(require_type_in(input,
                        TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_UINT8)));
    TRY(require_type(op->outputs.items[0], input->type));
    if (op->code == OP_L2_NORMALIZATION) {
        rows->function = normalize_length;
        rows->output.zero_point = rows->output.low + 128;
        return true;
    }
    rows->function = log_softmax_bytes;
    return require_fixed_output(op, 0x1p-4F, rows->output.high) &&
           tabulate_distances(rows, tensor_scale(input, 0));
}

bool prepare_normalize_codes(const Operator *op, const Preparation *preparation, size_t parts,
                             Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TRY(require_quantized(input) && require_quantized(output));
    Rows *rows;
    TRY(ALLOCATE(preparation->arena, rows, 1));
    rows->kernels = WIDE_KERNELS(row_code_kernels, preparation->backend);
    rows->rescale = WIDE_KERNELS(code_kernels, preparation->backend)->rescale;
    rows->depth = shape_channels(&input->shape);
    rows->count = tensor_elements(input) / MAX(rows->depth, 1);
    rows->parts = parts;
    rows->input_size = type_bytes(input->type, rows->depth);
    rows->output_size = type_bytes(output->type, rows->depth);
    rows->input = code_input(input);
    rows->output = rows->distance = code_output(output, preparation);
    TRY(describe(op, rows));
    *step = (Step){run, rows, parts, rows->depth * sizeof(int32_t) + KERNEL_OVERREAD};
    return true;
}
