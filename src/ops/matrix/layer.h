/* The operands and geometry of convolutions and dense layers, with every shape checked. */
#ifndef OPS_MATRIX_LAYER_H
#define OPS_MATRIX_LAYER_H

#include "ops/descriptor.h"
#include "ops/window.h"

typedef enum {
    /* Weights [outputs, height, width, inputs / groups]. A dense layer is one of these, with a
     * window of one tap over one image that is one pixel wide and has a row for each batch. */
    LAYER_CONVOLUTION,
    /* Weights [1, height, width, outputs], and as many groups as input channels. */
    LAYER_DEPTHWISE,
    /* Weights [outputs, height, width, inputs]. The window is that of the convolution which this
     * transposes: its `input` lengths are this layer's output's, and the other way round. */
    LAYER_TRANSPOSED,
} LayerKind;

typedef struct {
    LayerKind kind;
    const Tensor *input, *weights, *output;
    const Tensor *bias; /* NULL, or one element for each output channel */
    FilterRule slots;
    Window window;
    int32_t input_channels, output_channels; /* positive multiples of `groups` */
    int32_t groups;
    Activation activation; /* unchecked */
} Layer;

/* For CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED and both transposed convolutions. */
bool layer_of(const Operator *op, Layer *layer) MUST_CHECK;

uint64_t layer_macs(const Layer *layer);

/* BATCH_MATMUL: each matrix of the output is [rows, depth] times [depth, columns]. An operand
 * marked adjoint is stored the other way round. */
typedef struct {
    const Tensor *left, *right, *output;
    int32_t rows, depth, columns;
    bool adjoint_left, adjoint_right;
    Shape batches, left_batches, right_batches; /* of one rank; an operand's 1s are broadcast */
} BatchProduct;

bool batch_product_of(const Operator *op, BatchProduct *product) MUST_CHECK;

/* Which of an operand's matrices goes into one of the output's. */
size_t batch_product_source(const Shape *batches, const Shape *operand_batches, size_t batch);

#endif
