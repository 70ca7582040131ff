/* The descriptors of convolutions, dense layers and matrix products. */
#include "ops/matrix/float_steps.h"
#include "ops/matrix/integer/steps.h"

static bool infer_layer(Operator *op) {
    Layer layer;
    TRY(layer_of(op, &layer));
    Shape shape = window_output_shape(&layer.window, layer.output_channels);
    if (layer.kind == LAYER_TRANSPOSED) {
        shape.dims[1] = layer.window.rows.input;
        shape.dims[2] = layer.window.columns.input;
    }
    if (op->code == OP_FULLY_CONNECTED) {
        shape = op->options.keep_dims ? layer.input->shape : (Shape){2, {layer.window.rows.output}};
        shape.dims[shape.rank - 1] = layer.output_channels;
    }
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool infer_batch_product(Operator *op) {
    BatchProduct product;
    TRY(batch_product_of(op, &product));
    Shape shape = product.batches;
    shape.dims[shape.rank++] = product.rows;
    shape.dims[shape.rank++] = product.columns;
    op->outputs.items[0]->shape = shape;
    return true;
}

static uint64_t count_layer_macs(const Operator *op) {
    Layer layer;
    return layer_of(op, &layer) ? layer_macs(&layer) : 0;
}

static uint64_t count_batch_product_macs(const Operator *op) {
    BatchProduct product;
    if (!batch_product_of(op, &product)) return 0;
    return (uint64_t)tensor_elements(product.output) * (uint64_t)product.depth;
}

static bool prepare_layer(const Operator *op, const Preparation *preparation, Step *step) {
    Layer layer;
    TRY(layer_of(op, &layer));
    if (type_is_code(layer.input->type) && op->code != OP_CUSTOM)
        return prepare_integer_layer(op, &layer, preparation, step);
    return prepare_float_layer(&layer, preparation, step);
}

static bool prepare_batch_product(const Operator *op, const Preparation *preparation, Step *step) {
    BatchProduct product;
    TRY(batch_product_of(op, &product));
    if (type_is_code(product.left->type))
        return prepare_integer_batch_product(&product, preparation, step);
    return prepare_float_batch_product(&product, preparation, step);
}

/* These take an operator whose weights are input 1, as all here have. */

static bool has_types(const Operator *op, TareType output, TareType weights) {
    return op->outputs.items[0]->type == output && op->inputs.items[1]->type == weights;
}

static bool is_hybrid(const Operator *op) {
    return has_types(op, TARE_FLOAT32, TARE_INT8);
}

static bool is_per_channel(const Operator *op) {
    return op->inputs.items[1]->quantization.count > 1;
}

static bool states_bias_type(const Operator *op) {
    return has_types(op, TARE_INT16, TARE_INT8) && op->options.bias_type != TARE_FLOAT32;
}

static int refine_convolution(const Operator *op, int version) {
    if (states_bias_type(op)) return 8;
    if (shape_channels(&op->inputs.items[0]->shape) != shape_channels(&op->inputs.items[1]->shape))
        return 6;
    if (has_types(op, TARE_INT8, TARE_INT4)) return 7;
    if (is_hybrid(op)) return is_per_channel(op) ? 5 : 2;
    return version;
}

static int refine_depthwise(const Operator *op, int version) {
    if (is_hybrid(op)) return is_per_channel(op) ? 6 : 4;
    if (has_types(op, TARE_INT8, TARE_INT4)) return 7;
    bool dilates = op->options.dilation_height != 1 || op->options.dilation_width != 1;
    return version == 1 && dilates ? 2 : version;
}

static int refine_dense(const Operator *op, int version) {
    if (has_types(op, TARE_INT16, TARE_INT4)) return 13;
    if (is_hybrid(op) && is_per_channel(op)) return 12;
    if (states_bias_type(op)) return 11;
    if (op->inputs.items[1]->sparsity) return 8;
    if (op->inputs.count == 2) return 6;
    if (op->options.keep_dims) return 5;
    if (has_types(op, TARE_INT8, TARE_INT4)) return 10;
    if (is_hybrid(op)) return op->options.asymmetric_inputs ? 9 : 3;
    return version;
}

static int refine_transposed(const Operator *op, int version) {
    if (states_bias_type(op)) return 5;
    if (op->options.activation != ACTIVATION_NONE) return 4;
    if (operator_input(op, 3)) return 3;
    return is_hybrid(op) ? 2 : version;
}

static int refine_batch_product(const Operator *op, int version) {
    return is_hybrid(op) && op->options.asymmetric_inputs ? 4 : version;
}

static const FilterRule leading_channels = {.data_slot = 0, .weights_slot = 1, .bias_slot = 2};
static const FilterRule trailing_channels = {
    .data_slot = 0, .weights_slot = 1, .bias_slot = 2, .channel_axis = 3};
static const FilterRule after_shape = {.data_slot = 2, .weights_slot = 1, .bias_slot = 3};

#define LAYER_FUNCTIONS                                                                            \
    .outputs = {1, 1}, .infer_shapes = infer_layer, .prepare = prepare_layer,                      \
    .prepare_gradient = prepare_layer_gradient, .count_macs = count_layer_macs

static const OpDescriptor descriptors[] = {
    {
        .code = OP_CONV_2D,
        .inputs = {2, 3},
        LAYER_FUNCTIONS,
        .quantization = {SCALES_FREE, .has_int16 = true, .filter = &leading_channels},
        .versions = {.int8 = 3, .int16 = 3, .refine = refine_convolution},
    },
    {
        .code = OP_DEPTHWISE_CONV_2D,
        .inputs = {2, 3},
        LAYER_FUNCTIONS,
        .quantization = {SCALES_FREE, .has_int16 = true, .filter = &trailing_channels},
        .versions = {.int8 = 3, .int16 = 3, .refine = refine_depthwise},
    },
    {
        .code = OP_FULLY_CONNECTED,
        .inputs = {2, 3},
        LAYER_FUNCTIONS,
        .quantization = {SCALES_FREE, .has_int16 = true, .filter = &leading_channels},
        .versions = {.int8 = 4, .int16 = 4, .refine = refine_dense},
    },
    {
        .code = OP_TRANSPOSE_CONV,
        .inputs = {3, 4},
        LAYER_FUNCTIONS,
        .quantization = {SCALES_FREE, .has_int16 = true, .filter = &after_shape},
        .versions = {.int8 = 2, .int16 = 2, .refine = refine_transposed},
    },
    {
        .code = OP_CUSTOM,
        .custom_name = "Convolution2DTransposeBias",
        .inputs = {3, 3},
        LAYER_FUNCTIONS,
        .quantization = {SCALES_NONE, .filter = &leading_channels},
    },
    {
        .code = OP_BATCH_MATMUL,
        .inputs = {2, 2},
        .outputs = {1, 1},
        .infer_shapes = infer_batch_product,
        .prepare = prepare_batch_product,
        .prepare_gradient = prepare_batch_product_gradient,
        .count_macs = count_batch_product_macs,
        .quantization = {SCALES_FREE, .has_int16 = true, .symmetric_slots = 1 << 1},
        .versions = {.int8 = 2, .int16 = 3, .refine = refine_batch_product},
    },
};
OP_FAMILY(matrix, descriptors);
