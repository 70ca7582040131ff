/* Least squares for layers that mix channels. The weights are first refitted to the inputs that
 * they will really get, as far as that helps on other samples, and then rounded with error
 * feedback. */
#include <string.h>

#include "kernels/product.h"
#include "quantize/fit/problem.h"

/* The work grows with the square of a block's size, and the gain hardly at all past this. */
enum { LARGEST_BLOCK = 576 };

/* Threads share work in pieces of a fixed size, so that their number changes no sum. */
enum { PIECE_ROWS = 256, PIECE_WEIGHTS = 96, PIECE_OUTPUTS = MOST_ROUNDED_OUTPUTS };

typedef struct {
    const Problem *problem;
    Block block;
    size_t rows, fit_rows, pieces;
    float *values, *errors; /* by row */
    float *mean_values, *mean_errors;
    float *products;
    float *changes; /* by piece of outputs: a row for each weight, in the block's order */
    float *tests; /* by piece: the changes' effect on the test rows times the misses, and itself */
    float share;
} Dense;

static size_t block_channels(const Linear *layer) {
    size_t most = MAX(LARGEST_BLOCK / layer->taps, 1);
    return divide_up(layer->depth, divide_up(layer->depth, most));
}

size_t dense_block_size(const Linear *layer) {
    return block_channels(layer) * layer->taps;
}

static void multiply(const Dense *dense, int worker, MatrixProduct product) {
    product.scale = 1;
    matrix_product(dense->problem->backend, &product,
                   dense->problem->benches[worker].product_scratch);
}

static bool gather_rows(void *context, size_t piece, int worker) {
    (void)worker;
    const Dense *dense = context;
    const Block *block = &dense->block;
    size_t first = piece * PIECE_ROWS, rows = MIN(dense->rows - first, (size_t)PIECE_ROWS);
    size_t channel =
        linear_first_input(dense->problem->layer, block->first_output) + block->first_channel;
    Gathering part =
        layer_inputs_part(dense->problem->inputs, first, rows, channel, block->channels);
    part.row_step = block->step;
    part.values = dense->values + first * block->step;
    part.errors = dense->errors + first * block->step;
    for (size_t row = 0; block->size < block->step && row < rows; row++) {
        memset(part.values + (row + 1) * block->step - STRIP, 0, STRIP * sizeof(float));
        memset(part.errors + (row + 1) * block->step - STRIP, 0, STRIP * sizeof(float));
    }
    dense->problem->kernels->gather(&part);
    return true;
}

static bool centre(void *context, size_t side, int worker) {
    (void)worker;
    const Dense *dense = context;
    dense->problem->kernels->centre_columns(side ? dense->errors : dense->values, dense->rows,
                                            dense->block.step,
                                            side ? dense->mean_errors : dense->mean_values);
    return true;
}

static bool sum_products(void *context, size_t piece, int worker) {
    const Dense *dense = context;
    size_t size = dense->block.size, step = dense->block.step;
    size_t first = (divide_up(size, PIECE_WEIGHTS) - 1 - piece) * PIECE_WEIGHTS; /* longest first */
    size_t end = MIN(first + PIECE_WEIGHTS, size);
    multiply(dense, worker,
             (MatrixProduct){end - first,
                             end,
                             dense->fit_rows,
                             {dense->values + first, step, true},
                             {dense->values, step},
                             .output = dense->products + first * step,
                             .output_stride = step});
    return true;
}

static size_t piece_outputs(const Dense *dense, size_t piece) {
    return MIN(dense->block.outputs - piece * PIECE_OUTPUTS, (size_t)PIECE_OUTPUTS);
}

static float *piece_changes(const Dense *dense, size_t piece) {
    return dense->changes + piece * dense->block.size * PIECE_OUTPUTS;
}

static void test_changes(const Dense *dense, size_t piece, int worker, float *plain,
                         const float *misses, float *effects) {
    const Block *block = &dense->block;
    size_t outputs = piece_outputs(dense, piece), width = round_up(outputs, STRIP);
    size_t rows = dense->rows - dense->fit_rows;
    for (size_t i = 0; i < block->size; i++)
        memcpy(plain + block->order[i] * width, piece_changes(dense, piece) + i * width,
               width * sizeof *plain);
    multiply(dense, worker,
             (MatrixProduct){rows,
                             outputs,
                             block->size,
                             {dense->values + dense->fit_rows * block->step, block->step},
                             {plain, width},
                             .output = effects,
                             .output_stride = width});
    double agreement = 0, energy = 0, squares = 0;
    for (size_t row = 0; row < rows; row++) {
        const float *effect = effects + row * width,
                    *miss = misses + (dense->fit_rows + row) * width;
        double own = 0;
        for (size_t o = 0; o < outputs; o++) {
            own += effect[o] * miss[o];
            energy += effect[o] * effect[o];
        }
        agreement += own;
        squares += own * own;
    }
    /* A few rows can make a change look good by chance. */
    double standard_error = sqrt(fmax(squares - agreement * agreement / (double)rows, 0));
    dense->tests[2 * piece] = (float)(agreement - standard_error);
    dense->tests[2 * piece + 1] = (float)energy;
}

