/* BATCH_MATMUL on floats, and its backward step. */
#include <string.h>

#include "kernels/product.h"
#include "ops/matrix/float_layer.h"
#include "ops/matrix/float_steps.h"
#include "ops/operands.h"

enum { LEFT, RIGHT, OUTPUT, OUTPUT_GRADIENT };

typedef struct {
    BatchProduct shape;
    const Backend *backend;
    const float *constants[2]; /* by slot, or NULL */
    size_t bands;              /* of rows, in each matrix of the output */
} Product;

enum { BAND_ROWS = 10 * WHOLE_TILE_ROWS };

static size_t matrix_start(const BatchProduct *shape, size_t slot, size_t batch) {
    const Shape *batches = slot == LEFT ? &shape->left_batches : &shape->right_batches;
    size_t size = (size_t)shape->depth * (size_t)(slot == LEFT ? shape->rows : shape->columns);
    return batch_product_source(&shape->batches, batches, batch) * size;
}

static Factor factor_of(const Product *product, const Call *call, size_t slot, size_t batch) {
    const BatchProduct *shape = &product->shape;
    const float *values = product->constants[slot] ? product->constants[slot] : call->inputs[slot];
    return (Factor){values + matrix_start(shape, slot, batch),
                    shape_channels(slot == LEFT ? &shape->left->shape : &shape->right->shape),
                    slot == LEFT ? shape->adjoint_left : shape->adjoint_right};
}

static bool run_forward(const void *parameters, const Call *call) {
    const Product *product = parameters;
    size_t rows = (size_t)product->shape.rows, columns = (size_t)product->shape.columns;
    for (size_t part = call->first_part; product->bands && part < call->end_part; part++) {
        size_t batch = part / product->bands, row = part % product->bands * BAND_ROWS;
        MatrixProduct band = {
            .rows = MIN(rows - row, BAND_ROWS),
            .columns = columns,
            .depth = (size_t)product->shape.depth,
            .left = factor_of(product, call, LEFT, batch),
            .right = factor_of(product, call, RIGHT, batch),
            .scale = 1,
            .output = (float *)call->outputs[0] + (batch * rows + row) * columns,
            .output_stride = columns,
        };
        if (band.depth) band.left.values += band.left.transposed ? row : row * band.left.stride;
        matrix_product(product->backend, &band, call->scratch);
    }
    return true;
}

static Factor turned(Factor factor) {
    factor.transposed = !factor.transposed;
    return factor;
}

/* The same product, stored the other way round. */
static MatrixProduct turned_product(MatrixProduct product) {
    return (MatrixProduct){product.columns, product.rows, product.depth, turned(product.right),
                           turned(product.left)};
}

static void add_gradient(const Product *product, const Call *call, size_t slot, size_t batch) {
    const BatchProduct *shape = &product->shape;
    size_t rows = (size_t)shape->rows, columns = (size_t)shape->columns;
    size_t depth = (size_t)shape->depth;
    Factor gradient = {(const float *)call->inputs[OUTPUT_GRADIENT] + batch * rows * columns,
                       columns, false};
    Factor other = turned(factor_of(product, call, slot == LEFT ? RIGHT : LEFT, batch));
    MatrixProduct term = slot == LEFT ? (MatrixProduct){rows, depth, columns, gradient, other}
                                      : (MatrixProduct){depth, columns, rows, other, gradient};
    if (slot == LEFT ? shape->adjoint_left : shape->adjoint_right) term = turned_product(term);
    term.scale = 1;
    term.output = (float *)call->outputs[slot] + matrix_start(shape, slot, batch);
    term.output_stride = term.columns;
    term.accumulates = true;
    matrix_product(product->backend, &term, call->scratch);
}

static bool run_backward(const void *parameters, const Call *call) {
    const Product *product = parameters;
    size_t batches = product->bands ? shape_elements(&product->shape.batches) : 0;
    for (size_t slot = LEFT; slot <= RIGHT; slot++) {
        if (product->constants[slot]) continue;
        const Tensor *operand = slot == LEFT ? product->shape.left : product->shape.right;
        memset(call->outputs[slot], 0, tensor_bytes(operand));
        for (size_t batch = 0; batch < batches; batch++)
            add_gradient(product, call, slot, batch);
    }
    return true;
}

static bool prepare(const BatchProduct *shape, const Preparation *preparation, Step *step) {
    Product *product;
    TRY(require_type(shape->output, TARE_FLOAT32) && ALLOCATE(preparation->arena, product, 1));
    *product = (Product){.shape = *shape, .backend = preparation->backend};
    TRY(real_operand(preparation->arena, shape->left, &product->constants[LEFT]));
    TRY(real_operand(preparation->arena, shape->right, &product->constants[RIGHT]));
    if (tensor_elements(shape->output)) product->bands = divide_up((size_t)shape->rows, BAND_ROWS);
    step->parameters = product;
    step->scratch_size = PRODUCT_SCRATCH_SIZE;
    step->packs_constants = true;
    return true;
}

/* One constant matrix on the right makes a dense layer, whose weights are packed only once. */
static bool is_dense_layer(const BatchProduct *shape) {
    return shape->right->data && !shape->left->data && !shape->adjoint_left && shape->depth &&
           tensor_elements(shape->output) && shape_elements(&shape->right_batches) == 1;
}

static bool prepare_dense_layer(const BatchProduct *shape, const Preparation *preparation,
                                Step *step) {
    int32_t rows = (int32_t)tensor_elements(shape->output) / shape->columns;
    Layer layer = {
        /* Depthwise weights have their outputs last, and so has a plain right operand. */
        .kind = shape->adjoint_right ? LAYER_CONVOLUTION : LAYER_DEPTHWISE,
        .input = shape->left,
        .weights = shape->right,
        .output = shape->output,
        .slots = {.data_slot = LEFT, .weights_slot = RIGHT},
        .window = {1, {rows, rows, 1, 1, 1}, {1, 1, 1, 1, 1}},
        .input_channels = shape->depth,
        .output_channels = shape->columns,
        .groups = 1,
    };
    return prepare_float_layer(&layer, preparation, step);
}

bool prepare_float_batch_product(const BatchProduct *shape, const Preparation *preparation,
                                 Step *step) {
    if (is_dense_layer(shape)) return prepare_dense_layer(shape, preparation, step);
    TRY(prepare(shape, preparation, step));
    const Product *product = step->parameters;
    step->run = run_forward;
    if (product->bands) step->parts = shape_elements(&shape->batches) * product->bands;
    return true;
}

bool prepare_batch_product_gradient(const Operator *op, const Preparation *preparation,
                                    Step *step) {
    BatchProduct shape;
    step->run = run_backward;
    return batch_product_of(op, &shape) && prepare(&shape, preparation, step);
}
