/* QUANTIZE and DEQUANTIZE. */
#include "kernels/wide/convert.h"

#include <string.h>

#include "ops/descriptor.h"
#include "ops/math/elementwise.h"
#include "ops/math/rescale.h"
#include "ops/math/tables.h"
#include "ops/operands.h"

static bool require_one_scale(const Tensor *tensor) {
    if (tensor->type != TARE_INT32) return require_quantized(tensor);
    REQUIRE(tensor->quantization.count == 1 && tensor_scale(tensor, 0) > 0,
            "int32 tensor \"%s\" must have one positive scale", tensor->name);
    return true;
}

bool choose_requantization(const Operator *op, const Preparation *preparation, Map *map) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TRY(require_one_scale(input) && require_one_scale(output));
    CodeArithmetic arithmetic;
    TRY(rescaling_of(op, preparation, &arithmetic));
    TRY(MAP_WITH(map, WIDE_KERNELS(code_kernels, preparation->backend)->rescale, arithmetic,
                 preparation->arena));
    return type_bits(input->type) > 8 || type_bits(output->type) > 8 ||
           map_as_table(op, preparation, map);
}

/* One 32-bit value for each slice, as an input that broadcasts. */
static bool slice_input(const Tensor *codes, const void *values, Arena *arena, MapInput *input) {
    const Quantization *quantization = &codes->quantization;
    size_t size = quantization->count * sizeof(float);
    void *padded = arena_allocate(arena, size + KERNEL_OVERREAD, 1);
    TRY(padded);
    *input = (MapInput){{codes->shape.rank}, sizeof(float), .data = memcpy(padded, values, size)};
    for (int axis = 0; axis < codes->shape.rank; axis++)
        input->shape.dims[axis] = axis == quantization->axis ? codes->shape.dims[axis] : 1;
    return true;
}

/* Between float32 and `codes`, which is the operator's input or its output. */
static bool prepare_conversion(const Operator *op, const Tensor *codes, MapKernel *kernel,
                               Arena *arena, Step *step) {
    const Quantization *quantization = &codes->quantization;
    REQUIRE(quantization->count, "tensor \"%s\" has no scale", codes->name);
    Conversion conversion = {codes->type, quantization->scales[0], quantization->zero_points[0],
                             .per_element = quantization->count > 1};
    Map map = {.inputs = {map_input(op->inputs.items[0], 0)},
               .input_count = conversion.per_element ? 3 : 1,
               .shape = codes->shape,
               .element_size = type_bytes(op->outputs.items[0]->type, 1)};
    if (conversion.per_element) {
        REQUIRE(quantization->axis >= 0 && quantization->axis < codes->shape.rank &&
                    quantization->count == (size_t)codes->shape.dims[quantization->axis],
                "tensor \"%s\" of shape %s has %zu scales along axis %d", codes->name,
                shape_text(&codes->shape).text, quantization->count, quantization->axis);
        TRY(slice_input(codes, quantization->scales, arena, &map.inputs[1]));
        TRY(slice_input(codes, quantization->zero_points, arena, &map.inputs[2]));
    }
    return MAP_WITH(&map, kernel, conversion, arena) && map_prepare(&map, arena, step);
}

static bool prepare_quantize(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *output = op->outputs.items[0];
    if (op->inputs.items[0]->type != TARE_FLOAT32) {
        Map map = {0};
        return choose_requantization(op, preparation, &map) &&
               map_operator(op, 1, map, preparation->arena, step);
    }
    TRY(output->quantization.count > 1 ? require_type_in(output, CODE_TYPES)
                                       : require_quantized(output));
    return prepare_conversion(op, output,
                              WIDE_KERNELS(convert_kernels, preparation->backend)->quantize,
                              preparation->arena, step);
}

static bool prepare_dequantize(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    TRY(require_type_in(input, CODE_TYPES | TYPE_BIT(TARE_INT32) | TYPE_BIT(TARE_FLOAT16)));
    TRY(require_type(op->outputs.items[0], TARE_FLOAT32));
    const ConvertKernels *kernels = WIDE_KERNELS(convert_kernels, preparation->backend);
    if (input->type == TARE_FLOAT16)
        return map_operator(op, 1, (Map){kernels->widen_halves}, preparation->arena, step);
    return prepare_conversion(op, input, kernels->dequantize, preparation->arena, step);
}

static int quantize_version(const Operator *op, int version) {
    const Tensor *output = op->outputs.items[0];
    if (output->quantization.count > 1) return 3;
    return output->type == TARE_INT16 ? 2 : version;
}

static int dequantize_version(const Operator *op, int version) {
    const Tensor *input = op->inputs.items[0];
    switch (input->type) {
    case TARE_INT8: return input->quantization.count > 1 ? 5 : 2;
    case TARE_INT16:
    case TARE_FLOAT16: return 3;
    case TARE_INT4: return 6;
    default: return version;
    }
}

#define CONVERT(name)                                                                              \
    .code = OP_##name, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_same_shape

static const OpDescriptor descriptors[] = {
    {CONVERT(QUANTIZE), .prepare = prepare_quantize, .versions = {.refine = quantize_version}},
    {CONVERT(DEQUANTIZE), .prepare = prepare_dequantize,
     .versions = {.refine = dequantize_version}},
};

OP_FAMILY(convert, descriptors);
