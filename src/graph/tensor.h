/* Element types, shapes and tensors. */
#ifndef GRAPH_TENSOR_H
#define GRAPH_TENSOR_H

#include "base/arena.h"
#include "tare/affine.h"

enum { MAX_RANK = TARE_MAX_RANK };

/* The runtimes index elements with 32 bits. */
#define MAX_ELEMENTS ((size_t)INT32_MAX)

typedef struct {
    int rank;
    int32_t dims[MAX_RANK];
} Shape;

typedef struct {
    size_t count; /* 0 when not quantized, 1 for one scale, else one for each slice along `axis` */
    int axis;
    const float *scales;
    const int32_t *zero_points;
} Quantization;

typedef struct Operator Operator;

/* Whatever a tensor points to is immutable, and shared with its clones: replace it, never edit. */
typedef struct Tensor {
    size_t index; /* in its graph */
    const char *name;
    TareType type;
    Shape shape;
    uint8_t dynamic_axes; /* a bit for each dimension that the application may resize */
    bool is_variable;
    Quantization quantization;
    const void *data; /* a constant's values, aligned for their type; else NULL */
    size_t data_size;
    const struct Sparsity *sparsity; /* how `data` is compressed, or NULL */
    const void *file_details;        /* what only the file format needs; NULL for a new tensor */

    /* Kept true by the functions of graph/edit.h. */
    Operator *producer;
    Operator **consumers; /* one entry for each use, in no order */
    size_t consumer_count;
} Tensor;

/* 0 for types without a fixed width. */
size_t type_bits(TareType type);

/* The bytes that `count` elements fill. */
size_t type_bytes(TareType type, size_t count);

/* int8, uint8 or int16: the types whose codes stand for activations. */
bool type_is_code(TareType type);
TareCodes type_codes(TareType type);

/* Fails on a negative dimension or more than MAX_ELEMENTS. Every tensor's shape has passed it. */
bool shape_validate(const Shape *shape) MUST_CHECK;

size_t shape_elements(const Shape *shape);

/* The product of the dimensions from `first` up to `end`. */
size_t shape_product(const Shape *shape, int first, int end);

/* The last dimension; 1 for a scalar. */
size_t shape_channels(const Shape *shape);

bool shape_equal(const Shape *a, const Shape *b);

/* For messages: shape_text(&shape).text is "[1,224,224,3]" until the statement ends. */
typedef struct {
    char text[MAX_RANK * sizeof "-2147483648," + sizeof "[]"];
} ShapeText;
ShapeText shape_text(const Shape *shape);

size_t tensor_elements(const Tensor *tensor);
size_t tensor_bytes(const Tensor *tensor);

/* The first scale and zero point of a quantized int8, uint8 or int16 tensor. */
TareAffine tensor_affine(const Tensor *tensor);

/* The scale of one slice, whether the tensor has one scale or many. */
float tensor_scale(const Tensor *tensor, size_t channel);

bool tensor_set_affine(Arena *arena, Tensor *tensor, TareType type, TareAffine affine) MUST_CHECK;

/* Makes the tensor a constant with these values, which must fill its shape and outlive it. */
void tensor_set_data(Tensor *tensor, const void *data);

#endif
