/* Functions of two quantized codes. */
#include "kernels/wide/fixed.h"
#include "ops/math/elementwise.h"
#include "ops/math/rescale.h"
#include "ops/operands.h"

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
    case OP_DIV: kernel = WIDE_KERNELS(fixed_kernels, preparation->backend)->divide; break;
    default: return require_type(op->inputs.items[0], TARE_FLOAT32);
    }
    return MAP_WITH(map, kernel, arithmetic, preparation->arena);
}