static bool refit(void *context, size_t piece, int worker) {
    const Dense *dense = context;
    const Problem *problem = dense->problem;
    const Block *block = &dense->block;
    size_t outputs = piece_outputs(dense, piece), width = round_up(outputs, STRIP);
    size_t size = block->size, step = block->step;
    float *weights, *misses, *pulls, *effects, *changes = piece_changes(dense, piece);
    Share shares[] = {{&weights, outputs * size},
                      {&misses, dense->rows * width},
                      {&pulls, size * width},
                      {&effects, (dense->rows - dense->fit_rows) * width}};
    TRY(workbench_divide(&problem->benches[worker], shares, COUNT_OF(shares)));
    for (size_t o = 0; o < outputs; o++)
        for (size_t i = 0; i < size; i += block->channels)
            memcpy(weights + o * size + i,
                   (const float *)problem->layer->weights->data +
                       block_offset(problem, block, piece * PIECE_OUTPUTS + o, i),
                   block->channels * sizeof *weights);
    multiply(dense, worker,
             (MatrixProduct){dense->rows,
                             outputs,
                             size,
                             {dense->errors, step},
                             {weights, size, true},
                             .output = misses,
                             .output_stride = width});
    memset(pulls, 0, size * width * sizeof *pulls);
    multiply(dense, worker,
             (MatrixProduct){size,
                             outputs,
                             dense->fit_rows,
                             {dense->values, step, true},
                             {misses, width},
                             .output = pulls,
                             .output_stride = width});
    for (size_t i = 0; i < size; i++)
        memcpy(changes + i * width, pulls + block->order[i] * width, width * sizeof *changes);
    problem->kernels->solve(block->factor, size, step, changes, width);
    test_changes(dense, piece, worker, pulls, misses, effects);
    return true;
}

static bool round_piece(void *context, size_t piece, int worker) {
    const Dense *dense = context;
    size_t outputs = piece_outputs(dense, piece);
    float *scratch;
    Share share = {&scratch, block_rounding_size(&dense->block, outputs)};
    TRY(workbench_divide(&dense->problem->benches[worker], &share, 1));
    block_round(dense->problem, &dense->block, piece * PIECE_OUTPUTS, outputs,
                piece_changes(dense, piece), round_up(outputs, STRIP), dense->share, scratch);
    return true;
}

/* The share of the changes that serves the test rows best. */
static float tested_share(const Dense *dense) {
    float agreement = 0, energy = 0;
    for (size_t piece = 0; piece < dense->pieces; piece++) {
        agreement += dense->tests[2 * piece];
        energy += dense->tests[2 * piece + 1];
    }
    return agreement > 0 && isnormal(energy) ? fminf(agreement / energy, 1) : 0;
}

static bool solve_block(const Problem *problem, Block block) {
    Pool *pool = problem->pool;
    size_t rows = problem->inputs->all.rows, size = block.size, step = block.step;
    bool refits = problem->refits && problem->inputs->fit_rows < rows;
    Dense dense = {problem, block, rows, refits ? problem->inputs->fit_rows : rows,
                   divide_up(block.outputs, PIECE_OUTPUTS)};
    Share shares[] = {{&dense.values, rows * step},
                      {&dense.errors, rows * step},
                      {&dense.mean_values, step},
                      {&dense.mean_errors, step},
                      {&dense.products, size * step},
                      {&dense.block.factor, size * step},
                      {&dense.changes, dense.pieces * size * PIECE_OUTPUTS},
                      {&dense.tests, 2 * dense.pieces}};
    TRY(workbench_divide(&problem->benches[pool_size(pool)], shares, COUNT_OF(shares)));
    TRY(pool_for(pool, divide_up(rows, PIECE_ROWS), gather_rows, &dense));
    TRY(pool_for(pool, 2, centre, &dense));
    block_keep_means(problem, &dense.block, dense.mean_values, dense.mean_errors, 1);
    TRY(pool_for(pool, divide_up(size, PIECE_WEIGHTS), sum_products, &dense));
    block_factor(problem, &dense.block, dense.products, step, 1, dense.fit_rows);
    if (refits) {
        TRY(pool_for(pool, dense.pieces, refit, &dense));
        dense.share = tested_share(&dense);
    }
    return pool_for(pool, dense.pieces, round_piece, &dense);
}

bool solve_dense(const Problem *problem) {
    SCOPED_ARENA(scratch);
    const Linear *layer = problem->layer;
    Block block = {.outputs = layer->outputs / layer->groups};
    size_t most = block_channels(layer);
    TRY(ALLOCATE(&scratch, block.order, most * layer->taps));
    for (; block.first_output < layer->outputs; block.first_output += block.outputs) {
        for (block.first_channel = 0; block.first_channel < layer->depth;
             block.first_channel += most) {
            block.channels = MIN(layer->depth - block.first_channel, most);
            block.size = block.channels * layer->taps;
            block.step = round_up(block.size, STRIP);
            TRY(solve_block(problem, block));
        }
    }
    return true;
}
