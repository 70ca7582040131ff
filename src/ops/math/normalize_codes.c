#include "ops/math/normalize_codes.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/wide/normalize_codes.h"
#include "ops/math/curves.h"
#include "ops/math/rescale.h"
#include "ops/operands.h"

typedef struct {
    const CodeRowKernels *kernels;
    CodeRowsKernel *kernel;
    CodeRows codes;
    size_t count, parts;
} Rows;

static bool run(const void *parameters, const Call *call) {
    const Rows *rows = parameters;
    const CodeRows *codes = &rows->codes;
    size_t first = rows->count * call->first_part / rows->parts;
    size_t end = rows->count * call->end_part / rows->parts, start = first * codes->depth;
    if (rows->kernel(codes, end - first,
                     (const char *)call->inputs[0] + type_bytes(codes->input.type, start),
                     (char *)call->outputs[0] + type_bytes(codes->output.type, start),
                     call->scratch))
        call_notice(call, NOTICE_SOFTMAX_SUM);
    return true;
}

static bool tabulate_distances(Rows *rows, double scale) {
    double ratio = ldexp(scale, 31 - DISTANCE_BITS);
    REQUIRE(ratio > 1,
            "its input's scale times beta is %g, and the runtimes abort unless that is above 2^-26",
            scale);
    CodeRows *codes = &rows->codes;
    double most = codes->output.single_rounding ? 0x1p30 - 1 : 0x1p31 - 1;
    TareMultiplier multiplier = codes->input.multiplier = tare_multiplier(MIN(ratio, most));
    codes->undo = tare_multiplier(ldexp(1, 31 - multiplier.exponent) / multiplier.mantissa);
    rows->kernels->tabulate_distances(codes);
    return true;
}

static float one_over_one_plus(float x) {
    return 1 / (1 + x);
}

static bool describe_softmax_shorts(const Operator *op, double scale, Rows *rows) {
    TRY(require_type(op->outputs.items[0], TARE_INT16) && require_centred(op->inputs.items[0]));
    TRY(require_fixed_output(op, 0x1p-15F, 0));
    REQUIRE(scale >= 0, "its beta is negative, which the integer kernels cannot take");
    TRY(multiplier_of(scale / (10.0 / UINT16_MAX), &rows->codes.input.multiplier));
    TareAffine within_one = tare_affine_from(2.F / UINT16_MAX, 0, TARE_CODES_INT16);
    TareAffine from_minus_ten = tare_affine_from(10.F / UINT16_MAX, INT16_MAX, TARE_CODES_INT16);
    TareAffine up_to_one = tare_affine_from(1.F / UINT16_MAX, INT16_MIN, TARE_CODES_INT16);
    curve_as_points(&(Curve){expf, from_minus_ten, within_one}, rows->codes.exp_curve);
    curve_as_points(&(Curve){one_over_one_plus, up_to_one, within_one},
                    rows->codes.reciprocal_curve);

    rows->kernel = rows->kernels->softmax_shorts;
    return true;
}

static bool describe_softmax(const Operator *op, Rows *rows) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    double scale = (double)tensor_scale(input, 0) * op->options.beta;
    if (input->type == TARE_INT16) return describe_softmax_shorts(op, scale, rows);
    TRY(require_type_in(output, TYPE_BIT(input->type) | TYPE_BIT(TARE_INT16)));
    if (output->type == TARE_INT8) TRY(require_fixed_output(op, 0x1p-8F, INT8_MIN));

    rows->kernel = rows->kernels->softmax_bytes;
    return tabulate_distances(rows, scale);
}

static bool describe(const Operator *op, Rows *rows) {
    if (op->code == OP_SOFTMAX) return describe_softmax(op, rows);
    const Tensor *input = op->inputs.items[0];
    TRY(require_type_in(input,
                        TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_UINT8)));
    TRY(require_type(op->outputs.items[0], input->type));
    if (op->code == OP_L2_NORMALIZATION) {
        rows->kernel = rows->kernels->l2;
        rows->codes.output.zero_point = rows->codes.output.low + 128;
        return true;
    }
    rows->kernel = rows->kernels->log_softmax;
    return require_fixed_output(op, 0x1p-4F, rows->codes.output.high) &&
           tabulate_distances(rows, tensor_scale(input, 0));
}

bool prepare_normalize_codes(const Operator *op, const Preparation *preparation, size_t parts,
                             Step *step) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TRY(require_quantized(input) && require_quantized(output));
    Rows *rows;
    TRY(ALLOCATE(preparation->arena, rows, 1));
    size_t depth = shape_channels(&input->shape);
    *rows = (Rows){.kernels = WIDE_KERNELS(code_row_kernels, preparation->backend),
                   .codes = {depth, code_input(input), code_output(output, preparation)},
                   .count = tensor_elements(input) / MAX(depth, 1),
                   .parts = parts};
    TRY(describe(op, rows));
    size_t weights = depth * MIN(rows->count, MOST_ROWS_AT_ONCE);
    *step = (Step){run, rows, parts, weights * sizeof(int32_t) + KERNEL_OVERREAD};
    return true;
}
