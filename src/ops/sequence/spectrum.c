/* The Fourier transform with which audio models start, and reading its complex results. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "ops/descriptor.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"

enum { MAX_LENGTH = 1 << 20 };

/* Quiet bins lie beside loud ones, and a logarithm follows, so sums are kept in double. */
typedef struct {
    double real, imaginary;
} Complex;

typedef struct {
    size_t input_rows, input_columns;
    size_t rows, columns, bins; /* of the transform; bins: the columns that are kept */
    size_t turn;                /* the longer of its lengths */
    const Complex *roots;       /* exp(-2 pi i k / turn), for half a turn */
} Transform;

static bool read_lengths(const Operator *op, int32_t lengths[2]) {
    TRY(require_rank_between(op->inputs.items[0], 2, MAX_RANK));
    TRY(read_integers(op->inputs.items[1], 2, lengths));
    for (int i = 0; i < 2; i++)
        REQUIRE(lengths[i] > 0 && lengths[i] <= MAX_LENGTH && !(lengths[i] & (lengths[i] - 1)),
                "its length %d is not a power of two up to %d", lengths[i], MAX_LENGTH);
    return true;
}

static bool infer_transform(Operator *op) {
    int32_t lengths[2];
    TRY(read_lengths(op, lengths));
    Shape shape = op->inputs.items[0]->shape;
    shape.dims[shape.rank - 2] = lengths[0];
    shape.dims[shape.rank - 1] = lengths[1] / 2 + 1;
    op->outputs.items[0]->shape = shape;
    return true;
}

/* Stockham's form of the radix-2 transform, which needs no reordering but a second buffer. Each of
 * the `length` places is `width` numbers, transformed side by side. Returns the buffer that holds
 * the result. */
static Complex *transform_places(const Transform *transform, size_t length, size_t width,
                                 Complex *from, Complex *to) {
    for (size_t half = length / 2; half; half /= 2, width *= 2) {
        size_t root_step = transform->turn / (2 * half);
        for (size_t place = 0; place < half; place++) {
            Complex root = transform->roots[place * root_step];
            for (size_t i = 0; i < width; i++) {
                Complex a = from[place * width + i], b = from[(place + half) * width + i];
                Complex gap = {a.real - b.real, a.imaginary - b.imaginary};
                to[2 * place * width + i] = (Complex){a.real + b.real, a.imaginary + b.imaginary};
                to[(2 * place + 1) * width + i] =
                    (Complex){gap.real * root.real - gap.imaginary * root.imaginary,
                              gap.real * root.imaginary + gap.imaginary * root.real};
            }
        }
        Complex *filled = to;
        to = from;
        from = filled;
    }
    return from;
}

/* The input is cut or filled out with zeros to the transform's lengths. */
static bool run_transform(const void *parameters, const Call *call) {
    const Transform *transform = parameters;
    size_t columns = transform->columns, bins = transform->bins, size = transform->rows * bins;
    Complex *plane = call->scratch, *line = plane + 2 * size;
    for (size_t part = call->first_part; part < call->end_part; part++) {
        memset(plane, 0, size * sizeof *plane);
        for (size_t row = 0; row < MIN(transform->rows, transform->input_rows); row++) {
            const float *input = (const float *)call->inputs[0] +
                                 (part * transform->input_rows + row) * transform->input_columns;
            for (size_t i = 0; i < columns; i++)
                line[i] = (Complex){i < transform->input_columns ? input[i] : 0, 0};
            memcpy(plane + row * bins,
                   transform_places(transform, columns, 1, line, line + columns),
                   bins * sizeof *plane);
        }
        const Complex *result =
            transform_places(transform, transform->rows, bins, plane, plane + size);
        float *output = (float *)call->outputs[0] + 2 * part * size;
        for (size_t i = 0; i < size; i++) {
            *output++ = (float)result[i].real;
            *output++ = (float)result[i].imaginary;
        }
    }
    return true;
}

static bool prepare_transform(const Operator *op, const Preparation *preparation, Step *step) {
    const Shape *input = &op->inputs.items[0]->shape;
    int32_t lengths[2];
    TRY(read_lengths(op, lengths) && require_type(op->inputs.items[0], TARE_FLOAT32));
    TRY(require_type(op->outputs.items[0], TARE_COMPLEX64));
    Transform transform = {(size_t)input->dims[input->rank - 2],
                           shape_channels(input),
                           (size_t)lengths[0],
                           (size_t)lengths[1],
                           (size_t)lengths[1] / 2 + 1,
                           (size_t)MAX(lengths[0], lengths[1])};
    Complex *roots;
    TRY(ALLOCATE(preparation->arena, roots, transform.turn / 2));
    for (size_t k = 0; k < transform.turn / 2; k++) {
        double angle = -2 * M_PI * (double)k / (double)transform.turn;
        roots[k] = (Complex){cos(angle), sin(angle)};
    }
    transform.roots = roots;
    *step = (Step){.run = run_transform, .parts = shape_product(input, 0, input->rank - 2)};
    step->scratch_size = 2 * (transform.rows * transform.bins + transform.columns) * sizeof *roots;
    return (step->parameters = arena_copy(preparation->arena, &transform, 1, sizeof transform));
}

static bool run_part(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const float *pair = call->inputs[0];
    float *output = call->outputs[0];
    for (size_t i = 0, count = tensor_elements(op->outputs.items[0]); i < count; i++, pair += 2)
        output[i] = op->code == OP_COMPLEX_ABS
                        ? (float)sqrt((double)pair[0] * pair[0] + (double)pair[1] * pair[1])
                        : pair[op->code == OP_IMAG];
    return true;
}

static bool prepare_part(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){.run = run_part, .parameters = op, .parts = 1};
    return require_type(op->inputs.items[0], TARE_COMPLEX64) &&
           require_type(op->outputs.items[0], TARE_FLOAT32);
}

#define READS_COMPLEX                                                                              \
    .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_same_shape, .prepare = prepare_part

static const OpDescriptor descriptors[] = {
    {OP_RFFT2D, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_transform,
     .prepare = prepare_transform},
    {OP_COMPLEX_ABS, READS_COMPLEX},
    {OP_REAL, READS_COMPLEX},
    {OP_IMAG, READS_COMPLEX},
};
OP_FAMILY(spectrum, descriptors);
