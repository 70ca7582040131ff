/* The settings of an operator. Each kind of operator reads the few that apply to it. */
#ifndef GRAPH_OPTIONS_H
#define GRAPH_OPTIONS_H

#include "base/arena.h"

typedef enum { PADDING_SAME, PADDING_VALID } Padding;

typedef enum {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_RELU_N1_TO_1,
    ACTIVATION_RELU6,
    ACTIVATION_TANH,
    ACTIVATION_SIGN_BIT,
} Activation;

typedef struct {
    const int32_t *values; /* NULL when the list is absent */
    size_t count;
} IntList;

typedef struct {
    const void *values; /* int64, which may be unaligned */
    size_t count;
} LongList;

/* Enumerations are as the file gave them: whoever reads one checks it. */
typedef struct {
    Activation activation;

    /* Convolutions, pools and dense layers. */
    Padding padding;
    int32_t stride_height, stride_width, stride_depth;
    int32_t dilation_height, dilation_width, dilation_depth;
    int32_t filter_height, filter_width;
    int32_t depth_multiplier;
    int32_t weights_format;
    TareType bias_type; /* TARE_FLOAT32 when unstated */
    bool asymmetric_inputs;
    bool adjoint_left, adjoint_right;

    /* Arithmetic. */
    float alpha, beta, bias;
    int32_t radius;
    bool
        approximate; /* GELU's tanh form; in memory only, an int16 RSQRT by LiteRT's coarse table */
    bool power_of_two_scales;
    bool exclusive, reverse;

    /* Shapes and movement. */
    int32_t axis; /* also REVERSE_SEQUENCE's seq_dim */
    int32_t batch_dims;
    int32_t count; /* the parts of SPLIT, SPLIT_V, PACK and UNPACK */
    int32_t block_size;
    IntList dims;   /* RESHAPE's new shape, SQUEEZE's axes */
    bool keep_dims; /* reductions and FULLY_CONNECTED */
    bool align_corners, half_pixel_centers;
    bool symmetric_mirror;
    int32_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
    bool end_is_offset;
    TareType input_type, output_type;

    /* STABLEHLO_PAD's low, high and interior padding. STABLEHLO_REDUCE_WINDOW's sizes, strides,
     * base dilations, window dilations and padding. */
    LongList by_axis[5];

    /* FAKE_QUANT. */
    float min, max;
    int32_t bits;
    bool narrow_range;

    /* Recurrent layers. */
    float cell_clip, projection_clip;
    int32_t rank;
    bool time_major, diagonal_recurrence, basic_cell, merge_outputs;

    /* WHILE's condition and body, IF's two branches, or another operator's one graph. */
    int32_t subgraphs[2];
    const char *name; /* of a composite or a resource variable */
    const char *container;

    Bytes custom; /* a custom operator's own bytes */
} Options;

#endif
