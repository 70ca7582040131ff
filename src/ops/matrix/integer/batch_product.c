/* The step of an integer BATCH_MATMUL: a dense layer for each matrix. */
#include "kernels/strided_copy.h"
#include "ops/matrix/integer/arithmetic.h"
#include "ops/matrix/integer/steps.h"

typedef struct {
    BatchProduct product;
    Convolution convolution;
    size_t batches, left_bytes, right_bytes, output_bytes; /* of one matrix */
    uint8_t *packed; /* each matrix of a constant right operand; else NULL */
    size_t packed_size, packing_size;
    StridedCopy transposition; /* of a left matrix */
} ProductStep;

static void run_matrix(const ProductStep *step, const Call *call, size_t batch, size_t first_part,
                       size_t end_part) {
    const BatchProduct *product = &step->product;
    size_t left = batch_product_source(&product->batches, &product->left_batches, batch);
    size_t right = batch_product_source(&product->batches, &product->right_batches, batch);
    uint8_t *packed = (uint8_t *)call->scratch + step->convolution.workspace.size;
    uint8_t *packing = packed + step->packed_size, *transposed = packing + step->packing_size;
    if (step->packed)
        packed = step->packed + right * step->packed_size;
    else
        convolution_pack(&step->convolution, (uint8_t *)call->inputs[1] + right * step->right_bytes,
                         NULL, packed, packing);
    const uint8_t *input = (uint8_t *)call->inputs[0] + left * step->left_bytes;
    if (product->adjoint_left) {
        strided_copy(&step->transposition, input, transposed, 0, 1, 1);
        input = transposed;
    }
    uint8_t *output = (uint8_t *)call->outputs[0] + batch * step->output_bytes;
    convolution_run(&step->convolution,
                    &(ConvolutionCall){input, packed, output, call->scratch, first_part, end_part});
}

static bool run_one_matrix(const void *parameters, const Call *call) {
    run_matrix(parameters, call, 0, call->first_part, call->end_part);
    return true;
}

static bool run_matrices(const void *parameters, const Call *call) {
    const ProductStep *step = parameters;
    for (size_t batch = call->first_part; batch < call->end_part; batch++)
        run_matrix(step, call, batch, 0, step->convolution.parts);
    return true;
}

static void describe_geometry(ProductStep *step, ConvolutionTask *task) {
    BatchProduct *product = &step->product;
    step->batches = shape_elements(&product->batches);
    if (shape_elements(&product->right_batches) == 1 && !product->adjoint_left) {
        product->rows *= (int32_t)step->batches;
        step->batches = 1;
    }
    size_t rows = (size_t)product->rows, depth = (size_t)product->depth;
    size_t size = code_bytes(task->codes.type);
    step->transposition = (StridedCopy){size,
                                        2,
                                        {{rows, (ptrdiff_t)size, (ptrdiff_t)(depth * size)},
                                         {depth, (ptrdiff_t)(rows * size), (ptrdiff_t)size}}};
    strided_copy_arrange(&step->transposition);
    step->left_bytes = rows * depth * size;
    step->right_bytes = depth * task->output_channels * size;
    step->output_bytes = rows * task->output_channels * size;
    task->window =
        (Window){1, {1, 1, 1, 1, 1, 0, 0}, {product->rows, product->rows, 1, 1, 1, 0, 0}};
    task->input_channels = depth;
    task->groups = 1;
    task->filter.output_stride = product->adjoint_right ? product->depth : 1;
    task->filter.channel_stride = product->adjoint_right ? 1 : product->columns;
    task->output =
        (OutputLayout){0, step->output_bytes, step->output_bytes, task->output_channels * size};
}

static bool pack_constant(Arena *arena, ProductStep *step, const uint8_t *weights) {
    SCOPED_ARENA(scratch);
    size_t count = shape_elements(&step->product.right_batches);
    uint8_t *packing;
    TRY((step->packed = arena_allocate(arena, count, step->packed_size)) &&
        ALLOCATE(&scratch, packing, step->packing_size));
    for (size_t i = 0; i < count; i++)
        convolution_pack(&step->convolution, weights + i * step->right_bytes, NULL,
                         step->packed + i * step->packed_size, packing);
    return true;
}

bool prepare_integer_batch_product(const BatchProduct *product, const Preparation *preparation,
                                   Step *step) {
    SCOPED_ARENA(scratch);
    ConvolutionTask task = {0};
    TRY(arithmetic_of_batch_product(&scratch, product, preparation->single_rounding, &task));
    ProductStep *own;
    TRY(ALLOCATE(preparation->arena, own, 1));
    own->product = *product;
    *step = (Step){.run = run_matrices, .parameters = own, .packs_constants = !product->left->data};
    if (!tensor_elements(product->output)) return true;
    REQUIRE_SUPPORT(product->depth > 0, "multiplies integer matrices that are empty");

    describe_geometry(own, &task);
    const void *weights = NULL;
    if (product->right->data)
        TRY(constant_weights(&scratch, product->right, &task.filter, &weights));
    TRY(convolution_plan(preparation, &task, &own->convolution));
    own->packed_size = convolution_packed_size(&own->convolution);
    own->packing_size = convolution_packing_size(&own->convolution);
    step->scratch_size = own->convolution.workspace.size + own->packed_size + own->packing_size +
                         (product->adjoint_left ? own->left_bytes : 0);
    step->parts = own->batches > 1 ? own->batches : own->convolution.parts;
    if (own->batches == 1) step->run = run_one_matrix;
    step->most_threads = own->batches * own->convolution.most_threads;
    return !weights || pack_constant(preparation->arena, own, weights);
}
